#include <penstock/io/tcp.hpp>

#include <penstock/core/awaited.hpp>
#include <penstock/core/log.hpp>
#include <penstock/io/detail/address.hpp>
#include <penstock/io/detail/pollable.hpp>
#include <penstock/io/detail/socket.hpp>

#include <cerrno>
#include <map>
#include <mutex>

namespace penstock::detail {
namespace {

constexpr int highest_port = 65535;

void check_idle_timeout(const std::optional<Duration>& limit) {
  require(!limit || *limit > Duration::zero(), "a connection's idle_timeout must be above zero");
}

ByteChannel both_directions(const std::shared_ptr<TcpSocket>& socket) {
  return {socket_reader(socket), socket_writer(socket)};
}

class Listen : public Stage<void, tcp::Connection> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::complete;
  Listen(SocketAddress address, SocketOptions options) : address_(address), options_(options) {}

  Future<tcp::Endpoint> materialize(Materializer& /*materializer*/) {
    Descriptor socket = address_.open_socket();
    const int on = 1;
    if (!socket || ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        ::bind(socket.get(), address_.get(), address_.length) != 0 ||
        ::listen(socket.get(), SOMAXCONN) != 0 ||
        ::getsockname(socket.get(), address_.get(), &address_.length) != 0) {
      error_ = std::make_exception_ptr(failure("cannot listen on ", errno));
      return failed_future<tcp::Endpoint>(error_);
    }
    port_ = std::make_unique<Pollable>(std::move(socket));
    return ready_future(address_.endpoint());
  }

  Ack ready(auto& next) {
    if (error_) return next.fail(error_);
    if (!next.wants() || port_->awaited(Direction::in)) return Ack::pause;
    std::optional<tcp::Connection> client = accept(next.context());
    return client ? next.push(std::move(*client)) : Ack::pause;
  }

 private:
  std::optional<tcp::Connection> accept(Context& context) {
    while (!retry_at_ || context.reached(*retry_at_)) {
      SocketAddress from;
      const int number = ::accept4(port_->get(), from.get(), &from.length, SOCK_NONBLOCK | SOCK_CLOEXEC);
      const int cause = errno;
      if (number >= 0) {
        Descriptor socket{number};
        retry_at_.reset();
        const tcp::Endpoint peer = from.endpoint();
        return tcp::Connection{accepted_socket(std::move(socket), peer, options_, context.now()), peer};
      }
      if (cause == EAGAIN) {
        port_->await(Direction::in, context);
        break;
      }
      if (cause == ECONNABORTED || cause == EINTR) continue;
      // Most often the process is out of descriptors, which passes as connections close.
      if (!retry_at_) log_message(failure("will keep trying to accept on ", cause).what());
      retry_at_ = later(context.now(), std::chrono::milliseconds{100});
    }
    return std::nullopt;
  }

  IoError failure(const char* action, int cause) { return {action + address_.endpoint().text(), cause}; }

  SocketAddress address_;
  SocketOptions options_;
  std::unique_ptr<Pollable> port_;
  std::exception_ptr error_;
  std::optional<TimePoint> retry_at_;
};

/// Gives each connection a run of its own, so that they use every core and fail apart.
class Serve : public Stage<tcp::Connection, void> {
 public:
  Serve(Flow<Bytes, Bytes> handler, std::size_t limit, Where where)
      : handler_(std::move(handler)), limit_(limit), where_(where) {}

  Ack push(tcp::Connection client, auto& next) {
    const Context& context = next.context();
    const Run run = (client.source(where_) | handler_ | client.sink(where_)).run(context.engine());
    const std::uint64_t number = ++accepted_;
    {
      const std::lock_guard lock{open_->mutex};
      open_->runs.emplace(number, run);
    }
    run.on_ready([open = open_, number, peer = client.peer(), waker = context.waker(),
                  lease = context.lease()](const Run& ended) {
      const std::exception_ptr error = ended.error();
      if (error && !holds<Cancelled>(error) && !holds<Aborted>(error)) {
        log_message("the connection from " + peer.text() + " failed: " + describe(error));
      }
      const std::lock_guard lock{open->mutex};
      open->runs.erase(number);
      waker.wake();
    });
    return ready(next);
  }

  [[nodiscard]] bool holding() const { return count() > 0; }
  Ack ready(auto& /*next*/) const { return count() < limit_ ? Ack::more : Ack::pause; }

  void end(const std::exception_ptr& /*cause*/) {
    std::unique_lock lock{open_->mutex};
    const auto runs = std::exchange(open_->runs, {});
    lock.unlock();
    for (const auto& [number, run] : runs) run.cancel();
  }

 private:
  using Run = Future<std::uint64_t>;
  struct Open {
    std::mutex mutex;
    std::map<std::uint64_t, Run> runs;
  };

  [[nodiscard]] std::size_t count() const {
    const std::lock_guard lock{open_->mutex};
    return open_->runs.size();
  }

  Flow<Bytes, Bytes> handler_;
  std::size_t limit_;
  Where where_;
  std::shared_ptr<Open> open_ = std::make_shared<Open>();
  std::uint64_t accepted_ = 0;
};

}  // namespace

OpenChannel tcp_dialler(tcp::Endpoint peer, const tcp::ConnectOptions& options) {
  require(!peer.host.empty(), "tcp::connect needs a host");
  require(peer.port >= 1 && peer.port <= highest_port, "tcp::connect needs a port from 1 to 65535");
  const Duration timeout = options.connect_timeout.value_or(Duration::max());
  require(timeout > Duration::zero(), "tcp::connect needs a connect_timeout above zero");
  check_idle_timeout(options.idle_timeout);
  return [peer = std::move(peer), options, timeout](Context& context) {
    return both_directions(
        dialling_socket(peer, {options.idle_timeout, options.half_close}, later(context.now(), timeout)));
  };
}

}  // namespace penstock::detail

namespace penstock::tcp {

detail::OpenReader Connection::reader() const {
  return [socket = socket_](Context& /*context*/) { return detail::socket_reader(socket); };
}

detail::OpenWriter Connection::writer() const {
  return [socket = socket_](Context& /*context*/) { return detail::socket_writer(socket); };
}

detail::OpenChannel Connection::channel() const {
  return [socket = socket_](Context& /*context*/) { return detail::both_directions(socket); };
}

Source<Connection, Future<Endpoint>> bind(const ServerOptions& options, Where where) {
  require(options.port >= 0 && options.port <= detail::highest_port, "a server needs a port from 0 to 65535");
  detail::check_idle_timeout(options.idle_timeout);
  const auto addresses = detail::SocketAddress::parse({options.host, options.port});
  require(!addresses.empty(), "a server's host must be an address, such as 127.0.0.1, 0.0.0.0 or ::1");
  return source::make<detail::Listen>({"tcp::bind", where}, addresses.front(),
                                      detail::SocketOptions{options.idle_timeout});
}

Runnable<std::tuple<Future<Endpoint>, Future<void>>> serve(Flow<Bytes, Bytes> handler,
                                                           const ServerOptions& options, Where where) {
  require(options.max_connections.value > 0, "tcp::serve needs max_connections of at least 1");
  const Blueprint stage{detail::stage_part<true, true, detail::Fixed<detail::Serve>>(
      {"tcp::serve", where}, std::move(handler), options.max_connections.value, where)};
  return bind(options, where) | (stage | Blueprint{detail::ResultPart{}});
}

}  // namespace penstock::tcp
