#include <penstock/io/tcp.hpp>

#include <penstock/io/detail/socket_listener.hpp>
#include <penstock/io/detail/socket_server.hpp>

#include <cerrno>

namespace penstock::detail {
namespace {

class TcpPort {
 public:
  using Connection = tcp::Connection;

  explicit TcpPort(const tcp::ServerOptions& options)
      : address_(SocketAddress::to_listen_on({options.host, options.port})),
        options_{.idle_timeout = options.idle_timeout,
                 .peer_timeout = options.peer_timeout,
                 .tls = options.tls ? options.tls->sessions : nullptr} {
    options_.check();
  }

  std::unique_ptr<Acceptor> open() {
    Descriptor socket = address_.open_socket();
    if (!socket || !set_socket_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1) ||
        !address_.bind(socket.get())) {
      const int cause = errno;
      throw IoError{"cannot listen on " + address().text(), cause};
    }
    return std::make_unique<Acceptor>(std::move(socket), address().text());
  }

  [[nodiscard]] tcp::Endpoint address() const { return address_.endpoint(); }

  [[nodiscard]] Connection greet(Accepted client) const {
    const tcp::Endpoint peer = client.from.endpoint();
    return {std::make_shared<StreamSocket>(peer.text(), options_, std::move(client.socket)), peer};
  }

 private:
  SocketAddress address_;
  SocketOptions options_;
};

}  // namespace

OpenChannel tcp_dialler(const tcp::Endpoint& peer, const tcp::ConnectOptions& options) {
  require(!peer.host.empty(), "tcp::connect needs a host");
  require(peer.port >= 1 && peer.port <= highest_port, "tcp::connect needs a port from 1 to 65535");
  const SocketOptions settings{.connect_timeout = options.connect_timeout.value_or(Duration::max()),
                               .idle_timeout = options.idle_timeout,
                               .peer_timeout = options.peer_timeout,
                               .half_close = options.half_close,
                               .tls = options.tls ? options.tls->sessions : nullptr,
                               .host = peer.host};
  return dialler(peer.text(), settings, [peer] { return AddressLookup{peer}; });
}

}  // namespace penstock::detail

namespace penstock::tcp {

Source<Connection, Future<Endpoint>> bind(const ServerOptions& options, Where where) {
  return source::make<detail::Listen<detail::TcpPort>>({"tcp::bind", where}, detail::TcpPort{options});
}

Runnable<std::tuple<Future<Endpoint>, Future<void>>> serve(Flow<Bytes, Bytes> handler,
                                                           const ServerOptions& options, Where where) {
  return bind(options, where) |
         detail::serving<Endpoint>("tcp::serve", std::move(handler), options.max_connections, where);
}

}  // namespace penstock::tcp
