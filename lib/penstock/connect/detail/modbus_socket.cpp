#include <penstock/connect/detail/modbus_socket.hpp>

#include <penstock/io/io_error.hpp>

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

namespace penstock::modbus::detail {
namespace {

using penstock::detail::Descriptor;

/// Waits for `events` on `socket`, until `deadline` or until `signal` is readable. Returns whether they came.
bool await(int socket, short events, int signal, TimePoint deadline) {
  using std::chrono::milliseconds;
  std::array<pollfd, 2> watched{{{socket, events, 0}, {signal, POLLIN, 0}}};
  for (;;) {
    const Duration left = std::clamp<Duration>(deadline - std::chrono::steady_clock::now(), Duration::zero(),
                                               std::chrono::hours{1});
    const auto timeout = static_cast<int>(std::chrono::ceil<milliseconds>(left).count());
    if (::poll(watched.data(), watched.size(), timeout) > 0 || timeout == 0) return watched[0].revents != 0;
  }
}

/// Returns 0, or why the connection could not be made.
int connect_to(const addrinfo& address, const Descriptor& socket, const Descriptor& stopped,
               Duration timeout) {
  if (!socket) return errno;
  const int on = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (::connect(socket.get(), address.ai_addr, address.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  if (!await(socket.get(), POLLOUT, stopped.get(),
             penstock::detail::later(std::chrono::steady_clock::now(), timeout)))
    return ETIMEDOUT;
  int error = 0;
  socklen_t size = sizeof error;
  return ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

}  // namespace

Socket::Socket()
    : woken_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      stopped_(::eventfd(0, EFD_CLOEXEC)),
      socket_(::fcntl(stopped_.get(), F_DUPFD_CLOEXEC, 0)) {
  if (!woken_ || !socket_) throw IoError{"cannot set up a Modbus connection", errno};
}

void Socket::connect(const std::string& host, std::uint16_t port, Duration timeout) {
  disconnect();
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found))
    throw Error{::gai_strerror(error)};
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owned{found, ::freeaddrinfo};

  int error = 0;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    const Descriptor socket{::socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    error = connect_to(*address, socket, stopped_, timeout);
    if (error == 0) return become(socket);
  }
  throw Error{std::generic_category().message(error)};
}

void Socket::become(const Descriptor& other) {
  ::dup3(other.get(), socket_.get(), O_CLOEXEC);
  if (interrupted_) ::shutdown(socket_.get(), SHUT_RDWR);  // `interrupt` may have met the one before
}

void Socket::disconnect() { become(stopped_); }

bool Socket::hung_up() const { return await(socket_.get(), POLLRDHUP, -1, TimePoint{}); }

void Socket::rest(TimePoint deadline) {
  await(socket_.get(), POLLRDHUP, woken_.get(), deadline);
  eventfd_t wakes = 0;
  ::eventfd_read(woken_.get(), &wakes);
}

void Socket::wake() { ::eventfd_write(woken_.get(), 1); }

void Socket::interrupt() {
  interrupted_ = true;
  ::eventfd_write(stopped_.get(), 1);
  ::shutdown(socket_.get(), SHUT_RDWR);
}

}  // namespace penstock::modbus::detail
