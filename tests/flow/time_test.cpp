#include <penstock/flow/debounce.hpp>
#include <penstock/flow/delay.hpp>
#include <penstock/flow/grouped_within.hpp>
#include <penstock/flow/keep_alive.hpp>
#include <penstock/flow/take_within.hpp>
#include <penstock/flow/throttle.hpp>
#include <penstock/flow/timeout.hpp>
#include <support/stream_test.hpp>

#include <random>

namespace penstock::time_test {
namespace {

using IntFlow = Flow<int, int>;
using Times = std::vector<Duration>;

class Time : public StreamTest {
 protected:
  SinkProbe<int> through(const IntFlow& flow) { return probe(Source<int>{in.source() | flow}); }
  SinkProbe<Ints> groups(const Flow<int, Ints>& flow) { return probe(Source<Ints>{in.source() | flow}); }

  /// When each element comes out, from now.
  Times times(const Source<int>& source, const IntFlow& flow) {
    const TimePoint start = clock.now();
    return collect(Source<Duration>{Source<int>{source | flow} |
                                    flow::map([&](int /*x*/) { return clock.now() - start; })});
  }

  /// Lets `time` pass before this element, as a call that blocks the island does.
  IntFlow blocks_before(int slow, Duration time) {
    return flow::map([this, slow, time](int x) {
      if (x == slow) clock.advance(time);
      return x;
    });
  }

