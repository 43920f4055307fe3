#include <penstock/io/detail/socket.hpp>

#include <penstock/core/awaited.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/io/detail/address.hpp>
#include <penstock/io/detail/pollable.hpp>
#include <penstock/io/io_error.hpp>

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <mutex>

namespace penstock::detail {
namespace {

/// Unlike a close, this tells the peer of an error, and leaves the port free at once.
void reset_connection(int socket) {
  sockaddr nowhere{};
  nowhere.sa_family = AF_UNSPEC;
  static_cast<void>(::connect(socket, &nowhere, sizeof nowhere));
}

}  // namespace

/// Finds a host's addresses, and tries each in turn for its share of the time.
class TcpDial {
 public:
  TcpDial(tcp::Endpoint peer, TimePoint deadline) : peer_(std::move(peer)), deadline_(deadline) {}

  /// Whether `wire` is connected. If not, the stage is woken to ask again.
  bool advance(std::optional<Pollable>& wire, Context& context) {
    if (!find_addresses(context)) return false;
    for (;; wire.reset(), addresses_.erase(addresses_.begin())) {
      if (addresses_.empty()) fail(cause_);
      SocketAddress& address = addresses_.front();
      if (!wire) {
        Descriptor socket = address.open_socket();
        if (!socket) {
          cause_ = errno;
          continue;
        }
        wire.emplace(std::move(socket));
        const TimePoint now = context.now();
        if (deadline_ != TimePoint::max()) turn_ends_ = now + (deadline_ - now) / std::ssize(addresses_);
      }
      // Asking again gives the outcome of the first attempt.
      if (::connect(wire->get(), address.get(), address.length) == 0 || errno == EISCONN) {
        if (!is_own_peer(wire->get())) return true;
        reset_connection(wire->get());
        cause_ = ECONNREFUSED;
        continue;
      }
      cause_ = errno;
      if (cause_ != EINPROGRESS && cause_ != EALREADY) continue;
      cause_ = ETIMEDOUT;
      if (context.reached(turn_ends_)) continue;
      wire->await(Direction::out, context);
      return false;
    }
  }

 private:
  bool find_addresses(Context& context) {
    if (addresses_.empty() && lookup_.empty()) addresses_ = SocketAddress::parse(peer_);
    if (!addresses_.empty()) return true;
    if (lookup_.empty()) {
      lookup_ =
          Awaited{context.engine().spawn_blocking([peer = peer_] { return SocketAddress::resolve(peer); })};
    }
    if (lookup_.poll(context) == nullptr) {
      if (context.reached(deadline_)) fail(ETIMEDOUT);
      return false;
    }
    addresses_ = lookup_.take().get();
    return true;
  }

  [[noreturn]] void fail(int cause) const { throw IoError{"cannot connect to " + peer_.text(), cause}; }

  tcp::Endpoint peer_;
  TimePoint deadline_;
  TimePoint turn_ends_ = TimePoint::max();
  Awaited<std::vector<SocketAddress>> lookup_;
  std::vector<SocketAddress> addresses_;
  int cause_ = EHOSTUNREACH;
};

class TcpSocket {
 public:
  TcpSocket(const tcp::Endpoint& peer, const SocketOptions& options)
      : peer_(peer.text()), options_(options) {}

  void adopt(Descriptor descriptor, TimePoint now) {
    wire_.emplace(std::move(descriptor));
    begin(now);
  }
  void dial(const tcp::Endpoint& peer, TimePoint deadline) {
    dial_ = std::make_unique<TcpDial>(peer, deadline);
  }

  void claim(Direction direction) {
    if (!(direction == Direction::in ? has_reader_ : has_writer_).exchange(true)) return;
    throw Error{"the connection with " + peer_ + " can be read by one stream and written by one, once"};
  }
  void release() {
    if (++released_ == 2) wire_.reset();
  }

  /// Whether it is connected. Throws if it has been idle too long.
  bool alive(Context& context) {
    if (!connected(context)) return false;
    if (options_.idle_timeout && context.reached(later(last_active_, *options_.idle_timeout))) {
      const auto limit = std::chrono::duration_cast<std::chrono::milliseconds>(*options_.idle_timeout);
      throw IoError{"nothing passed to or from " + peer_ + " for " + std::to_string(limit.count()) + " ms",
                    ETIMEDOUT};
    }
    return true;
  }

  std::optional<Bytes> read(Context& context) {
    if (!connected(context)) return std::nullopt;
    if (broken_off_ && context.chain().run->cut_short()) return Bytes{};
    // One buffer for each thread, so that an idle connection has none.
    static thread_local Bytes::Buffer buffer{std::size_t{64} * 1024};
    const std::span room = buffer.room();
    const auto count =
        transfer(Direction::in, context, [&] { return ::recv(wire_->get(), room.data(), room.size(), 0); });
    if (!count) return std::nullopt;
    if (*count == 0) reach_end();
    return buffer.take(*count);
  }

  std::size_t write(std::string_view bytes, Context& context) {
    const std::size_t count = transfer(Direction::out, context, [&] { return send(bytes); }).value_or(0);
    if (count != 0 && count < bytes.size()) wire_->await(Direction::out, context);
    return count;
  }

  /// Once what was written has arrived, a stream that shutdown has cut short resets the connection.
  bool finish(Context& context) {
    if (!shut_ && context.chain().run->cut_short()) {
      if (!delivered(context)) return false;
      broken_off_ = true;
      reset();
      return true;
    }
    if (!options_.half_close) return true;
    if (!std::exchange(shut_, true)) ::shutdown(wire_->get(), SHUT_WR);
    // To close while the peer may still send would reset the connection, and lose what is on its way.
    return delivered(context) || peer_finished_;
  }

