#pragma once

#include <penstock/io/descriptor.hpp>
#include <penstock/io/endpoint.hpp>

#include <sys/socket.h>

#include <vector>

namespace penstock::detail {

/// An IPv4 or IPv6 address and port, as the socket calls have it.
struct SocketAddress {
  /// None unless the host is an address in digits, or `localhost`. Never blocks.
  static std::vector<SocketAddress> parse(const tcp::Endpoint& endpoint);
  /// Asks the name service, which blocks. Throws `IoError` if it finds none.
  static std::vector<SocketAddress> resolve(const tcp::Endpoint& endpoint);

  [[nodiscard]] sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  [[nodiscard]] tcp::Endpoint endpoint();
  /// A non-blocking socket of its family, or none and `errno`.
  [[nodiscard]] Descriptor open_socket() const;

  sockaddr_storage storage{};
  socklen_t length = sizeof storage;
};

/// Whether a connected socket is its own peer. That befalls one that dials a free port of this machine,
/// when the system happens to give it that very port.
bool is_own_peer(int socket);

}  // namespace penstock::detail
