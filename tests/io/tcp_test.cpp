#include <penstock/flow/identity.hpp>
#include <penstock/io/descriptor.hpp>
#include <penstock/io/tcp.hpp>
#include <support/byte_streams.hpp>
#include <support/scratch.hpp>

#include <arpa/inet.h>

namespace penstock::tcp_test {
namespace {

const ByteFlow echo = flow::identity();

ByteFlow to(int port, const tcp::ConnectOptions& options = {}) {
  return tcp::connect("127.0.0.1", port, options);
}

class Tcp : public testing::Test {
 protected:
  ~Tcp() override { rt.shutdown(0s); }

  int serve(const ByteFlow& handler, const tcp::ServerOptions& options = {}) {
    const auto [bound, done] = tcp::serve(handler, options).run(rt);
    server = done;
    return bound.get().port;
  }

  /// A port, and its first client.
  std::pair<int, Future<tcp::Connection>> listen() {
    const auto [bound, client] = (tcp::bind() | sink::first()).run(rt);
    return {bound.get().port, client};
  }

  /// A client that the test drives by hand.
  struct Client {
    SourceProbe<Bytes> in;
    SinkProbe<Bytes> out;
    void echoes(const char* text) {
      in.send(Bytes{text});
      out.expect(Bytes{text});
    }
  };
  Client client(const ByteFlow& connection) {
    SourceProbe<Bytes> in;
    auto out = testkit::probe(rt, in.source() | connection);
    out.request(1000);
    return {in, out};
  }

