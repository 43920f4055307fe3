// Peers in other processes that die or freeze, and networks that fail.
#include <penstock/source/restart.hpp>

#include <csignal>
#include <filesystem>

#include "nodes.hpp"
#include "proxy.hpp"

namespace penstock::remote::faults_test {
namespace {

class RemoteFaults : public RemoteTest {
 protected:
  PeerProcess peer;
  Node hasty{rt, {.deadlines = {.connect = 10s, .silence = short_deadline}}};
};

TEST_F(RemoteFaults, AKilledPeerFailsItsStreams) {
  const auto done = under_way(client.source<int>(peer.address(), "endless"));
  const auto sum =
      (client.source<int>(peer.address(), "idle") | client.sink<int, int>(peer.address(), "sum")).run(rt);
  EXPECT_TRUE(comes_true([&] { return running(peer.address()) == 2; }));
  peer.kill();
  EXPECT_EQ(failure<PeerLost>(done), "lost " + peer.address() + ": the connection was closed");
  EXPECT_THAT(failure<PeerLost>(sum), HasSubstr(peer.address()));
  EXPECT_THAT(failure<PeerLost>(client.list(peer.address())), HasSubstr("cannot connect"));
}

TEST_F(RemoteFaults, WhatCameBeforeALossIsReadBeforeIt) {
  std::optional<Node> server{std::in_place, rt, NodeOptions{.port = 0}};
  SourceProbe<int> in;
  server->offer("probe", in.source() | flow::filter([](int x) { return x < 4; }));
  const std::string address = server->address();
  auto out = testkit::probe(rt, client.source<int>(address, "probe"));
  for (int x = 0; x < 5; ++x) in.send(x);  // once the last is taken, the others have been sent
  out.request(1).expect(0);
  EXPECT_TRUE(comes_true([&] { return in.taken() == 5 && !client.list(address).error(); }));
  server.reset();
  EXPECT_THAT(failure<PeerLost>(client.list(address)), HasSubstr(address));
  out.request(9).expect_all({1, 2, 3}).expect_failure<PeerLost>();
}

TEST_F(RemoteFaults, ALossBehindUnreadResultsIsTheCauseThatUpstreamGets) {
  std::optional<Node> server{std::in_place, rt, NodeOptions{.port = 0}};
  std::atomic<int> newest = 0;
  server->offer("noted", Flow<int, int>{flow::filter([&](int x) { return (newest = x) < 4; })});
  const std::string address = server->address();
  SourceProbe<int> in;
  auto out = testkit::probe(rt, in.source() | client.flow<int, int>(address, "noted"));
  for (int x = 0; x < 5; ++x) in.send(x);
  out.request(1).expect(0);
  EXPECT_TRUE(comes_true([&] { return newest == 4 && !client.list(address).error(); }));
  server.reset();
  EXPECT_THAT(failure<PeerLost>(client.list(address)), HasSubstr(address));
  out.request(1).expect(1);
  out.request(9).expect_all({2, 3}).expect_failure<PeerLost>();
  EXPECT_TRUE(comes_true([&] { return in.cancelled(); }));
  EXPECT_TRUE(holds<PeerLost>(in.cause()));
}

TEST_F(RemoteFaults, ANodeKeepsNoConnectionToAPeerThatHasGone) {
  const auto descriptors = [] {
    return std::ranges::distance(std::filesystem::directory_iterator{"/proc/self/fd"});
  };
  client.list(peer.address()).get();
  const auto before = descriptors();
  for (int round = 0; round < 3; ++round) client.list(PeerProcess{}.address()).get();
  EXPECT_TRUE(comes_true([&] { return descriptors() <= before; }));
}

TEST_F(RemoteFaults, AFrozenPeerIsLostByTheDefaultDeadlineAndFreesItsSideWhenItThaws) {
  const auto done = under_way(client.source<int>(peer.address(), "endless"));
  peer.signal(SIGSTOP);
  EXPECT_EQ(failure<PeerLost>(done), "lost " + peer.address() + ": silent for 4000 ms");
  peer.signal(SIGCONT);
  EXPECT_TRUE(comes_true([&] { return running(peer.address()) == 0; }));
}

TEST_F(RemoteFaults, AHandshakeHasADeadline) {
  peer.signal(SIGSTOP);
  const Node impatient{rt, {.deadlines = {.connect = 200ms}}};
  EXPECT_THAT(failure<PeerLost>(impatient.list(peer.address())), HasSubstr("within 200 ms"));
}

TEST_F(RemoteFaults, RestartReconnectsToASuccessor) {
  const Promise<void> before;
  const Promise<void> after;
  std::atomic<bool> replaced = false;
  const RestartOptions options{
      .min_backoff = 5ms, .max_backoff = 20ms, .on_restart = [&](auto&) { replaced = true; }};
  const Source<int> lasting =
      source::restart_on_failure(client.source<int>(peer.address(), "endless"), options);
  const auto done =
      under_way(lasting | flow::map([&](int x) { return (replaced ? after : before).set(), x; }));
  peer.kill();
  const PeerProcess successor{peer.port()};
  EXPECT_TRUE(after.future().wait_for(20s));
  done.cancel();
  done.wait();
}

TEST_F(RemoteFaults, ACutStreamNeverLooksComplete) {
  int cut_short = 0;
  for (std::size_t bytes = 0; bytes < 700; bytes += 13) {
    const Proxy proxy{peer.port(), {.cut_after = bytes}};
    const auto done = start(rt, client.source<int>(proxy.address(), "count", 0, 100));
    if (done.error()) {
      EXPECT_THAT(failure<PeerLost>(done), HasSubstr(proxy.address())) << bytes;
      ++cut_short;
    } else {
      EXPECT_EQ(done.get(), numbers(0, 100)) << bytes;
    }
  }
  EXPECT_GT(cut_short, 40);
}

TEST_F(RemoteFaults, ASlowNetworkChangesNothing) {
  const Proxy proxy{peer.port(), {.piece = 7, .delay = 200us}};
  EXPECT_EQ(collect(range(0, 300) | client.flow<int, int>(proxy.address(), "double")), numbers(0, 600, 2));
}

TEST_F(RemoteFaults, APartitionIsNoticedOnBothSides) {
  Node server{rt, {.port = 0, .deadlines = {.silence = short_deadline}}};
  offer_samples(server);
  Proxy proxy{port_of(server.address()), {}};
  const auto done = start(rt, hasty.source<int>(proxy.address(), "idle"));
  EXPECT_TRUE(comes_true([&] { return running(server.address()) == 1; }));
  proxy.stall();
  EXPECT_EQ(failure<PeerLost>(done), "lost " + proxy.address() + ": silent for 800 ms");
  EXPECT_TRUE(comes_true([&] { return running(server.address()) == 0; }));
  EXPECT_THAT(log.text(), HasSubstr("silent for 800 ms"));
}

TEST_F(RemoteFaults, ASlowConsumerIsNotADeadOne) {
  const auto dawdle = flow::map([](int x) {
    if (x == 1) std::this_thread::sleep_for(2 * short_deadline);
    return x;
  });
  EXPECT_EQ(collect(hasty.source<int>(peer.address(), "count", 0, 50'000) | dawdle), numbers(0, 50'000));
}

}  // namespace
}  // namespace penstock::remote::faults_test
