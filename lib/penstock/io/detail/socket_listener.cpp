#include <penstock/io/detail/socket_listener.hpp>

#include <penstock/core/log.hpp>

#include <cerrno>

namespace penstock::detail {

Acceptor::Acceptor(Descriptor bound, std::string name) : port_(std::move(bound)), name_(std::move(name)) {
  if (::listen(port_.get(), SOMAXCONN) != 0) throw IoError{"cannot listen on " + name_, errno};
}

std::optional<Accepted> Acceptor::accept(Context& context) {
  if (port_.awaited(Direction::in)) return std::nullopt;
  while (!retry_at_ || context.reached(*retry_at_)) {
    SocketAddress from;
    const int number = ::accept4(port_.get(), from.get(), &from.length, SOCK_NONBLOCK | SOCK_CLOEXEC);
    const int cause = errno;
    if (number >= 0) {
      retry_at_.reset();
      return Accepted{Descriptor{number}, from};
    }
    if (cause == EAGAIN) {
      port_.await(Direction::in, context);
      break;
    }
    if (cause == ECONNABORTED || cause == EINTR) continue;
    // Most often the process is out of descriptors, which passes as connections close.
    if (!retry_at_) log_message(IoError{"will keep trying to accept on " + name_, cause}.what());
    retry_at_ = later(context.now(), std::chrono::milliseconds{100});
  }
  return std::nullopt;
}

}  // namespace penstock::detail
