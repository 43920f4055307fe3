#include <penstock/io/detail/socket_dial.hpp>

#include <penstock/core/scheduler/engine.hpp>
#include <penstock/io/detail/socket_calls.hpp>
#include <penstock/io/io_error.hpp>

#include <cerrno>

namespace penstock::detail {

const std::vector<SocketAddress>* AddressLookup::poll(const Context& context) {
  if (!addresses_.empty()) return &addresses_;
  if (answer_.empty()) {
    answer_ =
        Awaited{context.engine().spawn_blocking([peer = peer_] { return SocketAddress::resolve(peer); })};
  }
  const auto* const answer = answer_.poll(context);
  if (answer == nullptr) return nullptr;
  addresses_ = answer->get();
  return &addresses_;
}

std::unique_ptr<Pollable> Dial::advance(Context& context) {
  const auto* const addresses = lookup_.poll(context);
  if (addresses == nullptr) {
    if (context.reached(deadline_)) fail(ETIMEDOUT);
    return nullptr;
  }
  for (; tried_ < addresses->size(); ++tried_) {
    const SocketAddress& address = (*addresses)[tried_];
    const Attempt attempt =
        wire_ ? check(address, context) : begin(address, addresses->size() - tried_, context);
    if (attempt == Attempt::connected) return std::move(wire_);
    if (attempt == Attempt::pending) return nullptr;
    wire_.reset();
  }
  fail(cause_);
}

Dial::Attempt Dial::begin(const SocketAddress& address, std::size_t addresses_left, Context& context) {
  Descriptor socket = address.open_socket();
  if (!socket) {
    cause_ = errno;
    return Attempt::failed;
  }
  reset_on_close(socket.get(), true);
  wire_ = std::make_unique<Pollable>(std::move(socket));
  const TimePoint now = context.now();
  if (deadline_ != TimePoint::max()) turn_ends_ = now + (deadline_ - now) / static_cast<int>(addresses_left);
  return check(address, context);
}

// Asking again gives the outcome of the first attempt.
Dial::Attempt Dial::check(const SocketAddress& address, Context& context) {
  if (::connect(wire_->get(), address.get(), address.length) == 0 || errno == EISCONN) {
    cause_ = ECONNREFUSED;
    return is_own_peer(wire_->get()) ? Attempt::failed : Attempt::connected;
  }
  cause_ = errno;
  const bool backlog_is_full = cause_ == EAGAIN && address.family() == AF_UNIX;
  if (cause_ != EINPROGRESS && cause_ != EALREADY && !backlog_is_full) return Attempt::failed;
  cause_ = ETIMEDOUT;
  if (context.reached(turn_ends_)) return Attempt::failed;
  if (!backlog_is_full) {
    wire_->await(Direction::out, context);
  } else if (context.reached(later(context.now(), std::chrono::milliseconds{10}))) {
    context.wake();  // nothing signals that a Unix socket's backlog has room, so it is tried again
  }
  return Attempt::pending;
}

void Dial::fail(int cause) const { throw IoError{"cannot connect to " + peer_, cause}; }

}  // namespace penstock::detail
