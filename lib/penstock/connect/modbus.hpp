#pragma once

#include <penstock/connect/modbus_client.hpp>
#include <penstock/connect/modbus_poll.hpp>
#include <penstock/guard/guard.hpp>
#include <penstock/io/serial_options.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

/// Modbus RTU and Modbus TCP, on libmodbus. Link `penstock::modbus`.
namespace penstock::modbus {

struct RtuOptions {
  /// The rate of the line, in bits a second.
  int baud = 19200;
  /// As for `serial::open`.
  serial::Parity parity = serial::Parity::none;
  /// As for `serial::open`.
  int stop_bits = 1;
  std::optional<serial::Rs485> rs485{};  ///< as for `serial::open`
  bool echo = false;                     ///< as for `serial::open`
  /// How long a unit may take to reply. The time that the bytes need on the wire is added.
  Duration timeout = std::chrono::seconds{1};
  /// The least silence before a request. By default it is 3.5 characters, and at least 1.75 ms.
  std::optional<Duration> gap{};
  /// How long the units are left alone after a broadcast.
  Duration turnaround = std::chrono::milliseconds{100};
  /// Whether to wait for a port that is absent, at the start or after an unplug.
  bool reopen = true;
  /// The first wait to reopen the port, as for `serial::open`.
  Duration min_backoff = serial::Options{}.min_backoff;
  /// No wait to reopen the port is longer.
  Duration max_backoff = serial::Options{}.max_backoff;
};

/// Puts a guard in front of the RTU line at `path`. It keeps the promises of `serial::open`, and throws
/// `serial::OpenError` as that does.
Guard<Client> rtu(Engine& engine, const std::string& path, const RtuOptions& options = {});

struct TcpOptions {
  /// The server's port.
  std::uint16_t port = 502;
  Duration timeout = std::chrono::seconds{1};  ///< for connecting, and for each reply
  /// The least time between two tries to connect. It doubles until the server has replied.
  Duration min_backoff = serial::Options{}.min_backoff;
  /// No wait to reconnect is longer.
  Duration max_backoff = serial::Options{}.max_backoff;
};

/// Puts a guard in front of the Modbus TCP server at `host`. The guard connects on its own thread, and
/// again whenever the connection is lost. Meanwhile tasks fail with `Disconnected`.
Guard<Client> tcp(Engine& engine, const std::string& host, const TcpOptions& options = {});

}  // namespace penstock::modbus
