// Two remote stages in a row, on the nodes `first` and `second`.
#include <penstock/flow/recover.hpp>

#include "certificates.hpp"
#include "nodes.hpp"
#include "proxy.hpp"

namespace penstock::remote::links_test {
namespace {

constexpr int many = 40'000;
constexpr std::size_t few_bytes = 10'000;  // a sixteenth of what `many` elements take

class RemoteLinks : public RemoteTest {
 protected:
  RemoteLinks() {
    offer_samples(first);
    offer_samples(second);
  }

  Flow<int, int> on(Node& node, const Flow<int, int>& flow) {
    const std::string name = std::to_string(++offers);
    node.offer(name, flow);
    return client.flow<int, int>(node.address(), name);
  }
  /// A proxy that the client has connected through, so that the next to call it is the second node.
  std::unique_ptr<Proxy> way_to(const Node& node, const Node& caller) {
    auto proxy = std::make_unique<Proxy>(port_of(node.address()), Proxy::Faults{});
    caller.list(proxy->address()).get();
    return proxy;
  }
  static Runnable<Future<int>> sum_of(int count, const Node& caller, const std::string& from,
                                      const std::string& to) {
    return caller.source<int>(from, "count", 0, count) | caller.sink<int, int>(to, "sum");
  }
  static int sum_below(int count) { return count / 2 * (count - 1); }

  Runtime other{{.threads = 2}};
  Node first{other, {.port = 0}};
  Node second{other, {.port = 0}};
  int offers = 0;
};

/// Takes one element, and no more.
struct Stall : Stage<int, int> {
  Waker outside{};  // so that the stall is no deadlock
  Ack demand = Ack::more;

