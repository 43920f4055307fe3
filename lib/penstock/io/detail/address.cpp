#include <penstock/io/detail/address.hpp>

#include <penstock/io/io_error.hpp>

#include <netdb.h>

#include <array>
#include <cerrno>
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

tcp::Endpoint SocketAddress::endpoint() {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{'0'};
  ::getnameinfo(get(), length, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), std::stoi(port.data())};
}

Descriptor SocketAddress::open_socket() const {
  return Descriptor{::socket(storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
}

bool is_own_peer(int socket) {
  SocketAddress own;
  SocketAddress peer;
  return ::getsockname(socket, own.get(), &own.length) == 0 &&
         ::getpeername(socket, peer.get(), &peer.length) == 0 &&
         std::memcmp(own.get(), peer.get(), own.length) == 0;
}

}  // namespace penstock::detail
