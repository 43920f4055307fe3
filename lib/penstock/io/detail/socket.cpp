#include <penstock/io/detail/socket.hpp>

#include <algorithm>
#include <cerrno>

namespace penstock::detail {
namespace {

std::string in_milliseconds(Duration time) {
  return std::to_string(std::chrono::duration_cast<std::chrono::milliseconds>(time).count()) + " ms";
}

}  // namespace

void SocketOptions::check() const {
  using namespace std::chrono_literals;
  require(connect_timeout > 0s, "a connection's connect_timeout must be above zero");
  require(!idle_timeout || *idle_timeout > 0s, "a connection's idle_timeout must be above zero");
  require(!peer_timeout || (*peer_timeout >= 2s && *peer_timeout <= 12h),
          "a connection's peer_timeout must be from 2 seconds to 12 hours");
}

class StreamSocket::Reader final : public ByteReader {
 public:
  explicit Reader(std::shared_ptr<StreamSocket> socket) : socket_(std::move(socket)) {}
  ~Reader() override { socket_->release(Direction::in); }

  std::optional<Bytes> read(Context& context) override { return socket_->read(context); }

 private:
  std::shared_ptr<StreamSocket> socket_;
};

class StreamSocket::Writer final : public ByteWriter {
 public:
  explicit Writer(std::shared_ptr<StreamSocket> socket) : socket_(std::move(socket)) {}
  ~Writer() override { socket_->release(Direction::out); }

  bool ready(Context& context) override { return socket_->ready_to_write(context); }
  std::size_t write(std::string_view bytes, Context& context) override {
    return socket_->write(bytes, context);
  }
  [[nodiscard]] bool is_flushed() const override {
    const std::lock_guard lock{socket_->mutex_};
    return !socket_->transport_ || socket_->transport_->is_flushed();
  }
  std::optional<Future<void>> confirm() override { return socket_->confirm(); }
  bool finish(bool whole, Context& context) override { return !whole || socket_->finish(context); }
  void abandon() noexcept override { socket_->abandon(); }

