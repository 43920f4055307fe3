#include <penstock/flow/watch_termination.hpp>
#include <penstock/graph/amb.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/merge_sorted.hpp>
#include <penstock/graph/signalled.hpp>
#include <penstock/graph/zip.hpp>
#include <penstock/graph/zip_latest.hpp>
#include <support/stream_test.hpp>

#include <algorithm>
#include <functional>

namespace penstock::fan_in_test {
namespace {

using Sources = std::vector<Source<int>>;
using Combine = std::function<int(int, int)>;

/// Shows both numbers, and throws if the first is 3.
const Combine digits = [](int x, int y) { return x == 3 ? throw Boom{} : x * 100 + y; };

Source<int> always(int value) { return repeat(ints({value})); }
Source<int> merged(const Source<int>& a, const Source<int>& b, MergeOptions options = {}) {
  return a | flow::merge(b, options);
}
Source<int> zipped(const Source<int>& a, const Source<int>& b) { return a | flow::zip_with(b, digits); }
Source<int> latest(const Source<int>& a, const Source<int>& b, bool eager) {
  return a | flow::zip_latest_with(b, digits, {.eager_complete = eager});
}

struct FanIn : StreamTest {
  SourceProbe<int> left;
  SourceProbe<int> right;
};

TEST_F(FanIn, MergeNeverActsOnDemandThatAnotherInputHasUsed) {
  auto out = probe(merged(left.source(), right.source()));
  out.request(1);
  left.expect_demand();
  right.expect_demand();
  left.send(1);
  right.send(2);
  EXPECT_EQ(out.received().size(), 1U);
  EXPECT_EQ(out.request(1).received().size(), 1U);
  left.complete();
  out.expect_nothing();
  right.complete();
  out.expect_complete();
}

TEST_F(FanIn, MergeIsFairToEndlessInputs) {
  const Source<int> all = source::merge(Sources{always(0), always(1), always(2)});
  const Ints many = collect(Source<int>{all | flow::take(30'000)});
  for (const int input : {0, 1, 2}) EXPECT_NEAR(std::ranges::count(many, input), 10'000, 1'000);

  auto slow = probe(all);
  for (const int expected : {0, 1, 2, 0, 1, 2}) slow.request(1).expect(expected);
  slow.cancel();
}

TEST_F(FanIn, MergeCanCompleteWithTheFirstInput) {
  auto out = probe(merged(left.source(), right.source(), {.eager_complete = true}));
  left.complete();
  out.expect_complete();
  right.expect_cancelled();
}

TEST_F(FanIn, MergeFailsAtOnceUnlessToldToDelay) {
  probe(merged(left.source(), failing())).expect_failure<Boom>();
  left.expect_cancelled();
  EXPECT_TRUE(holds<Boom>(left.cause()));

  auto out = probe(merged(failing(), range(1, 4), {.delay_errors = true}));
  out.request(9).expect_all({1, 2, 3}).expect_failure<Boom>();
}

TEST_F(FanIn, MergeKeepsTheValuesOfItsInputsAndWidensTheirElements) {
  auto [kill, sum] =
      (source::merge(source::single(1L), left.source() | flow::kill_switch()) | sink::fold(0L, std::plus{}))
          .run(rt);
  left.send(2);
  rt.settle();
  kill.shutdown();
  EXPECT_EQ(sum.get(), 3);
}

TEST_F(FanIn, NoInputsIsAnEmptyStream) {
  EXPECT_EQ(collect(Source<int>{source::merge(Sources{})}), Ints{});
  EXPECT_EQ(collect(Source<int>{source::amb(Sources{})}), Ints{});
  probe(source::zip_n(Sources{})).expect_complete();
}

TEST_F(FanIn, PreferredInputGoesFirstWheneverItHasAnElement) {
  auto out = probe(Source<int>{always(0) | flow::merge_preferred(right.source())});
  out.request(2).expect_all({0, 0});
  right.send(1).send(2);
  out.request(3).expect_all({1, 2, 0}).cancel();
}

TEST_F(FanIn, WeightsHoldForASlowConsumerAndASilentInputLosesItsTurn) {
  auto out =
      probe(Source<int>{source::merge_prioritized(Sources{always(0), left.source(), always(2)}, {2, 5, 1})});
  for (const int expected : {0, 0, 2, 0, 0, 2}) out.request(1).expect(expected);
  out.cancel();
}

TEST_F(FanIn, InterleaveWaitsForTheInputWhoseTurnItIs) {
  auto out = probe(Source<int>{range(1, 6) | flow::interleave(right.source(), 2)});
  out.request(9).expect_all({1, 2}).expect_nothing();
  right.send(11);
  out.expect(11).expect_nothing();
  right.complete();
  out.expect_all({3, 4, 5}).expect_complete();
}

TEST_F(FanIn, BadArgumentsAreRefused) {
  EXPECT_THROW(flow::interleave(range(0, 1), 0), std::invalid_argument);
  EXPECT_THROW(source::merge_prioritized(Sources{range(0, 1)}, {0}), std::invalid_argument);
  EXPECT_THROW(source::merge_prioritized(Sources{range(0, 1)}, {1, 1}), std::invalid_argument);
  EXPECT_THROW(flow::grouped_until(range(0, 1), 0), std::invalid_argument);
}

TEST_F(FanIn, ZipReadsNothingWithoutDemandOrAfterAnInputIsUsedUp) {
  left.send(1).send(2);
  auto out = probe(zipped(left.source(), ints({7})));
  out.expect_nothing();
  EXPECT_EQ(left.taken(), 0U);
  out.request(9).expect(107).expect_complete();
  left.expect_cancelled();
  EXPECT_EQ(left.taken(), 1U);
}

TEST_F(FanIn, ZipCompletesHoweverSilentTheOtherInput) {
  probe(zipped(ints({}), right.source())).expect_complete();
}

TEST_F(FanIn, ZipPassesAFailureOnAfterTheElementBeforeIt) {
  auto out = probe(zipped(left.source(), right.source()));
  out.request(9);
  left.send(1).fail(Boom{});
  out.expect_nothing();
  right.send(7);
  out.expect(107).expect_failure<Boom>();
}

/// Zips a source that is slow to start with one that fails at once, in both orders.
void expect_both_to_see_the_original_error(Engine& engine) {
  using Watched = Source<int, Future<void>>;
  const Watched slow =
      (source::tick(1h) | flow::map([](auto) { return 0; }) | flow::watch_termination()).async();
  const Source<int> broken = source::failed<int>(Boom{"original"});
  for (const Watched& both :
       {Watched{slow | flow::zip_with(broken, digits)}, Watched{broken | flow::zip_with(slow, digits)}}) {
    const auto [watched, done] = (both | sink::ignore()).run(engine);
    EXPECT_EQ(describe(done.error()), "original");
    EXPECT_EQ(describe(watched.error()), "original");
  }
}

TEST(ZipOfSlowAndFailing, TheRunAndTheSlowSourceBothSeeTheOriginalError) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    testkit::VirtualRuntime shuffled{{.shuffle = seed}};
    expect_both_to_see_the_original_error(shuffled);
  }
  Runtime threads{{.threads = 2}};
  for (int round = 0; round < 20; ++round) expect_both_to_see_the_original_error(threads);
}

TEST_F(FanIn, SupervisionLosesOnlyTheElementThatThrew) {
  const Source<int> zip = zipped(range(1, 5), range(11, 19)).supervised(Directive::resume);
  EXPECT_EQ(collect(zip), (Ints{111, 212, 414}));
  const Source<int> combined = latest(range(1, 5), ints({7}), false).supervised(Directive::resume);
  EXPECT_EQ(collect(combined), (Ints{107, 207, 407}));
  const Source<int> with =
      range(1, 5) | flow::with_latest_from(ints({7}), digits).supervised(Directive::resume);
  EXPECT_EQ(collect(with), (Ints{107, 207, 407}));
  EXPECT_THROW(collect(zipped(range(1, 5), range(11, 19))), Boom);
}

TEST_F(FanIn, MergeSortedIsStableAndRefusesSupervisionOfItsComparison) {
  const Source<int> by_tens = ints({11, 31, 41}) | flow::merge_sorted(ints({10, 20, 30}), [](int a, int b) {
                                return a / 10 < b / 10;
                              });
  EXPECT_EQ(collect(by_tens), (Ints{11, 10, 20, 31, 30, 41}));
  EXPECT_THROW(collect(Source<int>{by_tens.supervised(Directive::resume)}), std::invalid_argument);
}

TEST_F(FanIn, ZipLatestCompletesWithTheFirstInputAndCombineLatestWithTheLast) {
  for (const bool eager : {true, false}) {
    SourceProbe<int> a;
    SourceProbe<int> b;
    auto out = probe(latest(a.source(), b.source(), eager));
    a.send(1).send(2);
    out.request(9).expect_nothing();
    b.send(7);
    out.expect_all({107, 207});
    a.complete();
    if (!eager) {
      b.send(8).complete();
      out.expect(208);
    }
    out.expect_complete();
  }
}

TEST_F(FanIn, AmbFollowsTheFirstToEmitAndCancelsTheRest) {
  auto out = probe(Source<int>{source::amb(Sources{left.source(), right.source()})});
  out.request(9).expect_nothing();
  right.send(1);
  out.expect(1);
  left.expect_cancelled();
  right.send(2).fail(Boom{});
  out.expect(2).expect_failure<Boom>();
}

TEST_F(FanIn, WithLatestFromHoldsElementsBackUntilThereIsALatest) {
  auto out = probe(Source<int>{left.source() | flow::with_latest_from(right.source(), digits)});
  left.send(1);
  out.request(9).expect_nothing();
  right.send(7);
  out.expect(107);
  right.send(8).send(9).complete();
  out.expect_nothing();
  left.send(2).complete();
  out.expect(209).expect_complete();
}

TEST_F(FanIn, WithLatestFromIsNotStarvedByAnEndlessSecondInput) {
  EXPECT_EQ(collect(Source<int>{range(1, 3) | flow::with_latest_from(always(7), digits)}), (Ints{107, 207}));
}

TEST_F(FanIn, TakeUntilEndsOnItsSignalWithoutDemand) {
  auto out = probe(Source<int>{left.source() | flow::take_until(right.source())});
  out.expect_nothing();
  right.send(0);
  out.expect_complete();
  left.expect_cancelled();
}

TEST_F(FanIn, TheFailureOfASignalFailsTheStream) {
  const Source<int> silent = source::never<int>();
  probe(Source<int>{silent | flow::take_until(failing())}).expect_failure<Boom>();
  probe(Source<int>{silent | flow::drop_until(failing())}).expect_failure<Boom>();
  probe(Source<int>{silent | flow::with_latest_from(failing(), digits)}).expect_failure<Boom>();
  probe(silent | flow::grouped_until(failing(), 2)).expect_failure<Boom>();
}

TEST_F(FanIn, GroupedUntilIsBoundedAndFlushesWhenItsBoundaryCompletes) {
  auto out = probe(left.source() | flow::grouped_until(right.source(), 2));
  left.send(1).send(2).send(3);
  out.request(9).expect({1, 2}).expect_nothing();
  right.send(0).send(0);
  out.expect({3}).expect({});
  left.send(4);
  out.expect_nothing();
  right.complete();
  out.expect({4}).expect_complete();
}

TEST_F(FanIn, AJunctionInsideARepeatedSourceStartsAfreshEachTime) {
  EXPECT_EQ(collect(Source<int>{repeat(zipped(range(1, 9), range(7, 9)), 2)}), (Ints{107, 208, 107, 208}));
}

TEST_F(FanIn, ALongRowOfJunctionsLosesNothing) {
  Source<int> all = ints({0});
  for (int i = 1; i < 200; ++i) all = merged(all, ints({i}));
  Ints got = collect(all);
  std::ranges::sort(got);
  EXPECT_EQ(got, collect(range(0, 200)));
}

}  // namespace
}  // namespace penstock::fan_in_test
