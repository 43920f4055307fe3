#pragma once

// TCP clients and servers. A socket is read only on demand and written only as it has room, so
// backpressure reaches the peer. A failure is an `IoError` that names the peer; a stream that fails,
// or that shutdown cuts short, resets its connection, so that the peer does not take it for complete.

#include <penstock/core/stages/byte_channel.hpp>
#include <penstock/flow/map.hpp>
#include <penstock/io/endpoint.hpp>
#include <penstock/io/io_error.hpp>

#include <memory>
#include <optional>
#include <string>
#include <tuple>

namespace penstock::tcp {

struct ConnectOptions {
  std::optional<Duration> connect_timeout{};  ///< if not given, the system gives up after about 2 minutes
  std::optional<Duration> idle_timeout{};     ///< fail when no byte has passed either way for this long
  /// Whether each direction ends by itself. If not, the peer is not told that upstream has
  /// completed, and the flow completes as soon as the peer has finished.
  bool half_close = true;
};

struct ServerOptions {
  std::string host = "127.0.0.1";  ///< the address to listen on: `0.0.0.0` or `::` for all
  int port = 0;                    ///< 0 lets the system choose
  Count max_connections = 1024;    ///< that `serve` has at once; others wait in the system's backlog
  std::optional<Duration> idle_timeout{};
};

}  // namespace penstock::tcp

namespace penstock::detail {

class TcpSocket;

using OpenChannel = std::function<ByteChannel(Context&)>;
OpenChannel tcp_dialler(tcp::Endpoint peer, const tcp::ConnectOptions& options);

}  // namespace penstock::detail

namespace penstock::tcp {

/// A client that a server has accepted. Run its `source` and its `sink`, or its `flow`, once. It is
/// closed when both directions have ended, or when nothing refers to it any more.
class Connection {
 public:
  Connection(std::shared_ptr<detail::TcpSocket> socket, Endpoint peer)
      : socket_(std::move(socket)), peer_(std::move(peer)) {}

  [[nodiscard]] const Endpoint& peer() const { return peer_; }

  /// What the peer sends. Completes when the peer has finished sending.
  [[nodiscard]] auto source(Where where = Where::current()) const {
    return source::make<detail::ReadBytes<>>({"tcp::Connection::source", where}, reader());
  }
  /// Sends to the peer, and then tells it that there is no more. Gives a `Future` of the count of bytes.
  [[nodiscard]] auto sink(Where where = Where::current()) const {
    return sink::result_of(flow::make<detail::WriteBytes>({"tcp::Connection::sink", where}, writer()));
  }
  /// Both, as `tcp::connect` has them.
  [[nodiscard]] auto flow(Where where = Where::current()) const {
    return flow::make<detail::ExchangeBytes>({"tcp::Connection::flow", where}, channel());
  }

 private:
  [[nodiscard]] detail::OpenReader reader() const;
  [[nodiscard]] detail::OpenWriter writer() const;
  [[nodiscard]] detail::OpenChannel channel() const;

  std::shared_ptr<detail::TcpSocket> socket_;
  Endpoint peer_;
};

/// Connects to a server for each run, sends its input, any `ByteChunk`, and emits what comes back.
///
///     [&] {
///       auto [bound, done] = tcp::serve(flow::identity()).run(rt);
///       return source::single(Bytes{"hi"}) | tcp::connect("127.0.0.1", bound.get().port);
///     }()   // hi
///
/// Emits          chunks of up to 64 KB as they arrive, on demand
/// Backpressures  until it is connected, and while the socket is full
/// Completes      when upstream has completed and the peer has finished sending
/// Cancels        when downstream does, which closes the connection
/// Holds          one element, besides the system's socket buffers
/// Pekko          Tcp.outgoingConnection
inline auto connect(std::string host, int port, const ConnectOptions& options = {},
                    Where where = Where::current()) {
  return flow::make<detail::ExchangeBytes>(
      {"tcp::connect", where}, detail::tcp_dialler({std::move(host), port}, options),
      options.half_close ? detail::Duplex::until_both_end : detail::Duplex::until_reader_ends);
}

/// Listens, on loopback unless told, and accepts a client for each demand. Its materialized value
/// is the address that it listens on, ready when `run` returns.
///
///     tcp::bind().to(sink::ignore()).run(rt).get().host   // 127.0.0.1
///
/// Emits          a `Connection` for each client
/// Completes      when the runtime shuts down
/// Cancels        by closing the port; connections already emitted carry on
/// Holds          nothing, besides the system's backlog
/// Pekko          Tcp.bind
Source<Connection, Future<Endpoint>> bind(const ServerOptions& options = {}, Where where = Where::current());

/// A server that puts each client's bytes through a run of `handler` of its own, and sends back what
/// comes out. A connection that fails is logged, and does not disturb the others. It gives the
/// address, and a future whose `cancel` stops the server and all its connections.
///
///     std::get<0>(tcp::serve(flow::identity()).run(rt)).get().host   // 127.0.0.1
///
/// Backpressures  at `max_connections`, by accepting no more
/// Completes      when the runtime shuts down and the connections have ended
/// Holds          `max_connections` runs of the handler
Runnable<std::tuple<Future<Endpoint>, Future<void>>> serve(Flow<Bytes, Bytes> handler,
                                                           const ServerOptions& options = {},
                                                           Where where = Where::current());

/// The same, for a handler that emits another `ByteChunk`, such as `std::string`.
template <AnyFlow Handler, ByteChunk Reply = ElementOf<Handler, Bytes>>
  requires(!std::same_as<Reply, Bytes>)
auto serve(Handler handler, const ServerOptions& options = {}, Where where = Where::current()) {
  const auto as_bytes = flow::map([](Reply reply) { return to_bytes(std::move(reply)); }, where);
  return serve(Flow<Bytes, Bytes>{std::move(handler) | as_bytes}, options, where);
}

}  // namespace penstock::tcp
