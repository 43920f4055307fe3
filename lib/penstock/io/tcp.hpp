#pragma once

// TCP clients and servers. A socket is read only on demand and written only as it has room, so
// backpressure reaches the peer. A failure is an `IoError` that names the peer. A stream that ends
// before all its input is sent resets its connection, so that the peer does not take it for complete.

#include <penstock/io/connection.hpp>
#include <penstock/io/endpoint.hpp>
#include <penstock/io/io_error.hpp>
#include <penstock/io/tls.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <tuple>

namespace penstock::tcp {

struct ConnectOptions {
  /// It includes the handshake of TLS. If not given, the system gives up after about 2 minutes.
  std::optional<Duration> connect_timeout{};
  /// Fail when no byte has passed either way for this long. It is noticed within an eighth more.
  std::optional<Duration> idle_timeout{};
  /// Whether each direction ends by itself. If not, the peer is not told that upstream has
  /// completed, and the flow completes as soon as the peer has finished.
  bool half_close = true;
  /// Fail when the peer's system has not answered for this long: from 2 seconds to 12 hours.
  Duration peer_timeout = std::chrono::minutes{1};
  std::optional<tls::Client> tls{};  ///< from `tls::client`
};

struct ServerOptions {
  std::string host = "127.0.0.1";                   ///< the address to listen on: `0.0.0.0` or `::` for all
  int port = 0;                                     ///< 0 lets the system choose
  Count max_connections = 1024;                     ///< that `serve` has at once; others wait
  std::optional<Duration> idle_timeout{};           ///< as for a client
  Duration peer_timeout = std::chrono::minutes{1};  ///< as for a client
  std::optional<tls::Server> tls{};                 ///< from `tls::server`
};

using Connection = SocketConnection<Endpoint>;

}  // namespace penstock::tcp

namespace penstock::detail {

OpenChannel tcp_dialler(const tcp::Endpoint& peer, const tcp::ConnectOptions& options);

}  // namespace penstock::detail

namespace penstock::tcp {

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
/// Cancels        when downstream does, which resets the connection unless all input has been sent
/// Holds          one element, besides the system's socket buffers
/// Pekko          Tcp.outgoingConnection
inline auto connect(std::string host, int port, const ConnectOptions& options = {},
                    Where where = Where::current()) {
  return flow::make<detail::ExchangeBytes>({"tcp::connect", where},
                                           detail::tcp_dialler({std::move(host), port}, options),
                                           detail::duplex_for(options.half_close));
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
/// Backpressures  at `max_connections`, by serving no more
/// Completes      when the runtime shuts down and the connections have ended
/// Holds          `max_connections` runs of the handler
Runnable<std::tuple<Future<Endpoint>, Future<void>>> serve(Flow<Bytes, Bytes> handler,
                                                           const ServerOptions& options = {},
                                                           Where where = Where::current());

/// The same, for a handler that emits another `ByteChunk`, such as `std::string`.
template <detail::RepliesInOtherChunks Handler>
auto serve(Handler handler, const ServerOptions& options = {}, Where where = Where::current()) {
  return serve(detail::replying_in_bytes(std::move(handler), where), options, where);
}

}  // namespace penstock::tcp