  SourceProbe<int> in;
};

int bad_three(int x) { return x == 3 ? throw Boom{} : 1; }

TEST_F(Time, DelayShiftsEachElementFromItsOwnArrival) {
  auto out = through(flow::delay(100ms)).request(9);
  in.send(1);
  clock.advance(30ms);
  in.send(2).fail(Boom{});
  clock.advance(69ms);
  out.expect_nothing();
  clock.advance(1ms);
  out.expect(1).expect_nothing();
  clock.advance(30ms);
  out.expect(2).expect_failure<Boom>();
}

TEST_F(Time, DelayBackpressuresWhenItsBufferIsFull) {
  const Times seen = times(range(0, 40), flow::delay(200ms));
  ASSERT_EQ(seen.size(), 40U);
  EXPECT_EQ((Times{seen[15], seen[16], seen[39]}), (Times{200ms, 400ms, 600ms}));
  EXPECT_EQ(times(range(0, 40), flow::delay(200ms, {.buffer = 40})).back(), 200ms);
}

TEST_F(Time, DelayWithKeepsTheOrder) {
  EXPECT_EQ(times(ints({3, 1, 5}), flow::delay_with([](int x) { return x * 1s; })), (Times{3s, 3s, 5s}));
}

TEST_F(Time, InitialDelayAsksForNothingMeanwhile) {
  through(flow::initial_delay(1s)).request(1);
  in.expect_no_demand();
  clock.advance(1s);
  in.expect_demand();
}

TEST_F(Time, TakeWithinEndsASilentStreamWithoutDemand) {
  auto out = through(flow::take_within(1s));
  clock.advance(1s);
  out.expect_complete();
  in.expect_cancelled();
}

TEST_F(Time, AnElementThatABlockedUpstreamDeliversLateCountsAsLate) {
  const Source<int> input = range(1, 5) | blocks_before(3, 2s);
  const auto output = [&](const IntFlow& flow) { return collect(Source<int>{input | flow}); };
  EXPECT_EQ(output(flow::take_within(1s)), (Ints{1, 2}));
  EXPECT_EQ(output(flow::drop_within(1s)), (Ints{3, 4}));
  EXPECT_EQ(output(flow::throttle_first(1s)), (Ints{1, 3}));
  EXPECT_EQ(output(flow::debounce(1s)), (Ints{2, 4}));
  EXPECT_THROW(output(flow::idle_timeout(1s)), StreamTimeout);
  EXPECT_THROW(output(flow::completion_timeout(1s)), StreamTimeout);
}

TEST_F(Time, ABatchOfThreeOrFiftyMillisecondsWaitsForAPausedSink) {
  const Source<int> slow = range(0, 20) | flow::throttle(1, 20ms, {.burst = 0});
  auto out = probe(Source<Ints>{slow | Flow<int, Ints>{flow::grouped_within(3, 50ms)}}).request(1);
  clock.advance(50ms);
  out.expect({0, 1});
  clock.advance(500ms);
  out.expect_nothing().request(99).expect({2, 3, 4});
  clock.advance(1s);
  int expected = 5;
  for (const Ints& batch : out.received()) {
    EXPECT_TRUE(!batch.empty() && batch.size() <= 3);
    for (const int x : batch) EXPECT_EQ(x, expected++);
  }
  EXPECT_EQ(expected, 20);
  out.expect_complete();
}

TEST_F(Time, GroupedWithinKeepsToItsGridUntilAGroupFills) {
  auto out = groups(flow::grouped_within(2, 100ms)).request(9);
  clock.advance(290ms);
  out.expect_nothing();
  in.send(1);
  clock.advance(10ms);
  out.expect({1});
  clock.advance(40ms);
  in.send(2).send(3).send(4);
  out.expect({2, 3});
  clock.advance(99ms);
  out.expect_nothing();
  clock.advance(1ms);
  out.expect({4});
  in.send(5).fail(Boom{});
  out.expect({5}).expect_failure<Boom>();
}

TEST_F(Time, TheWeightOfATimedGroupIsAMaximum) {
  const Flow<int, Ints> by_value = flow::grouped_weighted_within(4, 1s, std::identity{}, {.max_count = 3});
  EXPECT_EQ(collect(Source<Ints>{ints({3, 3, 9, 1, 3, 0, 0, 0, 0}) | by_value}),
            (std::vector<Ints>{{3}, {3}, {9}, {1, 3}, {0, 0, 0}, {0}}));
  EXPECT_THROW(collect(Source<Ints>{ints({-1}) | by_value}), std::invalid_argument);
}

TEST_F(Time, ThrottleStartsWithAFullBucket) {
  EXPECT_EQ(times(range(0, 3), flow::throttle(5, 1s)), (Times{0ms, 200ms, 400ms}));
  EXPECT_EQ(times(range(0, 6), flow::throttle(50, 1s)), (Times{0ms, 0ms, 0ms, 0ms, 0ms, 20ms}));
  EXPECT_EQ(times(range(0, 2), flow::throttle(5, 1s, {.burst = 0})), (Times{200ms, 400ms}));
  EXPECT_EQ(times(ints({2, 10, 0, 1}), flow::throttle(1, 1s, std::identity{}, {.burst = 3})),
            (Times{0s, 9s, 9s, 10s}));
}

TEST_F(Time, ThrottleKeepsFastAndSlowRatesExactly) {
  const IntFlow fast = flow::throttle(500, 1s, {.burst = 5});
  EXPECT_EQ(times(range(0, 9999) | fast, flow::take_within(4s)).size(), 2004U);
  const Times slow = times(range(0, 1000), flow::throttle(1, 1h));
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(slow.at(i), i * 1h);
  EXPECT_EQ(times(range(0, 3010), flow::throttle(3, 1ns, {.burst = 10})).back(), 1000ns);
}

TEST_F(Time, ThrottleNeverExceedsRatePlusBurstHoweverDemandComes) {
  Times seen;
  const IntFlow note = flow::map([&](int x) {
    seen.push_back(clock.elapsed());
    return x;
  });
  auto out = probe(Source<int>{range(0, 9999) | IntFlow{flow::throttle(500, 1s, {.burst = 5}) | note}});
  std::minstd_rand random{1};
  for (int round = 0; round < 60; ++round) {
    out.request(random() % 12);
    clock.advance(random() % 30 * 1ms);
  }
  ASSERT_GT(seen.size(), 200U);
  for (std::size_t first = 0; first < seen.size(); ++first) {
    for (std::size_t last = first; last < seen.size(); ++last) {
      ASSERT_LE(std::int64_t(last - first + 1), 5 + (seen[last] - seen[first]) / 2ms);
    }
  }
}

TEST_F(Time, AnEnforcingThrottleFails) {
  auto out = through(flow::throttle(1, 1s, {.enforcing = true})).request(9);
  in.send(1);
  clock.advance(1s);
  in.send(2).send(3);
  out.expect(1).expect(2).expect_failure<RateExceeded>("flow::throttle");
}

TEST_F(Time, EachTimeoutFiresAtItsOwnTime) {
  const std::vector<std::tuple<IntFlow, Duration, std::string>> cases{
      {flow::completion_timeout(1s), 1000ms, "no end of the stream in 1 s"},
      {flow::idle_timeout(1s), 1600ms, "no element in 1 s"},  // although it is the sink that is stuck
      {flow::backpressure_timeout(500ms), 1100ms, "no demand in 0.5 s"}};
  for (const auto& [timeout, when, message] : cases) {
    in = {};
    auto out = through(timeout).request(1);
    clock.advance(600ms);
    in.send(1).send(2);
    clock.advance(when - 600ms - 1ns);
    out.expect(1).expect_nothing();
    clock.advance(1ns);
    out.expect_failure<StreamTimeout>(message);
    EXPECT_TRUE(holds<StreamTimeout>(in.cause()));
  }
}

TEST_F(Time, InitialTimeoutMindsOnlyTheFirstElement) {
  const IntFlow timeout = flow::initial_timeout(1s);
  auto silent = probe(Source<int>{Source<int>{source::never<int>()} | timeout});
  auto out = through(timeout).request(2);
  in.send(1);
  clock.advance(1h);
  out.expect(1).expect_nothing();
  silent.expect_failure<StreamTimeout>("no first element");
}

TEST_F(Time, KeepAlivePrefersAnElementToAFiller) {
  auto out = through(flow::keep_alive(1s, [] { return 0; }));
  in.send(1);
  clock.advance(5s);
  out.request(9).expect(1).expect_nothing();
  clock.advance(2s);
  out.expect(0).expect(0).expect_nothing();
}

TEST_F(Time, DebounceKeepsAnElementThatIsDueButNotWanted) {
  auto out = through(flow::debounce(100ms));
  in.send(1);
  clock.advance(99ms);
  in.send(2);
  clock.advance(100ms);
  in.send(3);
  out.request(9).expect(2).expect_nothing();
  clock.advance(100ms);
  out.expect(3);
}

TEST_F(Time, SampleGivesASlowSinkTheLatestAndRepeatsNothing) {
  auto out = through(flow::sample(100ms));
  in.send(1);
  clock.advance(150ms);
  in.send(2);
  out.request(9).expect(2);
  clock.advance(1s);
  in.send(3);
  out.expect_nothing();
  clock.advance(50ms);
  out.expect(3);
}

TEST_F(Time, ResumingLosesOnlyTheElementThatThrew) {
  const Source<int> input = range(1, 6);
  for (const IntFlow& flow : {IntFlow{flow::delay_with([](int x) { return bad_three(x) * 1s; })},
                              IntFlow{flow::throttle(1, 1s, bad_three)}}) {
    EXPECT_EQ(collect(Source<int>{input | IntFlow{flow.supervised(Directive::resume)}}), (Ints{1, 2, 4, 5}));
  }
  const Flow<int, Ints> grouped =
      flow::grouped_weighted_within(3, 1s, bad_three).supervised(Directive::resume);
  EXPECT_EQ(collect(Source<Ints>{input | grouped}), (std::vector<Ints>{{1, 2, 4}, {5}}));
  const Flow<int, Ints> forgetful =
      flow::grouped_weighted_within(3, 1s, bad_three).supervised(Directive::restart);
  EXPECT_EQ(collect(Source<Ints>{input | forgetful}), (std::vector<Ints>{{4, 5}}));
}

TEST_F(Time, BadArgumentsAreRefused) {
  EXPECT_THROW(flow::delay(-1s), std::invalid_argument);
  EXPECT_THROW(flow::grouped_within(0, 1s), std::invalid_argument);
  EXPECT_THROW(flow::throttle(0, 1s), std::invalid_argument);
  EXPECT_THROW(flow::idle_timeout(0s), std::invalid_argument);
  EXPECT_THROW(flow::sample(0s), std::invalid_argument);
}

}  // namespace
}  // namespace penstock::time_test
