// TLS, UDP and Unix sockets on loopback. By hand, each is a blocking loop over plain Asio.
#include <penstock/flow/identity.hpp>
#include <penstock/flow/take.hpp>
#include <penstock/io/tcp.hpp>
#include <penstock/io/udp.hpp>
#include <penstock/io/unix_socket.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/first.hpp>
#include <penstock/sink/fold.hpp>
#include <penstock/source/iota.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/udp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>

#include <future>
#include <thread>

#include "remote/certificates.hpp"
#include "round_trips.hpp"

namespace bench {
namespace {

using namespace penstock;
using namespace std::chrono_literals;
namespace asio = boost::asio;
using AsioTcp = asio::ip::tcp;
using AsioUdp = asio::ip::udp;
using AsioUnix = asio::local::stream_protocol;
using AsioTls = asio::ssl::stream<AsioTcp::socket>;

constexpr std::size_t large = 65'536;

template <class Protocol>
typename Protocol::endpoint loopback(int port = 0) {
  return {asio::ip::address_v4::loopback(), static_cast<unsigned short>(port)};
}

auto messages(std::size_t bytes, i64 count) {
  const auto text = std::make_shared<std::string>(bytes, 'x');
  return source::iota(i64{0}, count) | flow::map([text](i64 /*number*/) { return std::string_view{*text}; });
}

const auto count_bytes =
    sink::fold(i64{0}, [](i64 sum, const Bytes& chunk) { return sum + std::ssize(chunk); });

/// The same certificates for Penstock and for Asio. Each client verifies its server.
struct Tls {
  Tls() {
    asio_server.use_certificate_chain_file(files.certificate);
    asio_server.use_private_key_file(files.key, asio::ssl::context::pem);
    SSL_CTX_set_num_tickets(asio_server.native_handle(), 0);
    asio_client.load_verify_file(files.authority);
    asio_client.set_verify_mode(asio::ssl::verify_peer);
    asio_client.set_verify_callback(asio::ssl::host_name_verification{"127.0.0.1"});
  }

  AsioTls connect(int port) {
    AsioTls stream{io, asio_client};
    stream.next_layer().connect(loopback<AsioTcp>(port));
    stream.next_layer().set_option(AsioTcp::no_delay{true});
    stream.handshake(AsioTls::client);
    return stream;
  }

  AsioTls accept() {
    AsioTls stream{acceptor.accept(), asio_server};
    stream.next_layer().set_option(AsioTcp::no_delay{true});
    stream.handshake(AsioTls::server);
    return stream;
  }

  remote::Certificates certificates;
  remote::Tls files = certificates.tls("server");
  tcp::ServerOptions server{.tls = tls::server({.certificate = files.certificate, .key = files.key})};
  tcp::ConnectOptions client{.tls = tls::client({.authority = files.authority})};

