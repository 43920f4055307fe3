#include <penstock/io/detail/address.hpp>
#include <support/allocations.hpp>
#include <support/scratch.hpp>

#include <sys/resource.h>

#include "socket_fixture.hpp"

namespace penstock::tcp_test {
namespace {

using namespace socket_fixture;
using Tcp = OnRealTime;

TEST_F(Tcp, AHandlerMayEmitStrings) {
  const auto shout = flow::map([](std::string_view word) { return std::string{word} + '!'; });
  const auto [bound, done] = tcp::serve(shout).run(rt);
  EXPECT_EQ(joined(outcome(rt, cut("a", 1) | to(bound.get().port))), "a!");
}

TEST_F(Tcp, EchoesMoreThanTheSocketsHold) {
  const std::string data = noise(1'000'000);
  const Texts back = outcome(rt, repeat(cut(data, 300'000), 12) | to(serve(echo)));
  EXPECT_TRUE(joined(back) == joined(Texts(12, data)));
  for (const std::string& chunk : back) ASSERT_LE(chunk.size(), 65'536);
}

TEST_F(Tcp, AServerIsOnLoopbackAndTalksToAPlainSocket) {
  const auto [bound, done] = tcp::serve(echo).run(rt);
  EXPECT_EQ(bound.get().host, "127.0.0.1");
  const PlainSocket plain;
  plain.connect(bound.get().port);
  plain.send("ping");
  ::shutdown(plain.get(), SHUT_WR);
  EXPECT_EQ(plain.receive(10), "ping");
}

TEST_F(Tcp, BothEndsSpeakIpv6AndLocalhostTriesItToo) {
  const auto [bound, clients] = (tcp::bind({.host = "::1"}) | sink::first()).run(rt);
  if (bound.error()) GTEST_SKIP() << describe(clients.error());
  EXPECT_EQ(bound.get().text(), "[::1]:" + std::to_string(bound.get().port));
  const Client caller = client(tcp::connect("::1", bound.get().port));
  EXPECT_EQ(clients.get().peer().host, "::1");

  const PlainSocket deaf;  // so that nobody else has the port on 127.0.0.1
  const int port = serve(echo, {.host = "::1", .port = deaf.bind()});
  for (const char* host : {"::1", "localhost"}) {
    EXPECT_EQ(outcome(rt, chunks({"six"}) | ByteFlow{tcp::connect(host, port)}), Texts{"six"}) << host;
  }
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
  EXPECT_EQ(outcome(rt, endless | to(port, {.idle_timeout = 50ms})),
            Texts{"fails: nothing passed to or from 127.0.0.1:" + std::to_string(port) +
                  " for 50 ms: Connection timed out"});
  EXPECT_LT(sent, 64'000'000);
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
  EXPECT_TRUE(eventually([&] { return log.text().ends_with("failed: boom\n"); }));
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

TEST_F(Tcp, AResetThatTheWriterMeetsFirstReachesTheReaderAfterWhatCameBeforeIt) {
  const auto [port, accepted] = listen();
  {
    const PlainSocket peer;
    peer.connect(port);
    accepted.wait();
    peer.send("half");
    peer.reset_on_close();
  }
  const tcp::Connection connection = accepted.get();
  const std::string cause = connection.peer().text() + ": Connection reset by peer";
  EXPECT_EQ(describe((repeat(chunks({"x"})) | connection.sink()).run(rt).error()),
            "cannot write to " + cause);
  EXPECT_EQ(outcome(rt, connection.source()), (Texts{"half", "fails: cannot read from " + cause}));
}

/// A source that shutdown cuts short, as it does a file that is half read.
struct HalfRead : Stage<void, Bytes> {
  Promise<void> sent;
  Waker waiting{};

  Ack ready(auto& next) {
    if (waiting || !next.wants()) return Ack::pause;
    waiting = next.context().waker();
    sent.set();
    return next.push(Bytes{"half"});
  }
};

TEST_F(Tcp, WhatShutdownCutsShortArrivesButDoesNotPassForComplete) {
  for (const bool half_close : {true, false}) {
    const auto [port, accepted] = listen();
    Runtime stopping{{.threads = 1}};
    const Promise<void> sent;
    const Source<Bytes> upload = source::make<HalfRead>({"half_read"}, sent);
    const auto done = (upload | to(port, {.half_close = half_close}) | sink::ignore()).run(stopping);
    sent.future().wait();
    EXPECT_TRUE(stopping.shutdown(30s));
    EXPECT_THROW(done.get(), Aborted);
    EXPECT_THAT(outcome(rt, accepted.get().source()),
                testing::ElementsAre("half", testing::EndsWith("reset by peer")));
  }
}

TEST_F(Tcp, AServerThatIsOutOfDescriptorsSaysSoOnceAndCarriesOn) {
  if (!counts_allocations) GTEST_SKIP() << "a sanitizer needs descriptors of its own";
  const int port = serve(echo);
  Client early = client(to(port));
  early.echoes("x");
  early.out.expect_nothing();  // by now the I/O thread has all it needs
  const PlainSocket late;
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit none{3, usual.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &none), 0);
  late.connect(port);
  EXPECT_TRUE(eventually([&] { return !log.text().empty(); }));
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &usual), 0);
  late.send("ping");
  EXPECT_EQ(late.receive(4), "ping");
  EXPECT_EQ(log.text(),
            "will keep trying to accept on 127.0.0.1:" + std::to_string(port) + ": Too many open files\n");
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
  const PlainSocket deaf;  // has the port, and does not listen
  const int port = deaf.bind();
  const std::string failure = "fails: cannot connect to 127.0.0.1:" + std::to_string(port);
  EXPECT_EQ(outcome(rt, chunks({"x"}) | to(port)), Texts{failure + ": Connection refused"});

  ::listen(deaf.get(), 0);  // a backlog of one, after which it ignores clients
  const std::vector fillers{client(to(port)), client(to(port))};
  for (Client filler : fillers) filler.in.send(Bytes{"x"});
  EXPECT_TRUE(eventually([&] {
    const tcp::ConnectOptions brief{.connect_timeout = 20ms, .idle_timeout = 20ms};
    return outcome(rt, chunks({}) | to(port, brief)) == Texts{failure + ": Connection timed out"};
  }));
}

// The system cannot be made to give a client the port that it dials, so this socket takes it.
TEST_F(Tcp, ASocketThatHasReachedItselfIsToldFromAClient) {
  const PlainSocket lonely;
  lonely.connect(lonely.bind());
  EXPECT_TRUE(detail::is_own_peer(lonely.get()));
  const PlainSocket ordinary;
  ordinary.connect(serve(echo));
  EXPECT_FALSE(detail::is_own_peer(ordinary.get()));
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
  EXPECT_TRUE(eventually([&] { return open_descriptors() <= before; }));
  EXPECT_EQ(log.text(), "");
}

TEST_F(Tcp, RefusesBadOptions) {
  for (const int port : {1, 65'535}) EXPECT_NO_THROW(to(port));
  for (const int port : {0, 65'536}) EXPECT_THROW(to(port), std::invalid_argument);
  for (const int port : {0, 65'535}) EXPECT_NO_THROW(tcp::bind({.port = port}));
  for (const int port : {-1, 65'536}) EXPECT_THROW(tcp::bind({.port = port}), std::invalid_argument);
  EXPECT_THROW(to(1, {.connect_timeout = 0s}), std::invalid_argument);
  EXPECT_THROW(to(1, {.idle_timeout = 0s}), std::invalid_argument);
  for (const Duration limit : {2s, 43'200s}) EXPECT_NO_THROW(to(1, {.peer_timeout = limit}));
  for (const Duration limit : {1s, 43'201s})
    EXPECT_THROW(tcp::bind({.peer_timeout = limit}), std::invalid_argument);
  EXPECT_THROW(tcp::bind({.host = "not an address"}), std::invalid_argument);
  EXPECT_THROW(tcp::serve(echo, {.max_connections = 0}), std::invalid_argument);
}

}  // namespace
}  // namespace penstock::tcp_test
