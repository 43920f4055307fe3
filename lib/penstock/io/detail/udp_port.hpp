#pragma once

#include <penstock/io/detail/address.hpp>
#include <penstock/io/udp.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>

namespace penstock::detail {

/// Throws `std::invalid_argument` for an option that is out of range.
void check_udp_options(const udp::SendOptions& options);
void check_udp_options(const udp::Options& options);

/// An unbound socket that sends to addresses like `peer`. Throws `IoError`.
Descriptor open_udp_socket(const SocketAddress& peer, const udp::SendOptions& options);

/// A bound UDP socket, and its counts. Any thread may call.
class UdpPort {
 public:
  /// Throws `IoError`.
  explicit UdpPort(const udp::Options& options);

  [[nodiscard]] const tcp::Endpoint& address() const { return address_; }
  /// Another descriptor of the socket, so that each stage can wait for it by itself.
  Descriptor duplicate();
  /// Gives up its own descriptor, and keeps the counts.
  void close();
  std::uint64_t dropped();

  std::atomic<std::uint64_t> unsent{0};

 private:
  void count_drops();

  tcp::Endpoint address_;
  std::mutex mutex_;
  Descriptor socket_;
  std::uint64_t dropped_ = 0;
};

}  // namespace penstock::detail