  asio::io_context io;
  asio::ssl::context asio_server{asio::ssl::context::tls};
  asio::ssl::context asio_client{asio::ssl::context::tls};
  AsioTcp::acceptor acceptor{io, loopback<AsioTcp>()};
  int asio_port = acceptor.local_endpoint().port();
};

void tls_echo_by_flow(std::size_t bytes, i64 trips) {
  Tls tls;
  Runtime rt;
  const auto [bound, server] = tcp::serve(flow::identity(), tls.server).run(rt);
  AsioTls client = tls.connect(bound.get().port);
  time_round_trips(client, bytes, trips);
  rt.shutdown(1s);
}

void tls_echo_by_hand(std::size_t bytes, i64 trips) {
  Tls tls;
  const std::jthread server{[&] { echo_until_the_end(tls.accept()); }};
  AsioTls client = tls.connect(tls.asio_port);
  time_round_trips(client, bytes, trips);
}

// Each upload has a connection of its own, and both ends are Penstock's or both Asio's.
void tls_upload_by_flow(std::size_t bytes, i64 count) {
  Tls tls;
  Runtime rt;
  peer::time(count, "ns/message", [&] {
    const auto [bound, accepted] = (tcp::bind(tls.server) | sink::first()).run(rt);
    const auto sent =
        (messages(bytes, count) | tcp::connect("127.0.0.1", bound.get().port, tls.client) | count_bytes)
            .run(rt);
    const i64 received = (messages(0, 0) | accepted.get().flow() | count_bytes).run(rt).get();
    return (received + sent.get()) / static_cast<i64>(bytes);
  });
}

void tls_upload_by_hand(std::size_t bytes, i64 count) {
  Tls tls;
  const std::string message(bytes, 'x');
  peer::time(count, "ns/message", [&] {
    auto received = std::async(std::launch::async, [&] {
      AsioTls server = tls.accept();
      std::vector<char> room(large);
      std::size_t total = 0;
      while (total < bytes * count) total += server.read_some(asio::buffer(room));
      return total;
    });
    AsioTls client = tls.connect(tls.asio_port);
    for (i64 i = 0; i < count; ++i) asio::write(client, asio::buffer(message));
    return static_cast<i64>(received.get() / bytes);
  });
}

// A handshake, a request, its echo and the close_notify of each end.
void tls_connect_by_flow(std::size_t bytes, i64 count) {
  Tls tls;
  Runtime rt;
  const auto [bound, server] = tcp::serve(flow::identity(), tls.server).run(rt);
  const auto call =
      messages(bytes, 1) | tcp::connect("127.0.0.1", bound.get().port, tls.client) | count_bytes;
  peer::time(count, "ns/connection", [&] {
    i64 echoed = 0;
    for (i64 i = 0; i < count; ++i) echoed += call.run(rt).get();
    return echoed / static_cast<i64>(bytes);
  });
  rt.shutdown(1s);
}

void tls_connect_by_hand(std::size_t bytes, i64 count) {
  Tls tls;
  std::string message(bytes, 'x');
  peer::time(count, "ns/connection", [&] {
    const std::jthread server{[&] {
      for (i64 i = 0; i < count; ++i) {
        AsioTls stream = tls.accept();
        echo_until_the_end(stream);
        stream.shutdown();
      }
    }};
    std::size_t echoed = 0;
    for (i64 i = 0; i < count; ++i) {
      AsioTls client = tls.connect(tls.asio_port);
      asio::write(client, asio::buffer(message));
      echoed += asio::read(client, asio::buffer(message));
      client.shutdown();
    }
    return static_cast<i64>(echoed / bytes);
  });
}

void time_unix_round_trips(const std::string& path, std::size_t bytes, i64 trips) {
  asio::io_context io;
  AsioUnix::socket client{io};
  client.connect(path);
  time_round_trips(client, bytes, trips);
}

void unix_echo_by_flow(std::size_t bytes, i64 trips) {
  const Scratch scratch;
  Runtime rt;
  unix_socket::serve(flow::identity(), scratch / "echo").run(rt);
  time_unix_round_trips(scratch / "echo", bytes, trips);
  rt.shutdown(1s);
}

void unix_echo_by_hand(std::size_t bytes, i64 trips) {
  const Scratch scratch;
  asio::io_context io;
  AsioUnix::acceptor acceptor{io, scratch / "echo"};
  const std::jthread server{[&] { echo_until_the_end(acceptor.accept()); }};
  time_unix_round_trips(scratch / "echo", bytes, trips);
}

/// A UDP socket of Asio's.
struct PlainUdp {
  asio::io_context io;
  AsioUdp::socket socket{io, loopback<AsioUdp>()};
  int port = socket.local_endpoint().port();
  AsioUdp::endpoint sender;
  std::vector<char> room = std::vector<char>(large);