  CapturedLog log;
  Runtime rt{{.threads = 2}};
  std::optional<Future<void>> server;
};

TEST_F(Tcp, EchoesMoreThanTheSocketsHold) {
  const std::string data = noise(1'000'000);
  const std::string back = joined(outcome(rt, repeat(cut(data, 300'000), 12) | to(serve(echo))));
  EXPECT_TRUE(back == joined(Texts(12, data)));
}

TEST_F(Tcp, AServerIsOnLoopbackAndTalksToAPlainSocket) {
  const auto [bound, done] = tcp::serve(echo).run(rt);
  EXPECT_EQ(bound.get().host, "127.0.0.1");
  const detail::Descriptor plain{::socket(AF_INET, SOCK_STREAM, 0)};
  sockaddr_in address{AF_INET, htons(bound.get().port), {htonl(INADDR_LOOPBACK)}, {}};
  ASSERT_EQ(::connect(plain.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  ASSERT_EQ(::send(plain.get(), "ping", 4, 0), 4);
  ::shutdown(plain.get(), SHUT_WR);
  std::string back(10, '\0');
  back.resize(::recv(plain.get(), back.data(), back.size(), MSG_WAITALL));
  EXPECT_EQ(back, "ping");
}

TEST_F(Tcp, AReplyMayFollowTheClientsHalfClose) {
  const int port = serve(flow::fold(
      Bytes{}, [](const Bytes& all, const Bytes& more) { return Bytes{std::string{all}.append(more)}; }));
  EXPECT_EQ(joined(outcome(rt, chunks({"a", "b"}) | ByteFlow{tcp::connect("localhost", port)})), "ab");
}

TEST_F(Tcp, AClientMaySendAfterTheServersHalfClose) {
  const auto [port, accepted] = listen();
  Client late = client(to(port));
  const tcp::Connection connection = accepted.get();
  EXPECT_EQ(connection.peer().host, "127.0.0.1");
  EXPECT_EQ((chunks({"bye"}) | connection.sink()).run(rt).get(), 3);
  late.out.expect(Bytes{"bye"});
  late.in.send(Bytes{"still here"}).complete();
  EXPECT_EQ(joined(outcome(rt, connection.source())), "still here");
  late.out.expect_complete();
  EXPECT_TRUE(joined(outcome(rt, connection.source()))
                  .ends_with("can be read by one stream and written by one, once"));
}

TEST_F(Tcp, WithoutHalfCloseThePeerAloneEndsTheFlow) {
  Client listener = client(to(serve(echo), {.half_close = false}));
  listener.in.send(Bytes{"a"}).complete();
  listener.out.expect(Bytes{"a"}).expect_nothing();
  EXPECT_EQ(outcome(rt, source::never<Bytes>() | to(serve(flow::take(0)), {.half_close = false})), Texts{});
  EXPECT_TRUE(rt.shutdown(30s));
}

TEST_F(Tcp, BackpressureReachesTheSenderAndAnIdleTimeoutEndsIt) {
  const auto [port, unread] = listen();
  std::size_t sent = 0;
  const Source<Bytes> endless = repeat(chunks({std::string(65'536, 'x')})) | flow::map([&](Bytes chunk) {
                                  sent += chunk.size();
                                  return chunk;
                                });
  EXPECT_EQ(outcome(rt, endless | to(port, {.idle_timeout = 200ms})),
            Texts{"fails: nothing passed to or from 127.0.0.1:" + std::to_string(port) +
                  " for 200 ms: Connection timed out"});
  EXPECT_LT(sent, 64'000'000);
}

TEST(TcpOnVirtualTime, TrafficPutsOffTheIdleTimeout) {
  const CapturedLog log;
  testkit::VirtualRuntime rt;
  const auto [bound, done] = tcp::serve(echo, {.idle_timeout = 1s}).run(rt);
  SourceProbe<Bytes> in;
  auto out = testkit::probe(rt, in.source() | to(bound.get().port));
  for (int i = 0; i < 3; ++i) {
    in.send(Bytes{"x"});
    out.request(2).expect(Bytes{"x"});
    rt.clock().advance(999ms);
  }
  rt.clock().advance(1ms);
  out.expect_failure<IoError>("Connection reset by peer");
}

TEST_F(Tcp, AReplyIsNotLostToInputThatWasNeverRead) {
  const std::string reply = noise(2'000'000);
  const int port = serve(flow::take(1) | flow::map([&](const Bytes& /*first*/) { return Bytes{reply}; }));
  const Texts back = outcome(rt, chunks({std::string(100'000, 'x')}) | to(port, {.half_close = false}));
  EXPECT_TRUE(joined(back).starts_with(reply));
}

TEST_F(Tcp, AFailedHandlerResetsItsOwnConnectionAndIsLogged) {
  const int port = serve(flow::map([](Bytes bytes) { return bytes == "bad" ? throw Boom{} : bytes; }));
  Client good = client(to(port));
  good.echoes("before");
  Client bad = client(to(port));
  bad.in.send(Bytes{"bad"});
  bad.out.expect_failure<IoError>("cannot read from 127.0.0.1:" + std::to_string(port) +
                                  ": Connection reset by peer");
  good.echoes("after");
  eventually([&] { return log.text().ends_with("failed: boom\n"); });
}

TEST_F(Tcp, AFailedClientDoesNotPassForComplete) {
  const auto [port, accepted] = listen();
  Client failing = client(to(port));
  auto received = testkit::probe(rt, Source<Bytes>{accepted.get().source()});
  failing.in.send(Bytes{"half"});
  received.request(2).expect(Bytes{"half"});
  failing.in.fail(Boom{});
  failing.out.expect_failure<Boom>();
  received.expect_failure<IoError>("Connection reset by peer");
}

TEST_F(Tcp, ClientsBeyondTheLimitWait) {
  const int port = serve(echo, {.max_connections = 1});
  Client first = client(to(port));
  first.echoes("1");
  Client second = client(to(port));
  second.in.send(Bytes{"2"});
  first.echoes("1");
  second.out.expect_nothing();
  first.in.complete();
  second.out.expect(Bytes{"2"});
}

TEST_F(Tcp, CancellingAServerEndsItsConnectionsAndFreesItsPort) {
  const int port = serve(echo);
  EXPECT_EQ(describe(tcp::bind({.port = port}).to(sink::ignore()).run(rt).error()),
            "cannot listen on 127.0.0.1:" + std::to_string(port) + ": Address already in use");
  Client open = client(to(port));
  open.echoes("x");
  server->cancel();
  EXPECT_TRUE(holds<Cancelled>(server->error()));
  open.out.expect_failure<IoError>();
  EXPECT_EQ(serve(echo, {.port = port}), port);
}

TEST_F(Tcp, ARefusedConnectionNamesTheAddress) {
  const detail::Descriptor deaf{::socket(AF_INET, SOCK_STREAM, 0)};  // has the port, and does not listen
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  ASSERT_EQ(::bind(deaf.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ::getsockname(deaf.get(), reinterpret_cast<sockaddr*>(&address), &size);
  const int port = ntohs(address.sin_port);
  const std::string failure = "fails: cannot connect to 127.0.0.1:" + std::to_string(port);
  EXPECT_EQ(outcome(rt, chunks({"x"}) | to(port)), Texts{failure + ": Connection refused"});

  ::listen(deaf.get(), 0);  // a backlog of one, after which it ignores clients
  const std::vector fillers{client(to(port)), client(to(port))};
  for (Client filler : fillers) filler.in.send(Bytes{"x"});
  eventually([&] {
    const tcp::ConnectOptions brief{.connect_timeout = 20ms, .idle_timeout = 20ms};
    return outcome(rt, chunks({}) | to(port, brief)) == Texts{failure + ": Connection timed out"};
  });
}

TEST_F(Tcp, ShutdownEndsAServerWithIdleClients) {
  Client idle = client(to(serve(echo)));
  idle.echoes("x");
  EXPECT_TRUE(rt.shutdown(30s));
  EXPECT_FALSE(server->error());
}

TEST_F(Tcp, ManyConnectionsLeaveNoDescriptorBehind) {
  const int port = serve(echo);
  Client stays = client(to(port));
  stays.echoes("x");
  const auto before = open_descriptors() + 3;  // the I/O thread's own, should it start late
  std::vector<Future<std::vector<Bytes>>> replies;
  for (int i = 0; i < 100; ++i)
    replies.push_back((chunks({std::to_string(i)}) | to(port) | sink::to_vector()).run(rt));
  for (int i = 0; i < 100; ++i) EXPECT_EQ(replies[i].get(), std::vector{Bytes{std::to_string(i)}});
  eventually([&] { return open_descriptors() <= before; });
  EXPECT_EQ(log.text(), "");
}

TEST_F(Tcp, RefusesBadOptions) {
  EXPECT_THROW(tcp::connect("127.0.0.1", 70'000), std::invalid_argument);
  EXPECT_THROW(to(1, {.idle_timeout = 0s}), std::invalid_argument);
  EXPECT_THROW(tcp::bind({.host = "not an address"}), std::invalid_argument);
  EXPECT_THROW(tcp::serve(echo, {.max_connections = 0}), std::invalid_argument);
}

}  // namespace
}  // namespace penstock::tcp_test
