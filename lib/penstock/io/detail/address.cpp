#include <penstock/io/detail/address.hpp>

#include <penstock/io/io_error.hpp>

#include <netdb.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <array>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstddef>
#include <cstring>
#include <memory>

namespace penstock::detail {
namespace {

struct NameServiceErrors final : std::error_category {
  [[nodiscard]] const char* name() const noexcept override { return "getaddrinfo"; }
  [[nodiscard]] std::string message(int code) const override { return ::gai_strerror(code); }
};

/// Adds to `addresses`, and returns what `getaddrinfo` does.
int look_up(const std::string& host, int port, int flags, std::vector<SocketAddress>& addresses) {
  addrinfo hints{};
  hints.ai_flags = flags | AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found))
    return error;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{found, ::freeaddrinfo};
  for (; found != nullptr; found = found->ai_next) {
    SocketAddress& address = addresses.emplace_back();
    address.length = found->ai_addrlen;
    std::memcpy(&address.storage, found->ai_addr, address.length);
  }
  return 0;
}

/// This is done for each datagram, and `getnameinfo` would take as long as receiving it.
tcp::Endpoint ipv4_endpoint(const sockaddr_in& address) {
  std::array<char, INET_ADDRSTRLEN> text{};
  char* end = text.data();
  for (const std::uint8_t part : std::bit_cast<std::array<std::uint8_t, 4>>(address.sin_addr)) {
    end = std::to_chars(end, end + 3, part).ptr;
    *end++ = '.';
  }
  return {{text.data(), end - 1}, ntohs(address.sin_port)};
}

}  // namespace

std::vector<SocketAddress> SocketAddress::parse(const tcp::Endpoint& endpoint) {
  std::vector<SocketAddress> addresses;
  using Hosts = std::vector<std::string>;
  for (const auto& host : endpoint.host == "localhost" ? Hosts{"127.0.0.1", "::1"} : Hosts{endpoint.host}) {
    look_up(host, endpoint.port, AI_NUMERICHOST, addresses);
  }
  return addresses;
}

std::vector<SocketAddress> SocketAddress::resolve(const tcp::Endpoint& endpoint) {
  static const NameServiceErrors category;
  std::vector<SocketAddress> addresses;
  const int error = look_up(endpoint.host, endpoint.port, 0, addresses);
  if (error == 0) return addresses;
  const auto cause = error == EAI_SYSTEM ? std::error_code{errno, std::generic_category()}
                                         : std::error_code{error, category};
  throw IoError{"cannot find the host " + endpoint.host, cause};
}

SocketAddress SocketAddress::of_path(const std::string& path) {
  sockaddr_un name{AF_UNIX, {}};
  if (path.empty() || path.size() >= sizeof name.sun_path || path.find('\0') != std::string::npos) {
    throw std::invalid_argument{"the path of a Unix socket has 1 to 107 bytes, none of them zero, unlike \"" +
                                path + "\" (a relative path may be short enough)"};
  }
  path.copy(name.sun_path, path.size());
  if (path.starts_with('@')) name.sun_path[0] = '\0';
  SocketAddress address;
  address.length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size());
  std::memcpy(&address.storage, &name, sizeof name);
  return address;
}

SocketAddress SocketAddress::to_listen_on(const tcp::Endpoint& endpoint) {
  require(endpoint.port >= 0 && endpoint.port <= highest_port, "a port to listen on is from 0 to 65535");
  const auto addresses = parse(endpoint);
  require(!addresses.empty(), "a host to listen on must be an address, such as 127.0.0.1, 0.0.0.0 or ::1");
  return addresses.front();
}

bool SocketAddress::is_multicast() const {
  if (family() == AF_INET6)
    return IN6_IS_ADDR_MULTICAST(&reinterpret_cast<const sockaddr_in6*>(get())->sin6_addr);
  return IN_MULTICAST(ntohl(reinterpret_cast<const sockaddr_in*>(get())->sin_addr.s_addr));
}

tcp::Endpoint SocketAddress::endpoint() const {
  if (family() == AF_INET) return ipv4_endpoint(*reinterpret_cast<const sockaddr_in*>(get()));
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{'0'};
  ::getnameinfo(get(), length, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), std::stoi(port.data())};
}

Descriptor SocketAddress::open_socket(int type) const {
  return Descriptor{::socket(family(), type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
}

bool SocketAddress::bind(int socket) {
  return ::bind(socket, get(), length) == 0 &&
         (family() == AF_UNIX || ::getsockname(socket, get(), &length) == 0);
}

bool operator==(const SocketAddress& a, const SocketAddress& b) {
  return a.length == b.length && std::memcmp(a.get(), b.get(), a.length) == 0;
}

bool is_own_peer(int socket) {
  SocketAddress own;
  SocketAddress peer;
  return ::getsockname(socket, own.get(), &own.length) == 0 &&
         ::getpeername(socket, peer.get(), &peer.length) == 0 && own == peer;
}

}  // namespace penstock::detail