  std::size_t receive() { return socket.receive_from(asio::buffer(room), sender); }
  std::size_t send(std::size_t bytes, const AsioUdp::endpoint& to) {
    return socket.send_to(asio::buffer(room, bytes), to);
  }
};

void time_udp_round_trips(int port, std::size_t bytes, i64 trips) {
  std::array<PlainUdp, 8> clients;
  peer::time(trips, "ns/trip", [&] {
    i64 intact = 0;
    for (i64 i = 0; i < trips; ++i) {
      PlainUdp& client = clients[i % clients.size()];
      client.send(bytes, loopback<AsioUdp>(port));
      intact += static_cast<i64>(client.receive() == bytes);
    }
    return intact;
  });
}

void udp_echo_by_flow(std::size_t bytes, i64 trips) {
  Runtime rt;
  const udp::Socket server = udp::open();
  (server.source() | server.sink()).run(rt);
  time_udp_round_trips(server.address().port, bytes, trips);
  rt.shutdown(1s);
}

void udp_echo_by_hand(std::size_t bytes, i64 trips) {
  PlainUdp server;
  const std::jthread echo{[&] {
    for (std::size_t length = 0; (length = server.receive()) != 0;) server.send(length, server.sender);
  }};
  time_udp_round_trips(server.port, bytes, trips);
  PlainUdp{}.send(0, loopback<AsioUdp>(server.port));
}

/// Sending costs far more than receiving, so each burst is sent first, and only `take_burst` is timed.
void time_udp_bursts(int port, std::size_t bytes, i64 count, const std::function<i64()>& take_burst) {
  std::array<PlainUdp, 8> senders;
  std::vector<i64> times;
  i64 received = 0;
  for (const i64 until = peer::now() + 700'000'000; peer::now() < until;) {
    for (i64 i = 0; i < count; ++i) senders[i % senders.size()].send(bytes, loopback<AsioUdp>(port));
    const i64 start = peer::now();
    received = take_burst() / static_cast<i64>(bytes);
    times.push_back(peer::now() - start);
  }
  std::ranges::sort(times);
  peer::report(static_cast<double>(times[times.size() / 2]) / static_cast<double>(count), "ns/datagram",
               received);
}

void udp_in_by_flow(std::size_t bytes, i64 count) {
  Runtime rt;
  const udp::Socket socket = udp::open();
  const auto burst =
      socket.source() | flow::take(count) |
      sink::fold(i64{0}, [](i64 sum, const udp::Datagram& in) { return sum + std::ssize(in.data); });
  time_udp_bursts(socket.address().port, bytes, count, [&] { return burst.run(rt).get(); });
}

void udp_in_by_hand(std::size_t bytes, i64 count) {
  PlainUdp receiver;
  receiver.socket.set_option(AsioUdp::socket::receive_buffer_size{4 << 20});
  time_udp_bursts(receiver.port, bytes, count, [&] {
    std::size_t total = 0;
    for (i64 i = 0; i < count; ++i) total += receiver.receive();
    return static_cast<i64>(total);
  });
}

void udp_out_by_flow(std::size_t bytes, i64 count) {
  const PlainUdp unread;
  Runtime rt;
  const auto send = messages(bytes, count) | udp::send("127.0.0.1", unread.port);
  peer::time(count, "ns/datagram", [&] { return static_cast<i64>(send.run(rt).get()); });
}

void udp_out_by_hand(std::size_t bytes, i64 count) {
  const PlainUdp unread;
  PlainUdp sender;
  const AsioUdp::endpoint to = loopback<AsioUdp>(unread.port);
  peer::time(count, "ns/datagram", [&] {
    i64 sent = 0;
    for (i64 i = 0; i < count; ++i) sent += static_cast<i64>(sender.send(bytes, to) == bytes);
    return sent;
  });
}

using MeasureWithBytes = void (*)(std::size_t bytes, i64 count);

Workload sockets(const char* name, std::size_t bytes, i64 count, MeasureWithBytes by_flow,
                 MeasureWithBytes by_hand) {
  return {.name = name,
          .size = count,
          .penstock = std::bind_front(by_flow, bytes),
          .checksum = [](i64 all) { return all; },
          .by_hand = std::bind_front(by_hand, bytes),
          .size_matters = false};
}

const std::array registrations{
    Registration{sockets("tls_echo64", 64, 1'000, tls_echo_by_flow, tls_echo_by_hand)},
    Registration{sockets("tls_echo64k", large, 200, tls_echo_by_flow, tls_echo_by_hand)},
    Registration{sockets("tls_upload64", 64, 20'000, tls_upload_by_flow, tls_upload_by_hand)},
    Registration{sockets("tls_upload64k", large, 1'000, tls_upload_by_flow, tls_upload_by_hand)},
    Registration{sockets("tls_connect", 64, 50, tls_connect_by_flow, tls_connect_by_hand)},
    Registration{sockets("unix_echo64", 64, 1'000, unix_echo_by_flow, unix_echo_by_hand)},
    Registration{sockets("udp_echo64", 64, 1'000, udp_echo_by_flow, udp_echo_by_hand)},
    Registration{sockets("udp_echo8k", 8'192, 1'000, udp_echo_by_flow, udp_echo_by_hand)},
    // A burst fits into the largest buffer that Linux grants by default.
    Registration{sockets("udp_in64", 64, 400, udp_in_by_flow, udp_in_by_hand)},
    Registration{sockets("udp_in1400", 1'400, 160, udp_in_by_flow, udp_in_by_hand)},
    Registration{sockets("udp_out64", 64, 20'000, udp_out_by_flow, udp_out_by_hand)},
    Registration{sockets("udp_out1400", 1'400, 20'000, udp_out_by_flow, udp_out_by_hand)}};

}  // namespace
}  // namespace bench
