#pragma once

// TCP and TLS over Asio, behind an interface that shows neither. But for `post` and the constructor,
// everything here is for the one thread that calls `run`.

#include <penstock/remote/detail/address.hpp>
#include <penstock/remote/detail/trust.hpp>
#include <penstock/remote/options.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace penstock::remote::detail {

/// One connection. Once it is closed, no callback is called but `on_closed`.
class Socket {
 public:
  using Callback = std::function<void()>;

  virtual ~Socket() = default;

  /// Connects unless it was accepted, and does the handshake of TLS if there is one.
  virtual void open(Callback opened) = 0;
  /// Reads to `room`, and then to each that `on_read` returns, until it is closed. Keeps `owner` so long.
  virtual void read(std::span<char> room, std::shared_ptr<void> owner) = 0;
  /// One write may be under way, and `owner` is kept until that is over.
  virtual void write(std::span<const std::string_view> pieces, std::shared_ptr<void> owner) = 0;
  /// Replaces the timer's earlier call.
  virtual void after(Duration delay, Callback call) = 0;
  /// Calls `on_closed` later, with the first cause.
  virtual void close(const std::string& cause) = 0;
  /// Closes it if the node's certificates have been reloaded, and those refuse the peer.
  virtual void verify_again() = 0;

  /// Whether any byte has arrived since this was last asked.
  virtual bool heard() = 0;
  [[nodiscard]] virtual bool connected() const = 0;
  [[nodiscard]] virtual const Address& peer() const = 0;

  /// At most so many reads follow each other before anything else has a turn.
  static constexpr int reads_in_a_turn = 8;

  std::function<std::span<char>(std::size_t length)> on_read;
  Callback on_written;
  std::function<void(const std::string& cause)> on_closed;
};

class Sockets {
 public:
  /// Binds the port, or throws why it cannot or may not.
  static std::unique_ptr<Sockets> make(const NodeOptions& options, const Trust& trust);
  virtual ~Sockets() = default;

  /// Where it listens; port 0 if it does not.
  [[nodiscard]] virtual Address address() const = 0;
  virtual void accept(std::function<void(std::shared_ptr<Socket>)> accepted) = 0;
  virtual void stop_accepting() = 0;
  virtual std::shared_ptr<Socket> socket_to(const Address& address) = 0;

  virtual void post(std::function<void()> call) = 0;
  /// Returns after `release`, once nothing is left to do.
  virtual void run() = 0;
  virtual void release() = 0;
};

}  // namespace penstock::remote::detail
