#include <penstock/io/detail/socket_transport.hpp>

#include <cerrno>
#include <vector>

namespace penstock::detail {
namespace {

constexpr std::size_t socket_chunk_size = 65536;

// The buffers belong to the thread, so that an idle connection has none.

Bytes::Buffer& chunk_buffer() {
  static thread_local Bytes::Buffer buffer{socket_chunk_size};
  return buffer;
}

std::span<char> incoming_records() {
  static thread_local std::vector<char> room(socket_chunk_size - TlsSession::largest_record);
  return room;
}

std::string& outgoing_records() {
  static thread_local std::string records;
  records.clear();
  return records;
}

}  // namespace

Transport::Transport(std::unique_ptr<Pollable> wire, Protocol protocol, std::string peer,
                     std::unique_ptr<TlsSession> tls)
    : wire_(std::move(wire)), protocol_(protocol), peer_(std::move(peer)), tls_(std::move(tls)) {
  if (tls_) decrypt({});  // a client speaks first
}

Transport::~Transport() {
  if (!tls_ || was_reset_ || ending_ != 0 || !tls_->can_encrypt()) return;
  tls_->close(unsent_);
  send_last_words();
}

bool Transport::shake_hands(Context& context) {
  if (!tls_) return true;
  wire_->take_over_waits(context);
  while (flush(context)) {
    if (tls_->established()) return true;
    if (!receive_or_await(context)) return false;
  }
  return write_error_.has_value();
}

std::optional<Bytes> Transport::read(Context& context) {
  while (received_.empty() && !input_ended_) {
    if (!receive_or_await(context)) return std::nullopt;
    if (received_.empty() && !context.keep_going()) return std::nullopt;
  }
  moved_ = true;
  if (!received_.empty()) return received_.pop();
  if (read_error_) throw IoError{*read_error_};
  return Bytes{};
}

bool Transport::receive_or_await(Context& context) {
  if (wire_->awaited(Direction::in)) return false;
  if (receive() == 0 && !input_ended_) {
    wire_->await(Direction::in, context);
    return false;
  }
  wire_->progressed(Direction::in);
  return true;
}

/// Makes one call, and returns how many bytes it took from the socket.
std::size_t Transport::receive() {
  const std::span room = tls_ ? incoming_records() : chunk_buffer().room();
  const ssize_t count = ::recv(wire_->get(), room.data(), room.size(), 0);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  if (count <= 0) {
    if (count < 0) lost_by_ = errno;
    end_input();
    return 0;
  }
  const auto length = static_cast<std::size_t>(count);
  moved_ = true;
  if (tls_) {
    decrypt({room.data(), length});
  } else {
    received_.push(chunk_buffer().take(length));
  }
  return length;
}

void Transport::decrypt(std::string_view records) {
  const TlsSession::Decrypted plain = tls_->decrypt(records, chunk_buffer().room(), unsent_);
  if (plain.length != 0) received_.push(chunk_buffer().take(plain.length));
  if (plain.closed) input_ended_ = true;
  if (!plain.failure.empty()) fail_tls(plain.failure);
}

void Transport::end_input() {
  input_ended_ = true;
  if (tls_ && !tls_->established()) {
    fail_tls("the peer closed the connection (does it speak TLS on this port?)");
  } else if (lost_by_ != 0) {
    read_error_ = failure(Direction::in, lost_by_);
  } else if (tls_ && tls_->requires_close_notify()) {
    read_error_ =
        IoError{"cannot read from " + peer_,
                "it closed without the close_notify of TLS, so what it sent may be cut short (if it "
                "always does, turn off require_close_notify)",
                std::errc::connection_aborted};
  }
}

void Transport::fail_tls(const std::string& cause) {
  const char* const what = tls_->established() ? "TLS with " : "the TLS handshake with ";
  input_ended_ = true;
  read_error_ = write_error_ = IoError{what + peer_ + " failed", cause, std::errc::protocol_error};
  send_last_words();
  reset();
}

std::size_t Transport::write(std::string_view bytes, Context& context) {
  if (!tls_) return send(bytes, context);
  std::size_t taken = 0;
  while (taken < bytes.size() && flush(context) && can_encrypt(context)) {
    const std::string_view part = bytes.substr(taken, socket_chunk_size);
    std::string& records = outgoing_records();
    tls_->encrypt(part, records);
    unsent_.append(records, send(records, context));
    taken += part.size();
  }
  return taken;
}

bool Transport::flush(Context& context) {
  if (!unsent_.empty()) {
    const std::size_t sent = send(unsent_, context);
    unsent_.erase(0, sent);
    if (unsent_.empty()) unsent_.shrink_to_fit();
  }
  return is_flushed();
}

bool Transport::can_encrypt(Context& context) {
  if (tls_->can_encrypt()) return true;
  // The rest of the ticket comes by way of the reader, so the writer looks again.
  if (context.reached(later(context.now(), std::chrono::milliseconds{10}))) context.wake();
  return false;
}

std::size_t Transport::send(std::string_view bytes, Context& context) {
  if (write_error_ || wire_->awaited(Direction::out)) return 0;
  const ssize_t count = ::send(wire_->get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count < 0 && errno != EAGAIN && errno != EINTR) {
    const int cause = errno;
    if (cause != EPIPE) lost_by_ = cause;  // EPIPE is for a reset after the peer's true end
    abort(failure(Direction::out, cause));
    return 0;
  }
  if (count > 0) {
    sent_ += static_cast<std::uint64_t>(count);
    moved_ = true;
    wire_->progressed(Direction::out);
  }
  if (count < std::ssize(bytes)) wire_->await(Direction::out, context);
  return count > 0 ? static_cast<std::size_t>(count) : 0;
}

/// An alert, which is not worth waiting for.
void Transport::send_last_words() {
  static_cast<void>(::send(wire_->get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL));
  unsent_.clear();
}

bool Transport::shut(Context& context) {
  if (!flush(context)) return false;
  if (tls_ && ending_ == 0 && !closed()) {
    if (!can_encrypt(context)) return false;
    tls_->close(unsent_);
    ending_ = unsent_.size();
    if (!flush(context)) return false;
  }
  if (protocol_ == Protocol::tcp && !input_ended_) acknowledge_promptly(wire_->get());
  if (::shutdown(wire_->get(), SHUT_WR) == 0) ++ending_;  // TCP counts its FIN as a byte
  return true;
}

bool Transport::delivered() {
  if (protocol_ == Protocol::unix_stream) return true;  // a write goes straight into the peer's buffer
  const bool too_late = closed();
  const int unacknowledged = SocketQueues::of(wire_->get()).unacknowledged;
  if (unsent_.empty() && std::cmp_less_equal(unacknowledged, ending_)) return true;
  if (too_late) abort(failure(Direction::out, ECONNRESET));
  return false;
}

bool Transport::has_arrived(std::uint64_t count) const {
  if (protocol_ == Protocol::unix_stream) return true;
  return !was_reset_ && std::cmp_less_equal(SocketQueues::of(wire_->get()).unacknowledged, sent_ - count);
}

void Transport::take_in_rest() {
  // A peer that is still there could keep the socket from ever being empty.
  for (std::ptrdiff_t left = SocketQueues::of(wire_->get()).unread; left >= 0 && !input_ended_;) {
    const std::size_t length = receive();
    if (length == 0) break;
    left -= static_cast<std::ptrdiff_t>(length);
  }
}

void Transport::abort(const IoError& error) {
  take_in_rest();
  if (!std::exchange(input_ended_, true)) read_error_ = error;
  if (!write_error_) write_error_ = error;
  reset();
}

void Transport::reset() {
  if (std::exchange(was_reset_, true)) return;
  if (protocol_ == Protocol::unix_stream) {
    ::shutdown(wire_->get(), SHUT_RDWR);
  } else if (!closed()) {
    reset_connection(wire_->get());
  }
}

bool Transport::moved() {
  const SocketQueues before = std::exchange(queues_, SocketQueues::of(wire_->get()));
  return std::exchange(moved_, false) || before != queues_;
}

bool Transport::closed() const { return protocol_ == Protocol::tcp && TcpState::of(wire_->get()).closed; }

IoError Transport::failure(Direction direction, int cause) const {
  return {(direction == Direction::in ? "cannot read from " : "cannot write to ") + peer_, cause};
}

}  // namespace penstock::detail
