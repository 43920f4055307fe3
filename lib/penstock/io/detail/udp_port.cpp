#include <penstock/io/detail/udp_port.hpp>

#include <penstock/io/detail/socket_calls.hpp>

#include <fcntl.h>
#include <linux/sock_diag.h>
#include <net/if.h>
#include <netinet/in.h>

#include <array>
#include <cerrno>

namespace penstock::detail {
namespace {

/// 0 has the system choose.
unsigned interface_number(const std::string& name) {
  if (name.empty()) return 0;
  const unsigned number = ::if_nametoindex(name.c_str());
  if (number != 0) return number;
  const int cause = errno;
  throw IoError{"cannot use the network interface \"" + name + "\" (`ip link` lists their names)", cause};
}

/// An interface is set only if one is named, since qemu lacks that option.
bool set_up_multicast(int socket, int family, const udp::SendOptions& options) {
  const auto interface = static_cast<int>(interface_number(options.interface));
  if (family == AF_INET6) {
    return (interface == 0 || set_socket_option(socket, IPPROTO_IPV6, IPV6_MULTICAST_IF, interface)) &&
           set_socket_option(socket, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, options.hops);
  }
  return (interface == 0 ||
          set_socket_option(socket, IPPROTO_IP, IP_MULTICAST_IF, ip_mreqn{{}, {}, interface})) &&
         set_socket_option(socket, IPPROTO_IP, IP_MULTICAST_TTL, options.hops);
}

/// Other sockets, of this program or another, may then receive the group on the same port.
void join_group(int socket, SocketAddress& group, const std::string& interface) {
  const group_req request{interface_number(interface), group.storage};
  const bool six = group.family() == AF_INET6;
  if (six && request.gr_interface != 0) {  // a link-local group cannot be bound without it
    reinterpret_cast<sockaddr_in6*>(group.get())->sin6_scope_id = request.gr_interface;
  }
  const int level = six ? IPPROTO_IPV6 : IPPROTO_IP;
  set_socket_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  // It would otherwise also get what other sockets have joined for, on other interfaces.
  set_socket_option(socket, level, six ? IPV6_MULTICAST_ALL : IP_MULTICAST_ALL, 0);
  if (set_socket_option(socket, level, MCAST_JOIN_GROUP, request)) return;
  const int cause = errno;
  throw IoError{
      "cannot join the group " + group.endpoint().host + (interface.empty() ? " (name an `interface`)" : ""),
      cause};
}

udp::SendOptions sending(const udp::Options& options) {
  return {.interface = options.interface, .hops = options.hops, .broadcast = options.broadcast};
}

}  // namespace

void check_udp_options(const udp::SendOptions& options) {
  require(options.hops >= 0 && options.hops <= 255, "the hops of multicast are from 0 to 255");
}

void check_udp_options(const udp::Options& options) {
  check_udp_options(sending(options));
  require(options.buffer.value >= 1 && options.buffer.value <= 1'000'000'000,
          "a UDP buffer is from 1 byte to 1 GB");
  SocketAddress::to_listen_on({options.host, options.port});
}

Descriptor open_udp_socket(const SocketAddress& peer, const udp::SendOptions& options) {
  Descriptor socket = peer.open_socket(SOCK_DGRAM);
  if (socket && set_up_multicast(socket.get(), peer.family(), options) &&
      set_socket_option(socket.get(), SOL_SOCKET, SO_BROADCAST, options.broadcast ? 1 : 0)) {
    return socket;
  }
  const int cause = errno;
  throw IoError{"cannot open a UDP socket for " + peer.endpoint().text(), cause};
}

UdpPort::UdpPort(const udp::Options& options) {
  SocketAddress own = SocketAddress::to_listen_on({options.host, options.port});
  socket_ = open_udp_socket(own, sending(options));
  set_socket_option(socket_.get(), SOL_SOCKET, SO_RCVBUF, static_cast<int>(options.buffer.value));
  if (own.is_multicast()) join_group(socket_.get(), own, options.interface);
  if (!own.bind(socket_.get())) {
    const int cause = errno;
    throw IoError{"cannot receive on " + own.endpoint().text(), cause};
  }
  address_ = own.endpoint();
}

Descriptor UdpPort::duplicate() {
  const std::lock_guard lock{mutex_};
  Descriptor copy{::fcntl(socket_.get(), F_DUPFD_CLOEXEC, 0)};
  if (copy) return copy;
  const int cause = errno;
  throw IoError{"cannot use the UDP socket at " + address_.text(), cause};
}

void UdpPort::close() {
  const std::lock_guard lock{mutex_};
  count_drops();
  socket_ = Descriptor{};
}

std::uint64_t UdpPort::dropped() {
  const std::lock_guard lock{mutex_};
  count_drops();
  return dropped_;
}

void UdpPort::count_drops() {
  std::array<std::uint32_t, SK_MEMINFO_VARS> figures{};
  socklen_t size = sizeof figures;
  if (!socket_ || ::getsockopt(socket_.get(), SOL_SOCKET, SO_MEMINFO, figures.data(), &size) != 0) return;
  dropped_ += figures[SK_MEMINFO_DROPS] - static_cast<std::uint32_t>(dropped_);  // the system's count wraps
}

}  // namespace penstock::detail