 private:
  std::shared_ptr<StreamSocket> socket_;
};

// Beginning

StreamSocket::StreamSocket(std::string peer, SocketOptions options, Descriptor accepted)
    : peer_(std::move(peer)), options_(std::move(options)), accepted_(true) {
  begin(std::make_unique<Pollable>(std::move(accepted)));
}

StreamSocket::StreamSocket(std::string peer, SocketOptions options, AddressLookup lookup, TimePoint now)
    : peer_(std::move(peer)),
      options_(std::move(options)),
      accepted_(false),
      connect_deadline_(later(now, options_.connect_timeout)) {
  dial_ = std::make_unique<Dial>(peer_, std::move(lookup), connect_deadline_);
}

OpenChannel dialler(std::string peer, const SocketOptions& options, std::function<AddressLookup()> lookup) {
  options.check();
  return [peer = std::move(peer), options, lookup = std::move(lookup)](Context& context) {
    return std::make_shared<StreamSocket>(peer, options, lookup(), context.now())->open_channel(context);
  };
}

std::unique_ptr<ByteReader> StreamSocket::open_reader(Context& context) {
  claim(Direction::in, context);
  return std::make_unique<Reader>(shared_from_this());
}

std::unique_ptr<ByteWriter> StreamSocket::open_writer(Context& context) {
  claim(Direction::out, context);
  auto writer = std::make_unique<Writer>(shared_from_this());
  if (accepted_) {
    owe_reply();
    transport_->wire().watch_for_hang_up(context);
  }
  return writer;
}

void StreamSocket::owe_reply() {
  if (options_.protocol == Protocol::tcp) reset_on_close(transport_->wire().get(), true);
}

void StreamSocket::claim(Direction direction, const Context& context) {
  const std::lock_guard lock{mutex_};
  if (side(direction).phase != Side::Phase::unused) {
    throw Error{"the connection with " + peer_ + " can be read by one stream and written by one, once"};
  }
  side(direction) = {Side::Phase::open, context.chain().run, context.passive_waker()};
}

void StreamSocket::begin(std::unique_ptr<Pollable> wire) {
  if (options_.peer_timeout) tune_tcp(wire->get(), *options_.peer_timeout);
  if (options_.idle_timeout) idle_timer_.emplace(*options_.idle_timeout);
  transport_.emplace(std::move(wire), options_.protocol, peer_,
                     options_.tls ? options_.tls->start(options_.host) : nullptr);
  established_ = accepted_ && !options_.tls;
}

/// Whether it is connected, and past any handshake. Either side carries that on, and wakes the other.
bool StreamSocket::established(Context& context) {
  if (established_) return true;
  if (dial_) {
    std::unique_ptr<Pollable> wire = dial_->advance(context);
    if (!wire) return false;
    wire->watch_for_hang_up(context);
    begin(std::move(wire));
    dial_.reset();
  }
  if (!shake_hands(context)) return false;
  established_ = true;
  reader_.waker.wake();
  writer_.waker.wake();
  return true;
}

/// Whether the handshake is over, which it also is when it has failed.
bool StreamSocket::shake_hands(Context& context) {
  if (transport_->shake_hands(context)) return true;
  if (accepted_ && context.chain().run->cut_short()) {
    throw Aborted{"the runtime shut down during a handshake"};
  }
  expect_answer(context);
  keep_watch(context);
  const TimePoint now = std::chrono::steady_clock::now();
  if (!handshake_began_) handshake_began_ = now;
  if (now - *handshake_began_ >= *options_.peer_timeout || context.reached(connect_deadline_)) {
    transport_->abort(IoError{"the TLS handshake with " + peer_ + " failed", ETIMEDOUT});
  }
  return transport_->write_error().has_value();
}

// Reading and writing

std::optional<Bytes> StreamSocket::read(Context& context) {
  const std::lock_guard lock{mutex_};
  if (!established(context)) return std::nullopt;
  if (broken_off_ && context.chain().run->cut_short()) return Bytes{};
  if (std::optional<Bytes> chunk = transport_->read(context)) {
    settle_confirmations();  // a reply brings an acknowledgement, and may end the stream
    if (accepted_ && !chunk->empty()) grace_.renew(context.now());
    return chunk;
  }
  keep_watch(context);
  return transport_->input_ended() ? transport_->read(context) : std::nullopt;
}

bool StreamSocket::ready_to_write(Context& context) {
  const std::lock_guard lock{mutex_};
  if (!established(context)) return false;
  keep_watch(context);
  settle_confirmations();
  if (!confirmations_.empty()) look_for_delivery_again(context);
  if (whole_) return true;
  const bool flushed = transport_->flush(context);
  check_output(context);
  return flushed || transport_->write_error();
}

std::size_t StreamSocket::write(std::string_view bytes, Context& context) {
  const std::lock_guard lock{mutex_};
  const std::size_t taken = transport_->write(bytes, context);
  if (!transport_->write_error()) {
    expect_answer(context);
    return taken;
  }
  notice_departure(context);
  grace_.discard(bytes.size());
  check_output(context);
  return bytes.size();
}

// Bytes in the socket are not safe, since the reset at the death of this process discards them.
std::optional<Future<void>> StreamSocket::confirm() {
  const std::lock_guard lock{mutex_};
  if (!established_ || transport_->has_arrived(transport_->sent())) return std::nullopt;
  confirmations_.push_back({transport_->sent(), {}});
  look_for_delivery_at_ = TimePoint::min();
  look_for_delivery_every_ = std::chrono::microseconds{500};
  writer_.waker.wake();
  return confirmations_.back().arrived.future();
}

void StreamSocket::settle_confirmations() {
  while (!confirmations_.empty() && transport_->has_arrived(confirmations_.front().count)) {
    confirmations_.front().arrived.set();
    confirmations_.erase(confirmations_.begin());
  }
}

/// Throws the writer's failure. On a server that would cancel the handler, so there the output is
/// discarded for a grace period, in which the handler can take what was received.
void StreamSocket::check_output(Context& context) {
  notice_departure(context);
  if (!grace_.begun()) return;
  const bool follows_handler = accepted_ && reader_.run == writer_.run;
  if (!follows_handler || timed_out_) throw_write_error();
  if (!accepted_ || !context.reached(grace_.deadline(grace_case(), false))) return;
  transport_->abort(IoError{peer_ + " has closed, and its handler has long taken nothing", ETIMEDOUT});
  throw_write_error();
}

GracePeriod::Case StreamSocket::grace_case() const {
  if (!abandoned() && !(transport_ && transport_->write_error())) return GracePeriod::Case::closed;
  return reader_.phase == Side::Phase::open ? GracePeriod::Case::failed : GracePeriod::Case::failed_and_read;
}

void StreamSocket::throw_write_error() const {
  if (const auto& error = transport_->write_error()) throw IoError{*error};
}

// Watching the peer

/// Fails the connection if it is idle, or its peer has vanished. Has the stage woken to look again.
void StreamSocket::keep_watch(Context& context) {
  if (idle_timer_ && idle_timer_->expired(context, [this] { return transport_->moved(); })) {
    timed_out_ = true;
    const std::string limit = in_milliseconds(*options_.idle_timeout);
    transport_->abort(IoError{"nothing passed to or from " + peer_ + " for " + limit, ETIMEDOUT});
  }
  look_for_silence(context);
}

void StreamSocket::expect_answer(Context& context) {
  if (look_for_silence_at_ || !options_.peer_timeout) return;
  look_for_silence_at_ = later(context.now(), *options_.peer_timeout / 8);
  look_for_silence(context);
}

void StreamSocket::look_for_silence(Context& context) {
  while (look_for_silence_at_ && context.reached(*look_for_silence_at_)) {
    const int socket = transport_->wire().get();
    const TcpState state = TcpState::of(socket);
    if (state.unanswered && state.silence >= *options_.peer_timeout) {
      transport_->abort(
          IoError{peer_ + " has not answered for " + in_milliseconds(state.silence), ETIMEDOUT});
    }
    const bool owed = !established_ || SocketQueues::of(socket).unacknowledged > 0;
    look_for_silence_at_.reset();
    if (owed && !state.closed) look_for_silence_at_ = later(context.now(), *options_.peer_timeout / 8);
  }
}

/// Begins the grace period if the peer has gone, and fails the writer unless it had ended cleanly.
void StreamSocket::notice_departure(const Context& context) {
  if (grace_.begun() || (!transport_->wire().hung_up() && !transport_->write_error())) return;
  grace_.begin(context.now());
  transport_->take_in_rest();
  if (const auto& error = transport_->read_error()) {
    const bool is_read = reader_.phase != Side::Phase::unused;
    return transport_->abort(is_read ? *error : transport_->failure(Direction::out, error->code.value()));
  }
  if (whole_ || !options_.peer_timeout) return;
  // A peer that has simply closed is reset too, but only when keepalive probes it.
  if (TcpState::of(transport_->wire().get()).silence < keepalive_delay(*options_.peer_timeout)) {
    transport_->abort(transport_->failure(Direction::out, ECONNRESET));
  }
}

bool StreamSocket::overstays(const Context& context) {
  const std::lock_guard lock{mutex_};
  if (transport_) notice_departure(context);
  if (abandoned() && !grace_.begun()) grace_.begin(context.now());
  return grace_.begun() && context.now() >= grace_.deadline(grace_case(), true);
}

// Ending

bool StreamSocket::finish(Context& context) {
  const std::lock_guard lock{mutex_};
  if (!whole_) {
    throw_write_error();
    if (context.chain().run->cut_short()) {  // what was written arrives first, and then a reset
      broken_off_ = delivered(context);
      return broken_off_;
    }
    whole_ = options_.half_close ? transport_->shut(context) : transport_->flush(context);
    throw_write_error();
    if (!whole_) return false;
    reset_on_close(transport_->wire().get(), false);
    expect_answer(context);
  }
  if (!options_.half_close) return true;
  // To close while the peer may still send would reset the connection, and lose what is on its way.
  return delivered(context) || (transport_->input_ended() && !transport_->read_error());
}

bool StreamSocket::delivered(Context& context) {
  if (transport_->delivered()) return true;
  throw_write_error();
  look_for_delivery_again(context);
  return false;
}

/// Nothing signals that the peer has acknowledged bytes, so that is looked for at growing intervals.
void StreamSocket::look_for_delivery_again(Context& context) {
  while (context.reached(look_for_delivery_at_)) {
    look_for_delivery_every_ =
        std::min<Duration>(look_for_delivery_every_ * 2, std::chrono::milliseconds{100});
    look_for_delivery_at_ = later(context.now(), look_for_delivery_every_);
  }
}

void StreamSocket::abandon() {
  const std::lock_guard lock{mutex_};
  reset();
}

void StreamSocket::reset() {
  if (!transport_) return;
  if (reader_.phase == Side::Phase::ended) return transport_->reset();
  transport_->abort(transport_->failure(Direction::in, ECONNRESET));
}

/// After a clean end, the system goes on sending even if this process dies.
void StreamSocket::end_confirmations() {
  settle_confirmations();
  for (const Confirmation& each : std::exchange(confirmations_, {})) {
    if (whole_ && !transport_->write_error()) {
      each.arrived.set();
      continue;
    }
    const IoError error =
        transport_->write_error().value_or(transport_->failure(Direction::out, ECONNABORTED));
    each.arrived.fail(std::make_exception_ptr(error));
    static_cast<void>(
        each.arrived.future().outcome()->read_error());  // the stream reports it, and not the log
  }
}

void StreamSocket::release(Direction direction) {
  const std::lock_guard lock{mutex_};
  side(direction).phase = Side::Phase::ended;
  side(direction).waker = {};
  if (direction == Direction::out) end_confirmations();
  if (abandoned()) reset();  // so that the peer does not take a part for all
  if (reader_.phase == writer_.phase) transport_ = std::nullopt;  // both have ended
  reader_.waker.wake();
  writer_.waker.wake();
}

}  // namespace penstock::detail
