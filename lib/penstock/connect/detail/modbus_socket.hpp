#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/io/descriptor.hpp>

#include <atomic>
#include <cstdint>
#include <string>

namespace penstock::modbus::detail {

/// A TCP connection for a thread that may block. Its descriptor keeps one number through all connections,
/// so that the number stays low enough for libmodbus, and so that another thread can end a wait on it.
class Socket {
 public:
  Socket();

  [[nodiscard]] int number() const { return socket_.get(); }
  /// Replaces the connection. Throws an `Error` that has only the cause.
  void connect(const std::string& host, std::uint16_t port, Duration timeout);
  void disconnect();
  /// Whether the other side has closed the connection.
  [[nodiscard]] bool hung_up() const;
  /// Waits for `deadline`, `wake` or the end of the connection.
  void rest(TimePoint deadline);

  // For any thread.
  void wake();
  /// Ends the wait in progress, and the connection. No other is made.
  void interrupt();
  [[nodiscard]] bool interrupted() const { return interrupted_; }

 private:
  void become(const penstock::detail::Descriptor& other);

  penstock::detail::Descriptor woken_;
  penstock::detail::Descriptor stopped_;
  penstock::detail::Descriptor socket_;  // a copy of `stopped_` while there is no connection
  std::atomic<bool> interrupted_{false};
};

}  // namespace penstock::modbus::detail
