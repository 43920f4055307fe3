#include <penstock/flow/throttle.hpp>
#include <penstock/hot/publish.hpp>
#include <penstock/hot/share.hpp>
#include <support/stream_test.hpp>

namespace penstock::publish_test {
namespace {

using Events = Published<Source<int>>;

Source<int> of(const Events& events) { return events.source(); }
Sink<int, Future<Ints>> all() { return sink::to_vector(); }

using Publish = StreamTest;

TEST_F(Publish, ReadsNothingUntilItHasItsSubscribers) {
  SourceProbe<int> in;
  const Events events = publish(in.source());
  auto first = probe(of(events));
  const Future<void> ended = events.connect(rt, 2);
  first.request(9);
  in.expect_no_demand();
  auto second = probe(of(events));
  in.send(1);
  second.request(1).expect(1).cancel();
  in.send(2).fail(Boom{});
  first.expect_all({1, 2}).expect_failure<Boom>();
  EXPECT_THROW(ended.get(), Boom);
  EXPECT_THROW(events.connect(rt), Error);
}

TEST_F(Publish, ASourceThatWasCutShortNeverPassesForAWholeOne) {
  auto orphan = probe(of(publish(range(0, 5))));
  orphan.expect_failure<Aborted>("never connected");

  const Events cancelled = publish(Source<int>{source::never<int>()});
  auto out = probe(of(cancelled));
  cancelled.connect(rt).cancel();
  out.expect_failure<Cancelled>();

  const Events slow = publish(Source<int>{range(0, 100) | flow::throttle(1, 1s)});
  const Events unconnected = publish(range(0, 5));
  const auto part = (of(slow) | all()).run(rt);
  const auto nothing = (of(unconnected) | all()).run(rt);
  slow.connect(rt);
  clock.advance(3s);
  EXPECT_TRUE(rt.shutdown(5s));
  EXPECT_THROW(part.get(), Aborted);
  EXPECT_THROW(nothing.get(), Aborted);
}

TEST_F(Publish, ReplaysByTheStreamsClock) {
  SourceProbe<int> in;
  const Events events = publish(in.source(), {.replay = 9, .replay_span = 2s});
  events.connect(rt);
  for (int x = 1; x <= 3; ++x) {
    in.send(x);
    clock.advance(1s);
  }
  in.complete();
  EXPECT_EQ(collect(of(events)), Ints{3});
}

TEST(PublishOnThreads, ASubscriberEndsAfterTheSourcesRun) {
  Runtime rt;
  for (int round = 0; round < 200; ++round) {
    const Events events = publish(range(0, 3));
    const auto seen = (of(events) | all()).run(rt);
    const Future<void> ended = events.connect(rt);
    ASSERT_EQ(seen.get(), (Ints{0, 1, 2}));
    ASSERT_TRUE(ended.ready());
  }
}

using Share = StreamTest;

TEST_F(Share, RunsTheSourceFromTheFirstSubscriberToTheLast) {
  SourceProbe<int> in;
  const Source<int> shared = share(in.source());
  rt.settle();
  EXPECT_FALSE(in.running());
  auto first = probe(shared);
  in.send(1);
  first.request(9).expect(1);
  auto second = probe(shared);
  in.send(2);
  first.expect(2).cancel();
  second.request(9).expect(2);
  EXPECT_TRUE(in.running());
  second.cancel();
  in.expect_cancelled();
}

TEST_F(Share, StartsAfreshAfterItsEndAndLeavesAFailureToItsSubscribers) {
  CapturedLog log;
  const Source<int> shared = share(range(0, 5) | throw_on(2));
  for (int round = 0; round < 2; ++round) probe(shared).request(9).expect_all({0, 1}).expect_failure<Boom>();
  EXPECT_EQ(log.text(), "");
}

TEST(ShareOnThreads, TheLastResultWaitsUntilTheSourceHasStopped) {
  Runtime rt;
  for (int round = 0; round < 100; ++round) {
    const auto token = std::make_shared<int>();
    const Source<int> cold = source::never<int>() | flow::filter([token](int) { return true; });
    const auto stream = Source<int>{share(cold)} | Flow<int, int>{flow::take(0)} | all();
    const auto copies = token.use_count();
    stream.run(rt).get();
    ASSERT_EQ(token.use_count(), copies);
  }
}

using Cache = StreamTest;

TEST_F(Cache, ReadsOnceAndEachSubscriberGetsAllAtItsOwnPace) {
  SourceProbe<int> in;
  const Source<int> cached = cache(in.source(), 3);
  auto idle = probe(cached);
  in.send(1).send(2).send(3).complete();
  EXPECT_EQ(collect(cached), (Ints{1, 2, 3}));
  idle.cancel();
  EXPECT_EQ(collect(cached), (Ints{1, 2, 3}));
  EXPECT_EQ(in.taken(), 3);
}

TEST_F(Cache, FailsRatherThanForget) {
  const Source<int> cached = cache(range(0, 3), 2);
  probe(cached).request(9).expect_all({0, 1}).expect_failure<LimitReached>();
}

TEST_F(Cache, HoldsFromNothingToItsStatedMost) {
  EXPECT_EQ(collect(Source<int>{cache(range(0, 0), 0)}), Ints{});
  EXPECT_NO_THROW(cache(range(0, 3), 268'435'455));
  EXPECT_THROW(cache(range(0, 3), 268'435'456), std::invalid_argument);
  EXPECT_THROW(cache(range(0, 3), SIZE_MAX), std::invalid_argument);
}

TEST_F(Cache, StopsItsSourceWhenNobodyCanAskAgain) {
  SourceProbe<int> in;
  std::optional<Source<int>> cached = cache(in.source(), 3);
  probe(*cached).cancel();
  EXPECT_TRUE(in.running());
  cached.reset();
  in.expect_cancelled();
}

}  // namespace
}  // namespace penstock::publish_test
