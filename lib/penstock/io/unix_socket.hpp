#pragma once

// Clients and servers on Unix stream sockets, which work as those of TCP do. A path that starts with `@` is a
// name in Linux's abstract namespace. The namespace is not called `unix`, which GCC defines as a macro.

#include <penstock/io/connection.hpp>
#include <penstock/io/io_error.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <tuple>

namespace penstock::unix_socket {

/// Each means what it does for `tcp::connect`.
struct ConnectOptions {
  /// If given, how long connecting may take.
  std::optional<Duration> connect_timeout{};
  /// Fail when no byte has passed either way for this long.
  std::optional<Duration> idle_timeout{};
  /// Whether each direction ends by itself.
  bool half_close = true;
};

struct ServerOptions {
  /// Of the socket's file. Whoever may write to it may connect. An abstract name has none, and admits
  /// anybody.
  std::filesystem::perms permissions =
      std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  Count max_connections = 1024;  ///< that `serve` has at once; others wait
  /// Fail a connection when no byte has passed either way for this long.
  std::optional<Duration> idle_timeout{};
};

/// Who has connected, as the system vouches.
struct Credentials {
  int process = 0;
  unsigned user = 0;
  unsigned group = 0;
};

using Connection = SocketConnection<Credentials>;

}  // namespace penstock::unix_socket

namespace penstock::detail {

OpenChannel unix_dialler(const std::string& path, const unix_socket::ConnectOptions& options);

}  // namespace penstock::detail

namespace penstock::unix_socket {

/// Connects to a server for each run, sends its input, any `ByteChunk`, and emits what comes back.
///
///     [&] {
///       auto [bound, done] = unix_socket::serve(flow::identity(), "echo.sock").run(rt);
///       return source::single(Bytes{"hi"}) | unix_socket::connect("echo.sock");
///     }()   // hi
///
/// Emits          chunks of up to 64 KB as they arrive, on demand
/// Backpressures  until it is connected, and while the socket is full
/// Completes      when upstream has completed and the peer has finished sending
/// Cancels        when downstream does, which closes the connection
/// Holds          one element, besides the system's socket buffers
inline auto connect(const std::string& path, const ConnectOptions& options = {},
                    Where where = Where::current()) {
  return flow::make<detail::ExchangeBytes>({"unix_socket::connect", where},
                                           detail::unix_dialler(path, options),
                                           detail::duplex_for(options.half_close));
}

/// Listens at `path`, and accepts a client for each demand. It replaces a socket's file that nobody listens
/// at, and no other file. Its materialized value is the path, ready when `run` returns.
///
///     unix_socket::bind("app.sock").to(sink::ignore()).run(rt).get()   // app.sock
///
/// Emits          a `Connection` for each client
/// Completes      when the runtime shuts down
/// Cancels        by removing the file; connections already emitted carry on
/// Holds          nothing, besides the system's backlog
Source<Connection, Future<std::string>> bind(const std::string& path, const ServerOptions& options = {},
                                             Where where = Where::current());

/// As `tcp::serve`, at the `path` of a Unix socket.
///
///     std::get<0>(unix_socket::serve(flow::identity(), "app.sock").run(rt)).get()   // app.sock
///
/// Backpressures  at `max_connections`, by serving no more
/// Completes      when the runtime shuts down and the connections have ended
/// Holds          `max_connections` runs of the handler
Runnable<std::tuple<Future<std::string>, Future<void>>> serve(Flow<Bytes, Bytes> handler,
                                                              const std::string& path,
                                                              const ServerOptions& options = {},
                                                              Where where = Where::current());

/// The same, for a handler that emits another `ByteChunk`, such as `std::string`.
template <detail::RepliesInOtherChunks Handler>
auto serve(Handler handler, const std::string& path, const ServerOptions& options = {},
           Where where = Where::current()) {
  return serve(detail::replying_in_bytes(std::move(handler), where), path, options, where);
}

}  // namespace penstock::unix_socket
