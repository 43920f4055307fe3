#pragma once

#include <penstock/io/descriptor.hpp>
#include <penstock/io/endpoint.hpp>

#include <sys/socket.h>

#include <string>
#include <vector>

namespace penstock::detail {

inline constexpr int highest_port = 65535;

/// An IPv4 or IPv6 address and port, or the path of a Unix socket, as the socket calls have it.
struct SocketAddress {
  /// None unless the host is an address in digits, or `localhost`. Never blocks.
  static std::vector<SocketAddress> parse(const tcp::Endpoint& endpoint);
  /// Asks the name service, which blocks. Throws `IoError` if it finds none.
  static std::vector<SocketAddress> resolve(const tcp::Endpoint& endpoint);
  /// A leading `@` makes it an abstract name. Throws `std::invalid_argument` if it cannot be one.
  static SocketAddress of_path(const std::string& path);
  /// Where to listen. Throws `std::invalid_argument` unless `parse` knows the host, and the port is one.
  static SocketAddress to_listen_on(const tcp::Endpoint& endpoint);

  [[nodiscard]] sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  [[nodiscard]] int family() const { return storage.ss_family; }
  [[nodiscard]] bool is_multicast() const;
  [[nodiscard]] tcp::Endpoint endpoint() const;
  /// A non-blocking socket of its family, or none and `errno`.
  [[nodiscard]] Descriptor open_socket(int type = SOCK_STREAM) const;
  /// Binds `socket`, and takes the port that the system chose. If it cannot, false and `errno`.
  [[nodiscard]] bool bind(int socket);

  friend bool operator==(const SocketAddress& a, const SocketAddress& b);

  sockaddr_storage storage{};
  socklen_t length = sizeof storage;
};

/// Whether a connected socket is its own peer. That befalls one that dials a free port of this machine,
/// when the system happens to give it that very port.
bool is_own_peer(int socket);

}  // namespace penstock::detail