  /// Tells the peer at once that the stream failed, so that it does not take it for complete.
  void reset() {
    if (!wire_ || closed()) return;  // it would only drop what the peer had sent before its own reset
    reset_connection(wire_->get());
  }

 private:
  // The kernel tells of a reset once. If the writer is told, what the reader gets looks like the
  // peer's end. After a true end, the writer is told EPIPE.
  ssize_t send(std::string_view bytes) {
    const std::lock_guard lock{sending_};
    const ssize_t count = ::send(wire_->get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN && errno != EINTR && errno != EPIPE) lost_by_ = errno;
    return count;
  }

  void reach_end() {
    const std::lock_guard lock{sending_};
    if (lost_by_ != 0) fail(Direction::in, lost_by_);
    peer_finished_ = true;
  }

  /// Whether the peer has acknowledged every byte. Nothing signals that, so it is looked for at
  /// growing intervals.
  bool delivered(Context& context) {
    const bool too_late = closed();
    int unacknowledged = 0;
    if (::ioctl(wire_->get(), SIOCOUTQ, &unacknowledged) != 0) fail(Direction::out, errno);
    if (unacknowledged <= (shut_ ? 1 : 0)) return true;  // the end of the stream counts as one byte
    if (too_late) fail(Direction::out, ECONNRESET);
    if (std::exchange(unacknowledged_, unacknowledged) > unacknowledged) note_activity(context);
    alive(context);
    while (context.reached(next_look_)) {
      look_every_ = std::min<Duration>(look_every_ * 2, std::chrono::milliseconds{100});
      next_look_ = later(context.now(), look_every_);
    }
    return false;
  }

  bool connected(Context& context) {
    if (!dial_) return true;
    if (!dial_->advance(wire_, context)) return false;
    dial_.reset();
    begin(context.now());
    context.wake();  // for the other direction
    return true;
  }

  void begin(TimePoint now) {
    const int on = 1;
    ::setsockopt(wire_->get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    ::setsockopt(wire_->get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    last_active_ = now;
  }

  /// What `call` returns, or nothing if it would block.
  std::optional<std::size_t> transfer(Direction direction, Context& context, auto call) {
    if (!wire_->awaited(direction)) {
      if (const auto count = call(); count >= 0) {
        wire_->progressed(direction);
        note_activity(context);
        return static_cast<std::size_t>(count);
      }
      if (errno != EAGAIN && errno != EINTR) fail(direction, errno);
      wire_->await(direction, context);
    }
    alive(context);
    return std::nullopt;
  }

  void note_activity(const Context& context) {
    if (options_.idle_timeout) last_active_ = context.now();
  }

  [[nodiscard]] bool closed() const {
    tcp_info info{};
    socklen_t size = sizeof info;
    ::getsockopt(wire_->get(), IPPROTO_TCP, TCP_INFO, &info, &size);
    return info.tcpi_state == TCP_CLOSE;
  }

  [[noreturn]] void fail(Direction direction, int cause) const {
    throw IoError{(direction == Direction::in ? "cannot read from " : "cannot write to ") + peer_, cause};
  }

  std::string peer_;
  SocketOptions options_;
  std::unique_ptr<TcpDial> dial_;
  std::optional<Pollable> wire_;
  std::atomic<TimePoint> last_active_{};
  std::atomic<bool> has_reader_{false};
  std::atomic<bool> has_writer_{false};
  std::atomic<int> released_{0};
  std::atomic<bool> peer_finished_{false};
  std::atomic<bool> broken_off_{false};  // by a shutdown
  std::mutex sending_;
  int lost_by_ = 0;  // under that lock

  // The writer's.
  bool shut_ = false;
  int unacknowledged_ = 0;
  TimePoint next_look_ = TimePoint::min();
  Duration look_every_ = std::chrono::microseconds{50};
};

namespace {

/// The use of one direction of a socket.
class Side {
 public:
  Side(std::shared_ptr<TcpSocket> socket, Direction direction) : socket_(std::move(socket)) {
    socket_->claim(direction);
  }
  Side(const Side&) = delete;
  Side& operator=(const Side&) = delete;
  ~Side() { socket_->release(); }

 protected:
  std::shared_ptr<TcpSocket> socket_;
};

struct SocketReader final : ByteReader, Side {
  using Side::Side;
  std::optional<Bytes> read(Context& context) override { return socket_->read(context); }
};

struct SocketWriter final : ByteWriter, Side {
  using Side::Side;
  bool ready(Context& context) override { return socket_->alive(context); }
  std::size_t write(std::string_view bytes, Context& context) override {
    return socket_->write(bytes, context);
  }
  bool finish(bool whole, Context& context) override {
    if (!whole) abandon();
    return !whole || socket_->finish(context);
  }
  void abandon() noexcept override { socket_->reset(); }
};

}  // namespace

std::shared_ptr<TcpSocket> accepted_socket(Descriptor descriptor, const tcp::Endpoint& peer,
                                           const SocketOptions& options, TimePoint now) {
  auto socket = std::make_shared<TcpSocket>(peer, options);
  socket->adopt(std::move(descriptor), now);
  return socket;
}

std::shared_ptr<TcpSocket> dialling_socket(const tcp::Endpoint& peer, const SocketOptions& options,
                                           TimePoint deadline) {
  auto socket = std::make_shared<TcpSocket>(peer, options);
  socket->dial(peer, deadline);
  return socket;
}

std::unique_ptr<ByteReader> socket_reader(std::shared_ptr<TcpSocket> socket) {
  return std::make_unique<SocketReader>(std::move(socket), Direction::in);
}

std::unique_ptr<ByteWriter> socket_writer(std::shared_ptr<TcpSocket> socket) {
  return std::make_unique<SocketWriter>(std::move(socket), Direction::out);
}

}  // namespace penstock::detail
