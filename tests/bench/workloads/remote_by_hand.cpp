#include <arpa/inet.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <caf/event_based_actor.hpp>
#include <caf/io/middleman.hpp>
#include <future>
#include <penstock/runtime/detail/caf_compat.hpp>

#include "remote.hpp"

namespace bench {
namespace {

namespace caf_compat = penstock::detail::caf_compat;

void must(bool worked) {
  if (!worked) std::abort();
}

/// Lasts as long as the process does.
class Connection {
 public:
  Connection(int socket, const MaybeTls& tls, int (*handshake)(SSL*)) : socket_(socket) {
    if (!tls) return;
    SSL_CTX* const context = SSL_CTX_new(TLS_method());
    must(SSL_CTX_use_certificate_chain_file(context, tls->certificate.c_str()) == 1 &&
         SSL_CTX_use_PrivateKey_file(context, tls->key.c_str(), SSL_FILETYPE_PEM) == 1);
    session_ = SSL_new(context);
    must(SSL_set_fd(session_, socket) == 1 && handshake(session_) == 1);
  }

  void write(const void* bytes, int size) const {
    must((session_ ? SSL_write(session_, bytes, size) : ::write(socket_, bytes, size)) == size);
  }
  void read(void* room, int size) const {
    for (char* at = static_cast<char*>(room); size > 0;) {
      const auto got = session_ ? SSL_read(session_, at, size) : ::read(socket_, at, size);
      if (got <= 0) std::_Exit(1);
      at += got;
      size -= static_cast<int>(got);
    }
  }

 private:
  int socket_;
  SSL* session_ = nullptr;
};

struct Config : caf::actor_system_config {
  Config() {
    caf_compat::announce_types();  // penstock::remote has announced those of the middleman
    load<caf::io::middleman>();
  }
};

void ask(caf::event_based_actor* self, const caf::actor& echo, i64 left, i64 total,
         std::promise<i64>* result) {
  if (left == 0) return result->set_value(total);
  caf_compat::request(*self, echo, left - 1).then([=](i64 x) { ask(self, echo, x, total + x, result); });
}

}  // namespace

void blocks_by_hand(const MaybeTls& server, const MaybeTls& client, i64 blocks) {
  std::string block(block_size, 'x');
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  auto* const any = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const auto serve = [&](const auto& listening) {
    const int listener = ::socket(AF_INET, SOCK_STREAM, 0);
    must(::bind(listener, any, size) == 0 && ::listen(listener, 1) == 0 &&
         ::getsockname(listener, any, &size) == 0);
    listening(ntohs(address.sin_port));
    const Connection connection{::accept(listener, nullptr, nullptr), server, SSL_accept};
    for (i64 wanted = 0;;) {
      for (connection.read(&wanted, sizeof wanted); wanted > 0; --wanted)
        connection.write(block.data(), block_size);
    }
  };
  address.sin_port = htons(static_cast<std::uint16_t>(fork_server(serve).port));
  const int socket = ::socket(AF_INET, SOCK_STREAM, 0);
  must(::connect(socket, any, size) == 0);
  const Connection connection{socket, client, SSL_connect};
  peer::time(blocks, "ns/block", [&] {
    connection.write(&blocks, sizeof blocks);
    i64 bytes = 0;
    for (i64 i = 0; i < blocks; ++i, bytes += block_size) connection.read(block.data(), block_size);
    return bytes;
  });
}

void round_trips_by_hand(i64 trips) {
  const Server server = fork_server([](const auto& listening) {
    Config config;
    caf::actor_system system{config};
    const auto echo = system.spawn([]() -> caf::behavior { return {[](i64 x) { return x; }}; });
    listening(*system.middleman().publish(echo, 0, "127.0.0.1"));
    for (;;) ::pause();
  });
  Config config;
  caf::actor_system system{config};
  const caf::actor echo =
      *system.middleman().remote_actor("127.0.0.1", static_cast<std::uint16_t>(server.port));
  peer::time(trips, "ns/trip", [&] {
    std::promise<i64> result;
    system.spawn([&](caf::event_based_actor* self) { ask(self, echo, trips, 0, &result); });
    return result.get_future().get();
  });
}

}  // namespace bench