  void start(Context& context) { outside = context.waker(); }
  Ack ready(auto& /*next*/) const { return demand; }
  Ack push(int /*element*/, auto& /*next*/) { return demand = Ack::pause; }
};

TEST_F(RemoteLinks, PlacedStagesSendStraightToEachOther) {
  const auto graph = [](Node& node) -> Runnable<Future<int>> {
    const Flow<int, int> halve = flow::map([](int x) { return x / 2; });
    const Flow<int, int> erased_again = node.place("b", halve) | node.place("c", halve).named("c");
    return node.place("a", Source<int>{range(0, many) | flow::map([](int x) { return 4 * x; })}) |
           erased_again | node.place("d", Sink<int, Future<int>>{sink::fold(0, std::plus{})});
  };
  Node third{other, {.port = 0}};
  for (Node* helper : {&first, &second, &third}) graph(*helper);
  const Proxy to_third{port_of(third.address()), {}};
  Node director{rt,
                {.placement = Placement{}
                                  .add("a=" + first.address())
                                  .add("b=" + second.address())
                                  .add("c=" + second.address())
                                  .add("d=" + to_third.address())}};
  EXPECT_EQ(graph(director).run(rt).get(), sum_below(many));
  EXPECT_LT(to_third.carried(), few_bytes);
  EXPECT_EQ(log.text(), "");
}

TEST_F(RemoteLinks, ALocalStageBetweenThemSeesEveryElement) {
  int seen = 0;
  EXPECT_EQ(collect(client.source<int>(first.address(), "count", 0, 100) |
                    flow::map([&](int x) { return ++seen, x; }) |
                    client.flow<int, int>(second.address(), "double")),
            numbers(0, 200, 2));
  EXPECT_EQ(seen, 100);
}

TEST_F(RemoteLinks, EndingsAreWhatTheyAreWithoutALink) {
  for (Node* later : {&second, &first}) {
    const Flow<int, int> same = flow::map([](int x) { return x; });
    const Flow<int, int> both = on(first, same) | on(*later, same);
    EXPECT_EQ(collect(range(0, many) | both), numbers(0, many));
    EXPECT_EQ(collect(range(0, 0) | both), Ints{});
    EXPECT_EQ(failure<Boom>(start(rt, range(0, 9) | throw_on(2) | both)), "boom");

    const Source<int> failing = range(0, many) | on(first, throw_on(30'000));
    EXPECT_EQ(failure<RemoteError>(start(rt, failing | on(*later, same))),
              "failed on " + first.address() + ": boom");
    EXPECT_EQ(collect(failing | on(*later, flow::recover([](const std::exception&) { return 30'000; }))),
              numbers(0, 30'001));
    EXPECT_EQ(failure<RemoteError>(start(rt, range(0, many) | on(first, same) | on(*later, throw_on(5)))),
              "failed on " + later->address() + ": boom");

    const Flow<int, int> missing = client.flow<int, int>(first.address(), "nope");
    EXPECT_THAT(failure<Refused>(start(rt, range(0, 9) | missing | on(*later, same))), HasSubstr("nope"));
    EXPECT_THAT(failure<Refused>(start(rt, range(0, 9) | on(*later, same) | missing)), HasSubstr("nope"));
  }
  other.wait();
  EXPECT_EQ(log.text(), "");
}

TEST_F(RemoteLinks, CancellingFreesBothNodes) {
  const Source<int> endless = client.source<int>(first.address(), "endless");
  EXPECT_EQ(collect(endless | on(second, flow::take(3))), (Ints{0, 0, 0}));
  under_way(endless | client.flow<int, int>(second.address(), "double")).cancel();
  const auto idle = start(rt, client.source<int>(first.address(), "idle") | on(second, flow::take(1)));
  EXPECT_TRUE(comes_true([&] { return running(first.address()) == 1; }));
  idle.cancel();
  EXPECT_TRUE(comes_true([&] { return running(first.address()) == 0; }));
  other.wait();
}

TEST_F(RemoteLinks, AShutdownOfAnyNodeDoesNotLookComplete) {
  for (const int victim : {0, 1, 2}) {
    std::array<Runtime, 3> runtimes;
    Node from{runtimes[0], {.port = 0}};
    Node to{runtimes[1], {.port = 0}};
    const Node director{runtimes[2]};
    const Promise<void> flowing;
    offer_samples(from);
    to.offer("drain", Sink<int, Future<void>>{sink::for_each([flowing](int) { flowing.set(); })});
    const auto done =
        (director.source<int>(from.address(), "endless") | director.sink<int>(to.address(), "drain"))
            .run(runtimes[2]);
    flowing.future().get();
    runtimes.at(victim).shutdown(20s);
    EXPECT_THAT(failure<Error>(done), HasSubstr("shut")) << victim;
  }
}

TEST_F(RemoteLinks, AStalledStageHoldsTheOneBeforeItToAWindow) {
  std::atomic<int> produced = 0;
  first.offer("watched", Source<int>{range(0, 1 << 30) | flow::map([&](int x) { return ++produced, x; })});
  Node narrow{other, {.port = 0, .limits = {.window_elements = 100}}};
  const auto stalled =
      start(rt, client.source<int>(first.address(), "watched") | on(narrow, flow::stage(Stall{})));
  EXPECT_TRUE(comes_true([&] { return produced >= 100; }));
  EXPECT_EQ(collect(client.source<int>(first.address(), "count", 0, 2) | on(narrow, flow::take(9))),
            (Ints{0, 1}));
  EXPECT_EQ(produced, 100);
  stalled.cancel();
  other.wait();
}

TEST_F(RemoteLinks, AKilledNodeIsLostWhicheverEndItIs) {
  for (const bool kills_first : {true, false}) {
    PeerProcess peer;
    const auto done =
        under_way(client.source<int>(kills_first ? peer.address() : first.address(), "endless") |
                  client.flow<int, int>(kills_first ? second.address() : peer.address(), "double"));
    peer.kill();
    EXPECT_THAT(failure<PeerLost>(done), HasSubstr("lost " + peer.address()));
    other.wait();
  }
}

TEST_F(RemoteLinks, ALinkThatIsCutAnywhereGivesAllOrFails) {
  int broken = 0;
  int whole = 0;
  for (std::size_t bytes = 0; bytes < 900; bytes += 29) {
    const Node director{rt};
    const auto way = way_to(first, director);
    const Proxy link{*way, port_of(first.address()), {.cut_after = bytes}};
    const auto sum = sum_of(100, director, way->address(), second.address()).run(rt);
    if (sum.error()) {
      EXPECT_THAT(failure<PeerLost>(sum), HasSubstr("its direct link to the next stage broke")) << bytes;
      ++broken;
    } else {
      EXPECT_EQ(sum.get(), sum_below(100)) << bytes;
      ++whole;
    }
  }
  EXPECT_GT(broken, 5);
  EXPECT_GT(whole, 5);
}

TEST_F(RemoteLinks, ElementsPassThroughTheClientIfTheNodesCannotReachEachOther) {
  const auto way = way_to(first, client);  // which answers no other caller
  Node impatient{other, {.port = 0, .deadlines = {.connect = short_deadline}}};
  offer_samples(impatient);
  const auto stream = sum_of(many, client, way->address(), impatient.address());
  EXPECT_EQ(stream.run(rt).get(), sum_below(many));
  EXPECT_THAT(log.text(), HasSubstr("elements from " + way->address() + " pass through this node, as " +
                                    impatient.address() + " could not call it for them: lost " +
                                    way->address() + ": no handshake within 800 ms"));

  // The next run does not wait for that deadline again, so this is all that has called.
  way->listener().accept().wait_until_closed();
  EXPECT_EQ(stream.run(rt).get(), sum_below(many));
  EXPECT_FALSE(way->listener().readable());
}

TEST_F(RemoteLinks, AnAddressThatIsAnotherNodeFromThereGivesNothing) {
  Node stranger{other, {.port = 0}};
  offer_samples(stranger);
  const auto way = way_to(first, client);
  const Proxy astray{*way, port_of(stranger.address()), {}};
  EXPECT_EQ(sum_of(100, client, way->address(), second.address()).run(rt).get(), sum_below(100));
  EXPECT_THAT(log.text(), HasSubstr("does not know the ticket"));
}

TEST_F(RemoteLinks, ANodeMakesNoMoreCallsForLinksThanItsLimit) {
  Node frugal{other, {.port = 0, .limits = {.connections = 1}}};
  offer_samples(frugal);
  EXPECT_EQ(sum_of(100, client, first.address(), frugal.address()).run(rt).get(), sum_below(100));
  EXPECT_EQ(log.text(), "");
  EXPECT_EQ(sum_of(100, client, second.address(), frugal.address()).run(rt).get(), sum_below(100));
  EXPECT_THAT(log.text(), HasSubstr("at its limit of 1 connections"));
}

TEST_F(RemoteLinks, TheFirstNodeMustAdmitTheSecond) {
  const Certificates ours;
  ours.issue("second", "DNS:second.test,IP:127.0.0.1");
  Tls admitting = ours.tls("server");
  Node from{other, {.port = 0, .tls = admitting}};
  Node to{other, {.port = 0, .tls = ours.tls("second")}};
  offer_samples(from);
  offer_samples(to);
  const auto bytes_through_client = [&](const Node& source) {
    const Proxy proxy{port_of(to.address()), {}};
    const Node director{rt, {.tls = ours.tls("client")}};
    const std::string address = &source == &to ? proxy.address() : source.address();
    EXPECT_EQ(sum_of(many, director, address, proxy.address()).run(rt).get(), sum_below(many));
    return proxy.carried();
  };
  EXPECT_LT(bytes_through_client(to), few_bytes);  // a node need not admit itself
  EXPECT_GT(bytes_through_client(from), many * sizeof(int));
  EXPECT_THAT(log.text(), AllOf(HasSubstr("hostname mismatch"), HasSubstr("pass through this node")));

  admitting.clients.emplace_back("second.test");
  from.reload(admitting);
  EXPECT_LT(bytes_through_client(from), few_bytes);
}

}  // namespace
}  // namespace penstock::remote::links_test
