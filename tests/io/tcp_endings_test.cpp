// How connections end when the peer is slow, early, cut short or gone.
#include <penstock/flow/do_finally.hpp>
#include <penstock/flow/recover.hpp>
#include <penstock/flow/throttle.hpp>
#include <penstock/flow/watch_termination.hpp>
#include <penstock/format/framing.hpp>
#include <penstock/graph/join.hpp>

#include <netinet/tcp.h>

#include <csignal>
#include <latch>

#include "socket_fixture.hpp"

namespace penstock::tcp_endings_test {
namespace {

using namespace socket_fixture;
using TcpEndings = OnRealTime;

const Source<Bytes> endless = repeat(chunks({std::string(65'536, 'x')}));

ByteFlow answering_with(const Source<Bytes>& reply) {
  return flow::flat_map_concat(
      [reply](const Bytes& chunk) { return chunk == "stall" ? reply : chunks({std::string{chunk}}); });
}

class TcpTimers : public OnVirtualTime {
 protected:
  /// Moves the clock a little at a time, so that the I/O thread has its turns.
  bool comes_within(Duration limit, const std::function<bool()>& condition) {
    const TimePoint deadline = rt.clock().now() + limit;
    return eventually([&] {
      if (rt.clock().now() < deadline) rt.clock().advance(limit / 100);
      return condition();
    });
  }

  /// Sends `text`, and waits until a handler has taken it.
  void hand_in(const PlainSocket& peer, const char* text) {
    const int before = taken;
    peer.send(text);
    ASSERT_TRUE(eventually([&] { return taken > before; }));
  }

  int taken = 0;
  const ByteFlow count_taken = flow::map([this](Bytes chunk) { return ++taken, chunk; });
};

TEST_F(TcpTimers, TrafficPutsOffTheIdleTimeoutWhichIsAtMostAnEighthLate) {
  const PlainSocket peer;
  peer.connect(serve(count_taken | flow::filter([](const Bytes&) { return false; }), {.idle_timeout = 8s}));
  for (int i = 0; i < 3; ++i) {
    hand_in(peer, "x");
    rt.clock().advance(7999ms);
  }
  EXPECT_EQ(log.text(), "");
  rt.clock().advance(1001ms);
  EXPECT_THAT(log.text(), EndsWith("for 8000 ms: Connection timed out\n"));
}

TEST_F(TcpTimers, APeerThatReadsSlowlyIsNotIdle) {
  const PlainSocket peer;
  const int room = 65'536;
  ::setsockopt(peer.get(), SOL_SOCKET, SO_RCVBUF, &room, sizeof room);
  peer.connect(serve(answering_with(endless), {.idle_timeout = 1s}));
  peer.send("stall");
  for (int i = 0; i < 5; ++i) {
    std::size_t left = 200'000;  // too little for the server's socket to be ready for a write
    ASSERT_TRUE(eventually([&] { return (left -= peer.receive_available(left).size()) == 0; }));
    rt.clock().advance(900ms);
  }
  EXPECT_EQ(log.text(), "");
  EXPECT_TRUE(comes_within(10s, [&] { return log.text().ends_with("Connection timed out\n"); }));
}

TEST_F(TcpTimers, APeerThatSendsToAStalledHandlerIsNotIdle) {
  const PlainSocket peer;
  peer.connect(serve(count_taken | stalling, {.idle_timeout = 1s}));
  hand_in(peer, "stall");
  const int on = 1;
  ::setsockopt(peer.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  for (int i = 0; i < 5; ++i) {
    peer.send("x");
    rt.clock().advance(900ms);
  }
  EXPECT_EQ(log.text(), "");
  EXPECT_TRUE(comes_within(10s, [&] { return log.text().ends_with("Connection timed out\n"); }));
}

TEST_F(TcpEndings, AReplyComesBeforeTheWritesErrorWhichUpstreamIsToldAtOnce) {
  const int port = serve(flow::take(1) | flow::map([](const Bytes&) { return Bytes{"too large"}; }));
  auto [uploaded, out] =
      (endless | flow::watch_termination() | to(port) | testkit::sink_probe<Bytes>()).run(rt);
  EXPECT_TRUE(holds<IoError>(uploaded.error()));
  out.expect_nothing().request(5).expect(Bytes{"too large"}).expect_failure<IoError>();
}

TEST_F(TcpEndings, WhatWasReceivedComesBeforeAnIdleTimeout) {
  const auto [port, accepted] = listen();
  SourceProbe<Bytes> in;
  auto [uploaded, out] = (in.source() | flow::watch_termination() | to(port, {.idle_timeout = 300ms}) |
                          testkit::sink_probe<Bytes>())
                             .run(rt);
  (chunks({"early"}) | accepted.get().sink()).run(rt).get();
  EXPECT_THAT(describe(uploaded.error()), HasSubstr("nothing passed"));
  out.request(5).expect(Bytes{"early"}).expect_failure<IoError>("nothing passed");
}

TEST_F(TcpTimers, AHandlerGetsAllThatWasSentThoughItsAnswersCannotBeWritten) {
  const ByteFlow slowly = framing::lines() | flow::throttle(1, 1ms) | count_taken;
  const auto send_and_close = [](int port) {
    const PlainSocket peer;
    peer.connect(port);
    peer.send(joined(Texts(80, std::string(999, 'x') + '\n')));
  };
  for (const ByteFlow& handler : {slowly, ByteFlow{slowly.async()}}) {
    send_and_close(serve(handler));
    EXPECT_TRUE(comes_within(3s, [&] { return taken == 80; }));
    taken = 0;
  }

  const auto [port, accepted] = listen();
  send_and_close(port);
  ASSERT_TRUE(eventually([client = accepted] { return client.ready(); }));
  graph::join(ByteFlow{accepted.get().flow()}, slowly).run(rt);
  EXPECT_TRUE(comes_within(3s, [&] { return taken == 80; }));
}

TEST_F(TcpTimers, AHandlerThatHasLongFinishedReadingFailsAtOnce) {
  {
    const PlainSocket peer;
    peer.connect(serve(count_taken | flow::take(1) | stalling));
    hand_in(peer, "stall");
    rt.clock().advance(5s);
    peer.reset_on_close();
  }
  EXPECT_TRUE(logs("Connection reset by peer"));
}

TEST_F(TcpEndings, ASinkFailsOnAResetWithoutAWriteAndLeavesItsSourceWhatCame) {
  const auto [port, accepted] = listen();
  std::optional<PlainSocket> peer{std::in_place};
  peer->connect(port);
  auto received = testkit::probe(rt, Source<Bytes>{accepted.get().source()});
  const auto sent = (source::never<Bytes>() | accepted.get().sink()).run(rt);
  peer->send("half");
  peer->reset_on_close();
  peer.reset();
  EXPECT_THAT(describe(sent.error()), EndsWith("Connection reset by peer"));
  received.request(2).expect(Bytes{"half"}).expect_failure<IoError>("Connection reset by peer");
}

TEST_F(TcpEndings, AnUploadThatDownstreamCutsShortIsReset) {
  for (const bool half_close : {true, false}) {
    const auto [port, accepted] = listen();
    Client uploader = client(to(port, {.half_close = half_close}));
    auto received = testkit::probe(rt, Source<Bytes>{accepted.get().source()});
    uploader.in.send(Bytes{"half"});
    received.request(2).expect(Bytes{"half"});
    uploader.out.cancel();
    received.expect_failure<IoError>("Connection reset by peer");
  }
}

TEST_F(TcpEndings, AnUploadThatThePeersEndCutsShortIsReset) {
  const auto [port, accepted] = listen();
  Client uploader = client(to(port, {.half_close = false}));
  (chunks({}) | accepted.get().sink()).run(rt).get();
  uploader.out.expect_complete();
  EXPECT_THAT(outcome(rt, accepted.get().source()), ElementsAre(EndsWith("Connection reset by peer")));
}

TEST_F(TcpEndings, AWholeUploadEndsCleanlyThoughDownstreamCancels) {
  const auto [port, accepted] = listen();
  Client uploader = client(to(port));
  auto received = testkit::probe(rt, Source<Bytes>{accepted.get().source()});
  uploader.in.send(Bytes{"all"}).complete();
  received.request(2).expect(Bytes{"all"}).expect_complete();
  uploader.out.cancel();
  EXPECT_EQ((chunks({}) | accepted.get().sink()).run(rt).get(), 0);
}

TEST(TcpDeathTest, AnUploadOfAProcessThatIsKilledIsReset) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const PlainSocket listener;
  ::setenv("PENSTOCK_TEST_PORT", std::to_string(listener.bind()).c_str(), 0);  // the child keeps its parent's
  ::listen(listener.get(), 1);
  const auto upload_and_die = [] {
    Runtime rt;
    const auto die =
        flow::map([](Bytes chunk) { return chunk == "die" && ::raise(SIGKILL) == 0 ? Bytes{} : chunk; });
    outcome(rt, chunks({"half", "die"}) | die | to(std::stoi(std::getenv("PENSTOCK_TEST_PORT"))));
  };
  EXPECT_EXIT(upload_and_die(), testing::KilledBySignal(SIGKILL), "");
  ::unsetenv("PENSTOCK_TEST_PORT");
  const PlainSocket upload = listener.accept();
  EXPECT_EQ(upload.receive(4), "half");
  char byte = 0;
  EXPECT_EQ(::recv(upload.get(), &byte, 1, 0), -1);
}

TEST_F(TcpTimers, APeerThatResetsFreesItsPlaceWhateverItsHandlerDoes) {
  const std::map<std::string, ByteFlow> handlers{
      {"stalls", stalling},
      {"floods", answering_with(endless)},
      {"ticks", answering_with(source::tick(100ms) | flow::map([](auto) { return Bytes{"tick"}; }))},
      {"reads no more", flow::take(1) | stalling},
      {"recovers", flow::recover_with([](auto&) { return Source<Bytes>{source::never<Bytes>()}; }) | echo}};
  for (const auto& [name, handler] : handlers) {
    for (const bool after_its_end : {false, true}) {
      const int port = serve(count_taken | handler, {.max_connections = 1});
      {
        const PlainSocket peer;
        peer.connect(port);
        hand_in(peer, "stall");
        if (after_its_end) ::shutdown(peer.get(), SHUT_WR);
        peer.reset_on_close();
      }
      const int before = taken;
      const PlainSocket next;
      next.connect(port);
      next.send("x");
      EXPECT_TRUE(comes_within(30s, [&] { return taken > before; })) << name << ' ' << after_its_end;
      server->cancel();
    }
  }
}

TEST_F(TcpTimers, TheHandlerOfAPeerThatHasResetEndsThoughNobodyWaits) {
  bool ended = false;
  {
    const PlainSocket peer;
    peer.connect(serve(count_taken | stalling | flow::do_finally([&] { ended = true; })));
    hand_in(peer, "stall");
    peer.reset_on_close();
  }
  EXPECT_TRUE(comes_within(1min, [&] { return ended; }));
  EXPECT_TRUE(logs("Connection reset by peer"));
}

TEST_F(TcpEndings, APeerThatResetsFreesItsPlaceThoughItsHandlerHoldsAThread) {
  std::latch entered{1};
  std::latch released{1};
  const ByteFlow blocking = flow::map([&](Bytes chunk) {
    if (chunk == "stall") entered.count_down(), released.wait();
    return chunk;
  });
  const int port = serve(blocking, {.max_connections = 1});
  {
    const PlainSocket peer;
    peer.connect(port);
    peer.send("stall");
    entered.wait();
    peer.reset_on_close();
  }
  EXPECT_EQ(outcome(rt, chunks({"next"}) | to(port)), Texts{"next"});
  EXPECT_TRUE(logs("has gone, so its handler is cancelled"));
  released.count_down();
  server->cancel();
  server->wait();
}

TEST_F(TcpEndings, APeerThatVanishesIsGivenUpAndOneThatBackpressuresIsNot) {
  struct Pair {
    PlainSocket peer;
    SourceProbe<Bytes> in;
    std::optional<Future<std::uint64_t>> sent;
  };
  Pair slow, quiet, written_to, full;
  for (Pair* pair : {&slow, &quiet, &written_to, &full}) {
    const auto [port, accepted] = listen({.peer_timeout = 2s});
    pair->peer.connect(port);
    const Source<Bytes> output = pair == &slow || pair == &full ? endless : pair->in.source();
    pair->sent = (output | accepted.get().sink()).run(rt);
  }
  testkit::let_settle();
  for (const Pair* pair : {&quiet, &written_to, &full}) {
    if (!pair->peer.vanish()) GTEST_SKIP() << "this user may not put a filter on a TCP socket";
  }
  written_to.in.send(Bytes{"anybody there?"});

  for (const Pair* pair : {&quiet, &written_to, &full}) {
    EXPECT_THAT(describe(pair->sent->error()), EndsWith("Connection timed out"));
  }
  EXPECT_FALSE(slow.sent->ready());
}

}  // namespace
}  // namespace penstock::tcp_endings_test
