// Two nodes in one process: what a stream does with a hop in it.
#include <penstock/flow/recover.hpp>
#include <penstock/guard/guard.hpp>

#include <atomic>
#include <latch>
#include <thread>

#include "nodes.hpp"

namespace penstock::remote::streams_test {
namespace {

class RemoteStreams : public RemoteTest {
 protected:
  RemoteStreams() { offer_samples(server); }

  Flow<int, int> far(const Flow<int, int>& flow) {
    const std::string name = std::to_string(++offers);
    server.offer(name, flow);
    return client.flow<int, int>(address, name);
  }

  Runtime other{{.threads = 2}};
  Node server{other, {.port = 0}};
  const std::string address = server.address();
  int offers = 0;
};

/// Calls `f` with each element, and passes it on.
Flow<int, int> tap(std::function<void(int)> f) {
  return flow::map([f = std::move(f)](int x) { return f(x), x; });
}

/// Takes one element and then no more, and gives a promise its cause when it ends.
struct Stall : Stage<int, int> {
  Promise<void> got{};
  Promise<std::string> ended{};
  bool full = false;
  Waker outside{};  // so that the stall is no deadlock

  void start(Context& context) { outside = context.waker(); }
  Ack ready(auto& /*next*/) { return full ? Ack::pause : Ack::more; }
  Ack push(int /*element*/, auto& /*next*/) { return full = true, got.set(), Ack::pause; }
  void end(const std::exception_ptr& cause) { ended.set(cause ? describe(cause) : "no cause"); }
};

TEST_F(RemoteStreams, RunsTheTourAsWritten) {
  using std::int64_t;
  server.offer("square", Flow<int64_t, int64_t>{flow::map([](int64_t x) { return x * x; })});
  auto square = client.flow<int64_t, int64_t>(server.address(), "square");
  EXPECT_THAT((source::iota<int64_t>(0, 4) | square | sink::to_vector()).run(rt).get(),
              testing::ElementsAre(0, 1, 4, 9));
}

TEST_F(RemoteStreams, EachRunHasItsOwnState) {
  const Source<int> sums = range(1, 4) | far(flow::scan(0, std::plus{}));
  const auto first = start(rt, sums);
  EXPECT_EQ(collect(sums), (Ints{0, 1, 3, 6}));
  EXPECT_EQ(first.get(), (Ints{0, 1, 3, 6}));
  EXPECT_EQ(collect(range(0, 0) | client.flow<int, int>(address, "double")), Ints{});
}

TEST_F(RemoteStreams, ListsOffersAndCallsItself) {
  server.offer("length", [](const std::string& text) { return ints({static_cast<int>(text.size())}); });
  EXPECT_EQ(collect(server.source<int>("localhost:" + std::to_string(port_of(address)), "length", "abc")),
            Ints{3});
  EXPECT_THAT(client.list(address).get(),
              AllOf(testing::SizeIs(10), testing::IsSupersetOf({Offer{"count", "source(i32, i32): i32"},
                                                                Offer{"length", "source(bytes): i32"},
                                                                Offer{"sum", "sink(): i32 -> i32"}})));
}

TEST_F(RemoteStreams, RefusesAnUnknownNameAndOtherTypes) {
  EXPECT_EQ(failure<Refused>(start(rt, client.source<int>(address, "nope"))),
            address + " refused: it does not offer \"nope\"");
  EXPECT_EQ(failure<Refused>(start(rt, range(0, 1) | client.flow<int, int>(address, "echo"))),
            address +
                " refused: it offers \"echo\" as flow(): bytes -> bytes, and this node asks for flow(): i32 "
                "-> i32 (in the input, the type is i32 in what was written, and bytes in what reads it)");
  EXPECT_THAT(thrown_by([&] { server.offer("sum", range(0, 1)); }), HasSubstr("already offered"));
}

TEST_F(RemoteStreams, AFailureArrivesAfterTheElementsBeforeIt) {
  Ints seen;
  const auto done = start(rt, range(0, 100) | far(throw_on(3)) | tap([&](int x) { seen.push_back(x); }));
  EXPECT_EQ(failure<RemoteError>(done), "failed on " + address + ": boom");
  EXPECT_EQ(seen, (Ints{0, 1, 2}));

  server.offer("broken", []() -> Source<int> { throw Boom{"no source"}; });
  EXPECT_THAT(failure<RemoteError>(start(rt, client.source<int>(address, "broken"))), HasSubstr("no source"));
}

TEST_F(RemoteStreams, AFailureFromUpstreamKeepsItsTypeUnlessItIsRecovered) {
  const Source<int> cut = range(0, 9) | throw_on(2);
  EXPECT_EQ(failure<Boom>(start(rt, cut | client.flow<int, int>(address, "double"))), "boom");
  EXPECT_EQ(failure<Boom>((cut | client.sink<int, int>(address, "sum")).run(rt)), "boom");
  EXPECT_EQ(collect(cut | far(flow::recover([](const std::exception&) { return -1; }))), (Ints{0, 1, -1}));
}

TEST_F(RemoteStreams, CancellationCrossesBothWays) {
  EXPECT_EQ(collect(client.source<int>(address, "endless") | far(flow::take(3))), (Ints{0, 0, 0}));
  EXPECT_TRUE(comes_true([&] { return running(address) == 0; }));

  const auto waiting = start(rt, client.source<int>(address, "idle"));
  EXPECT_TRUE(comes_true([&] { return running(address) == 1; }));
  waiting.cancel();
  EXPECT_TRUE(comes_true([&] { return running(address) == 0; }));
}

TEST_F(RemoteStreams, ASinkNeverTakesACancelledOrShutDownStreamForComplete) {
  const Stall stall;
  server.offer("stall", Sink<int, Future<void>>{flow::stage(stall) | sink::ignore()});
  const auto done = (range(0, 1 << 30) | client.sink<int>(address, "stall")).run(rt);
  stall.got.future().get();
  done.cancel();
  EXPECT_THAT(stall.ended.future().get(), HasSubstr("cancelled"));

  const auto endless = under_way(client.source<int>(address, "endless"));
  other.shutdown(10s);
  EXPECT_THAT(failure<PeerLost>(endless), HasSubstr("shut down"));
}

TEST_F(RemoteStreams, AStalledStreamHoldsOneWindowAndStopsNoOther) {
  std::atomic<int> produced = 0;
  server.offer("watched", Source<int>{range(0, 1 << 30) | tap([&](int) { ++produced; })});
  Node narrow{rt, {.limits = {.window_elements = 100}}};
  const auto stalled = start(rt, narrow.source<int>(address, "watched") | flow::stage(Stall{}));
  EXPECT_TRUE(comes_true([&] { return produced == 100; }));

  std::vector<Future<Ints>> others;
  for (int i = 0; i < 1000; ++i)
    others.push_back(start(rt, narrow.source<int>(address, "count", i, i + 150)));
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(others[i].get(), numbers(i, i + 150));
  EXPECT_EQ(produced, 100);
  stalled.cancel();
  other.wait();
}

TEST_F(RemoteStreams, AWindowHas16384Elements) {
  std::atomic<int> produced = 0;
  server.offer("watched", Source<int>{range(0, 1 << 30) | tap([&](int) { ++produced; })});
  const auto stalled = start(rt, client.source<int>(address, "watched") | flow::stage(Stall{}));
  EXPECT_TRUE(comes_true([&] { return produced >= 16'384; }));
  EXPECT_EQ(collect(client.source<int>(address, "count", 0, 2)), (Ints{0, 1}));
  EXPECT_EQ(produced, 16'384);
  stalled.cancel();
  other.wait();
}

TEST_F(RemoteStreams, BytesBoundAWindowToo) {
  std::atomic<int> produced = 0;
  server.offer("blocks",
               range(0, 1000) | flow::map([&](int) { return ++produced, Bytes{std::string(100'000, 'x')}; }));
  const auto sizes =
      client.source<Bytes>(address, "blocks") | flow::map([](const Bytes& b) { return int(b.size()); });
  const auto stalled = start(rt, sizes | flow::stage(Stall{}));
  EXPECT_TRUE(comes_true([&] { return produced == 21; }));  // the last of them passes 2 MiB
  EXPECT_EQ(collect(client.source<int>(address, "count", 0, 2)), (Ints{0, 1}));
  EXPECT_EQ(produced, 21);
  stalled.cancel();
  other.wait();
}

TEST_F(RemoteStreams, CarriesElementsOfEverySizeUpToTheFrame) {
  const auto echoes = [&](const Ints& sizes) {
    std::vector<Bytes> sent;
    for (const int size : sizes) sent.emplace_back(std::string(size, static_cast<char>(size)));
    return (source::from(sent) | client.flow<Bytes, Bytes>(address, "echo") | sink::to_vector())
               .run(rt)
               .get() == sent;
  };
  EXPECT_TRUE(echoes({0, 1, 113, 114, 115, 16'367, 16'368, 16'384, 5, 70'000, 9, (4 << 20) - 17, 2}));
  EXPECT_THAT(thrown_by([&] { echoes({(4 << 20) - 16}); }), HasSubstr("does not fit in a frame"));
  EXPECT_TRUE(echoes({1}));
}

TEST_F(RemoteStreams, ALoneElementLeavesWhileItsProducerBlocks) {
  std::latch arrived{1};
  const auto block_on_second = tap([&](int x) { x == 1 ? arrived.wait() : void(); });
  const auto release = tap([&](int x) { x == 0 ? arrived.count_down() : void(); });
  EXPECT_EQ(collect(range(0, 2) | block_on_second | far(release)), (Ints{0, 1}));
}

/// Sets a promise in the turn after the one in which it first asked for an element.
struct Asked : Stage<int, int> {
  Promise<void> done{};
  bool asked = false;

  Ack push(int x, auto& next) { return next.push(x); }
  Ack ready(auto& next) {
    if (asked) done.set();
    if (next.wants() && !std::exchange(asked, true)) next.context().wake();
    return next.ready();
  }
};

TEST_F(RemoteStreams, TasksOfSeveralNodesKeepTheirPriorities) {
  const Guard<Ints> guard{other, Ints{}};
  const std::array<Asked, 3> queued{};
  server.offer_task("note", [&](const TaskOptions& options, int x) -> Source<int> {
    return guard.task([x](Ints& order) { return order.push_back(x), x; }, options) |
           flow::stage(queued.at(x));
  });
  std::latch all_queued{1};
  guard.submit([&](Ints&) { all_queued.wait(); }, {.priority = priority::highest});

  const Node second{rt};
  std::vector<Future<Ints>> tasks;
  for (const int x : {0, 1, 2}) {
    tasks.push_back(start(rt, (x == 1 ? second : client).task<int>(address, "note", {.priority = x}, x)));
    queued.at(x).done.future().get();
  }
  all_queued.count_down();
  for (const int x : {0, 1, 2}) EXPECT_EQ(tasks[x].get(), Ints{x});
  EXPECT_EQ(guard.submit([](Ints& order) { return order; }).get(), (Ints{2, 1, 0}));
}

// CAF's destructor would wait for the reference to its logger that the first thread was left with.
TEST_F(RemoteStreams, AnotherThreadThanItsMakerMayDestroyANode) {
  std::optional<Node> brief{std::in_place, rt};
  const auto done = under_way(brief->source<int>(address, "endless"));
  std::thread{[&] { brief.reset(); }}.join();
  EXPECT_THAT(failure<PeerLost>(done), HasSubstr("node was closed"));
}

TEST_F(RemoteStreams, ClosingANodeFailsItsStreamsAndLaterOnes) {
  std::optional<Node> brief{std::in_place, rt};
  const Source<int> endless = brief->source<int>(address, "endless");
  const auto done = under_way(endless);
  brief.reset();
  EXPECT_THAT(failure<PeerLost>(done), HasSubstr("node was closed"));
  EXPECT_THAT(failure<PeerLost>(start(rt, endless)), HasSubstr("node was closed"));
  EXPECT_TRUE(comes_true([&] { return running(address) == 0; }));
}

}  // namespace
}  // namespace penstock::remote::streams_test
