#include <penstock/flow/buffer.hpp>
#include <penstock/flow/throttle.hpp>
#include <penstock/graph/zip.hpp>
#include <penstock/hot/broadcast_hub.hpp>
#include <penstock/hot/merge_hub.hpp>
#include <penstock/hot/partition_hub.hpp>
#include <support/stream_test.hpp>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

namespace penstock::hubs_test {
namespace {

using Step = Flow<int, int>;
using ToHub = Sink<int, Source<int>>;

Sink<int, Future<Ints>> all() { return sink::to_vector(); }
ToHub broadcast(const HubOptions& options) { return sink::broadcast_hub(options); }
ToHub partition(std::function<int(std::size_t, int)> choose, const HubOptions& options) {
  return sink::partition_hub(std::move(choose), options);
}
int by_remainder(std::size_t consumers, int x) { return x % static_cast<int>(consumers); }
Source<int, MergeHub<int>> merged(int buffer) { return source::merge_hub<int>(buffer); }
Sink<int, Future<void>> into(const MergeHub<int>& hub) { return hub.sink(); }

Ints below(int count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

using BroadcastHub = StreamTest;

TEST_F(BroadcastHub, WithABufferOfOneAConsumerThatCancelsUnaskedCostsAnotherNothing) {
  for (const bool cancels_first : {true, false}) {
    const Source<int> hub = (range(0, 1000) | broadcast({.buffer = 1})).run(rt);
    auto quitter = probe(hub);
    quitter.expect_nothing();
    if (cancels_first) quitter.cancel();
    const auto reader = (hub | all()).run(rt);
    quitter.cancel();
    EXPECT_EQ(reader.get(), below(1000));
  }
}

TEST_F(BroadcastHub, KeepsWhatIsUnreadForTheNextConsumerEvenAfterItsEnd) {
  const Source<int> hub = (range(0, 5) | broadcast({})).run(rt);
  rt.wait();
  probe(hub).request(2).expect_all({0, 1}).cancel();
  EXPECT_EQ(collect(hub), (Ints{2, 3, 4}));
  EXPECT_EQ(collect(hub), Ints{});
}

TEST_F(BroadcastHub, WaitsForItsConsumersAndPassesAFailureToAll) {
  const CapturedLog quiet;
  const Source<int> hub = (range(0, 5) | throw_on(2) | broadcast({.wait_for = 2})).run(rt);
  auto first = probe(hub);
  first.request(9).expect_nothing();
  probe(hub).request(9).expect_all({0, 1}).expect_failure<Boom>();
  first.expect_all({0, 1}).expect_failure<Boom>();
}

class MergeHubs : public StreamTest {
 protected:
  std::pair<MergeHub<int>, SinkProbe<int>> start(int buffer) {
    return merged(buffer).to(testkit::sink_probe<int>(), keep::both).run(rt);
  }
};

TEST_F(MergeHubs, OutlivesItsProducersUntilItIsDrained) {
  auto [hub, out] = start(4);
  EXPECT_THROW((range(0, 5) | throw_on(2) | into(hub)).run(rt).get(), Boom);
  SourceProbe<int> last;
  (last.source() | into(hub)).run(rt);
  hub.drain();
  EXPECT_THROW((range(0, 5) | into(hub)).run(rt).get(), Cancelled);
  out.request(9).expect_all({0, 1}).expect_nothing();
  last.send(7).complete();
  out.expect(7).expect_complete();
}

TEST_F(MergeHubs, CompletesAtShutdownThoughAProducerWasCutShort) {
  const auto [hub, gathered] = (merged(4) | all()).run(rt);
  const auto producer = (range(0, 9) | flow::throttle(1, 1h) | into(hub)).run(rt);
  rt.settle();
  EXPECT_TRUE(rt.shutdown(2h));
  EXPECT_THROW(producer.get(), Aborted);
  EXPECT_EQ(gathered.get(), (Ints{0, 1}));
}

TEST_F(MergeHubs, CompletesOnDrainThoughAProducerFailedAsAborted) {
  const auto [hub, gathered] = (merged(4) | all()).run(rt);
  EXPECT_THROW((source::failed<int>(Aborted{"its guard was closed"}) | into(hub)).run(rt).get(), Aborted);
  (range(0, 2) | into(hub)).run(rt);
  hub.drain();
  EXPECT_EQ(gathered.get(), (Ints{0, 1}));
}

TEST_F(MergeHubs, NoProducerStarvesAndAllStopWithTheConsumer) {
  auto [hub, out] = start(1);
  std::vector<Future<void>> producers;
  for (const int first : {0, 1000, 2000})
    producers.push_back((range(first, first + 1000) | into(hub)).run(rt));
  std::array<int, 3> counts{};
  for (int i = 0; i < 60; ++i) ++counts.at(out.request(1).next() / 1000);
  for (const int count : counts) EXPECT_GE(count, 15);
  out.cancel();
  for (const auto& producer : producers) EXPECT_THROW(producer.get(), Cancelled);
}

TEST_F(MergeHubs, ManyProducersTakeTurns) {
  for (const int producers : {5, 8, 17}) {
    auto [hub, out] = start(1);
    for (int i = 0; i < producers; ++i) (range(i * 1000, i * 1000 + 1000) | into(hub)).run(rt);
    Ints counts(producers);
    for (int i = 0; i < 10 * producers; ++i) ++counts.at(out.request(1).next() / 1000);
    for (const int count : counts) EXPECT_GE(count, 9) << "of " << producers;
    out.cancel();
  }
}

TEST_F(MergeHubs, ProducersWithNothingToSendLeaveTheRoomToOneBehindThem) {
  auto [hub, out] = start(1);
  (range(0, 1) | into(hub)).run(rt);
  std::vector<SourceProbe<int>> silent(50);
  for (auto& producer : silent) (producer.source() | into(hub)).run(rt);
  (range(1, 3) | into(hub)).run(rt);
  out.expect_nothing();
  out.request(3).expect_all({0, 1, 2}).cancel();
}

using PartitionHub = StreamTest;

TEST_F(PartitionHub, FollowsItsConsumersAsTheyJoinAndLeave) {
  SourceProbe<int> in;
  const Source<int> hub = (in.source() | partition(by_remainder, {.buffer = 1})).run(rt);
  in.expect_no_demand();
  auto first = probe(hub);
  in.send(1);
  first.request(9).expect(1);
  auto second = probe(hub);
  in.send(2).send(3).send(5).expect_no_demand();  // 3 fills the second, and 5 waits for it
  first.expect(2).expect_nothing();
  second.cancel();
  first.expect(3).expect(5);
  in.complete();
  first.expect_complete();
  probe(hub).expect_complete();
}

TEST_F(PartitionHub, AnIndexThatNoConsumerHasFailsItOrIsSkippedOnRequest) {
  const CapturedLog quiet;
  const ToHub faulty = partition([](std::size_t /*consumers*/, int x) { return x == 3 ? -1 : 0; }, {});
  probe((range(1, 6) | faulty).run(rt))
      .request(9)
      .expect_all({1, 2})
      .expect_failure<Error>("consumer -1 of 1");
  EXPECT_EQ(collect((range(1, 6) | ToHub{faulty.supervised(Directive::resume)}).run(rt)), (Ints{1, 2, 4, 5}));
}

int to_the_first(std::size_t /*consumers*/, int /*x*/) { return 0; }

TEST_F(PartitionHub, WhatAConsumerLeavesUnreadIsDealtAgainInOrderEvenAfterUpstreamHasCompleted) {
  for (const int buffer : {1, 2, 4, 100}) {
    const Source<int> hub =
        (range(0, 10) | partition(to_the_first, {.buffer = buffer, .wait_for = 3})).run(rt);
    const auto first = (hub | flow::take(1) | all()).run(rt);
    const auto second = (hub | flow::take(2) | all()).run(rt);
    EXPECT_EQ(collect(hub), (Ints{3, 4, 5, 6, 7, 8, 9})) << buffer;
    EXPECT_EQ(first.get(), Ints{0});
    EXPECT_EQ(second.get(), (Ints{1, 2}));
  }
}

TEST_F(PartitionHub, ItsConsumersCompleteOnceEveryElementIsRead) {
  const Source<int> hub = (range(0, 3) | partition(by_remainder, {.wait_for = 2})).run(rt);
  auto slow = probe(hub);
  auto quick = probe(hub);
  quick.request(9).expect(1).expect_nothing();
  slow.request(2).expect_all({0, 2}).expect_complete();
  quick.expect_complete();
}

TEST_F(PartitionHub, WhatTheLastConsumerLeavesWaitsForLaterOnesAndHoldsNoRunUp) {
  const Source<int> hub = (range(0, 5) | partition(to_the_first, {})).run(rt);
  auto only = probe(hub);
  only.request(1).expect(0).cancel();
  rt.wait();
  EXPECT_EQ(collect(hub | flow::take(1)), Ints{1});
  EXPECT_EQ(collect(hub), (Ints{2, 3, 4}));
}

TEST(HubsOnThreads, ConsumersThatKeepLeavingAPartitionHubLoseNothing) {
  Runtime rt{{.threads = 2}};
  for (int round = 0; round < 20; ++round) {
    const Source<int> hub = (range(0, 500) | partition(by_remainder, {.buffer = 16})).run(rt);
    Ints seen;
    for (std::size_t before = 1; std::exchange(before, seen.size()) != seen.size();) {
      const auto taking = [&](int count) { return (hub | flow::take(count) | all()).run(rt); };
      for (const auto& part : {taking(3), taking(20), taking(41)}) {
        std::ranges::copy(part.get(), std::back_inserter(seen));
      }
    }
    std::ranges::sort(seen);
    EXPECT_EQ(seen, below(500));
  }
  rt.wait();
}

/// Zips two consumers, of which one gets the first three elements and the other all the rest.
Future<Ints> zip_unevenly(Runtime& rt, const Source<int>& in, bool first_gets_three, const Step& after) {
  const auto choose = [=](std::size_t consumers, int x) {
    return (x < 3) == first_gets_three ? 0 : consumers - 1;
  };
  const Source<int> hub = (in | partition(choose, {.buffer = 8, .wait_for = 2})).run(rt);
  return (hub | after | flow::zip_with(hub | after, std::plus{}) | all()).run(rt);
}

TEST(HubsOnThreads, ConsumersOfAPartitionHubThatWaitForEachOtherFailAsADeadlock) {
  Runtime rt;
  const Step nothing = flow::map(std::identity{});
  // The producer waits for the last to be read, or for room; and it may do so only long after the run rests.
  for (const Source<int>& in :
       {range(0, 10), range(0, 900), Source<int>{range(0, 9) | flow::throttle(1, 40ms)}}) {
    for (const bool first_gets_three : {true, false}) {
      try {
        zip_unevenly(rt, in, first_gets_three, nothing).get();
        ADD_FAILURE() << "it completed";
      } catch (const Deadlock& error) {
        EXPECT_NE(std::string_view{error.what()}.find("flow::buffer"), std::string_view::npos)
            << error.what();
      }
    }
  }
  const Step behind_a_boundary = flow::boundary({.buffer = 1});
  EXPECT_THROW(zip_unevenly(rt, range(0, 900), true, behind_a_boundary).get(), Deadlock);
  EXPECT_EQ(zip_unevenly(rt, range(0, 900), true, flow::buffer(900)).get(), (Ints{3, 5, 7}));
  rt.shutdown(0s);  // the hubs that have elements left wait for further consumers
}

TEST(HubsOnThreads, ASlowConsumerOfAPartitionHubIsNoDeadlock) {
  Runtime rt;
  const auto slowly = flow::throttle(1, 150ms);
  for (const int buffer : {1, 100}) {
    const HubOptions options{.buffer = buffer, .wait_for = 2};
    const Source<int> hub = (range(0, 8) | partition(by_remainder, options)).run(rt);
    EXPECT_EQ((hub | slowly | flow::zip_with(hub, std::plus{}) | all()).run(rt).get(), (Ints{1, 5, 9, 13}));
  }
  const Source<int> hub = (range(0, 9) | partition(by_remainder, {.buffer = 1, .wait_for = 3})).run(rt);
  const auto elsewhere = (hub | slowly | all()).run(rt);
  EXPECT_EQ((hub | flow::zip_with(hub, std::plus{}) | all()).run(rt).get(), (Ints{3, 9, 15}));
  EXPECT_EQ(elsewhere.get(), (Ints{0, 3, 6}));
}

TEST(HubsOnThreads, PartitionedAndMergedAgainNothingIsLost) {
  constexpr int count = 20'000;
  Runtime rt;
  const auto [merge, broadcast_of_merge] = (merged(16) | broadcast({.buffer = 8, .wait_for = 2})).run(rt);
  const std::array copies{(broadcast_of_merge | all()).run(rt), (broadcast_of_merge | all()).run(rt)};
  const Source<int> parts =
      (range(0, count) | partition(by_remainder, {.buffer = 32, .wait_for = 3})).run(rt);
  for (int i = 0; i < 3; ++i) (parts | into(merge)).run(rt);
  merge.drain();

  Ints seen = copies[0].get();
  EXPECT_EQ(copies[1].get(), seen);
  std::ranges::sort(seen);
  EXPECT_EQ(seen, below(count));
  rt.wait();
}

}  // namespace
}  // namespace penstock::hubs_test
