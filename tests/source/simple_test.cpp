#include <penstock/core/backoff.hpp>
#include <penstock/source/coroutine.hpp>
#include <penstock/source/cycle.hpp>
#include <penstock/source/from_iterator.hpp>
#include <penstock/source/from_optional.hpp>
#include <penstock/source/range.hpp>
#include <penstock/source/unfold.hpp>
#include <penstock/source/unfold_async.hpp>
#include <penstock/source/unfold_resource.hpp>

#include <support/stream_test.hpp>

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>

namespace penstock::simple_sources_test {
namespace {

using SteppedRange = StreamTest;

TEST_F(SteppedRange, AgreesWithALoop) {
  for (int last = -5; last <= 7; ++last) {
    for (const int step : {-9, -2, -1, 1, 3, 9}) {
      Ints expected;
      for (int x = 1; step > 0 ? x <= last : x >= last; x += step) expected.push_back(x);
      EXPECT_EQ(collect(Source<int>{source::range(1, last, step)}), expected) << last << " by " << step;
    }
  }
}

TEST_F(SteppedRange, ReachesTheLimitsOfItsType) {
  using Longs = std::vector<std::int64_t>;
  constexpr auto least = std::numeric_limits<std::int64_t>::min();
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  EXPECT_EQ(collect(source::range(most - 1, most)), (Longs{most - 1, most}));
  EXPECT_EQ(collect(source::range(least, most, most)), (Longs{least, -1, most - 1}));
  EXPECT_EQ(collect(source::range(most, least, least)), (Longs{most, -1}));
}

TEST_F(SteppedRange, RefusesAStepOfZeroAndABoundThatWouldWrap) {
  EXPECT_THROW(source::range(1, 2, 0), std::invalid_argument);
  EXPECT_THROW(source::range(-1, 2U), std::invalid_argument);
}

using Cycle = StreamTest;

TEST_F(Cycle, StartsEveryRunAtTheFirstElement) {
  const Source<int> numbers = source::cycle({1, 2, 3});
  probe(numbers).request(2).expect_all({1, 2}).expect_nothing().cancel();
  probe(numbers).request(4).expect_all({1, 2, 3, 1}).cancel();
}

TEST_F(Cycle, FailsWithoutElements) {
  probe(Source<int>{source::cycle(Ints{})}).request(1).expect_failure<std::invalid_argument>("no elements");
}

TEST_F(Cycle, CompletesAtShutdownLikeTheOtherEndlessSources) {
  std::vector<SinkProbe<int>> outs;
  for (const auto& endless :
       std::vector<Source<int>>{source::cycle({1}), source::repeat(1), source::iterate(1, std::negate{})}) {
    outs.push_back(probe(endless).request(1).expect(1));
  }
  EXPECT_TRUE(rt.shutdown(1s));
  for (auto& out : outs) out.expect_complete();
}

using Iterate = StreamTest;

TEST_F(Iterate, ComputesNoElementAheadOfDemand) {
  int calls = 0;
  auto out = probe(Source<int>{source::iterate(1, [&](int x) { return ++calls, x * 2; })});
  out.request(3).expect_all({1, 2, 4}).cancel();
  EXPECT_EQ(calls, 2);
}

using Unfold = StreamTest;

TEST_F(Unfold, AndItsKinFailOnAThrowEvenWhereLaterStagesResume) {
  const auto step = [](int n) { return n == 3 ? throw Boom{} : std::optional{std::pair{n + 1, n}}; };
  const std::vector<Source<int>> kinds{
      source::unfold(1, step),
      source::unfold_async(1, [step](int n) { return ready_future(step(n)); }),
      source::iterate(1, [step](int n) { return n == 2 ? throw Boom{} : step(n)->first; }),
      source::coroutine([step]() -> Generator<int> {
        for (int n = 1;; ++n) co_yield step(n)->second;
      }),
  };
  for (const Source<int>& numbers : kinds) {
    probe(numbers).request(9).expect_all({1, 2}).expect_failure<Boom>();
    const auto even = flow::map([](int n) { return n % 2 == 0 ? n : throw Boom{}; });
    probe(Source<int>{(numbers | even).supervised(Directive::resume)})
        .request(9)
        .expect(2)
        .expect_failure<Boom>();
  }
}

TEST_F(Unfold, RunsInsideASupervisedStageAndFailsItAsUpstreamWould) {
  const Source<int> inner = source::iterate(1, [](int n) { return n == 2 ? throw Boom{} : n + 1; });
  probe(Source<int>{retry(inner, {.attempts = 2}).supervised(Directive::resume)})
      .request(9)
      .expect_all({1, 2, 1, 2})
      .expect_failure<Boom>();
}

TEST(TimedSources, RefuseANegativeTime) {
  EXPECT_THROW(source::tick(1s, {.initial_delay = -1s}), std::invalid_argument);
  EXPECT_THROW(retry(range(0, 1), {.backoff = -1s}), std::invalid_argument);
}

TEST(Backoff, MayBeAsLongAsAnyTime) {
  const detail::Backoff backoff{1s, Duration::max(), 1};
  EXPECT_GE(backoff.wait(100), Duration::max() / 2);
  EXPECT_EQ((detail::Backoff{Duration::max(), Duration::max(), 1}.wait(0)), Duration::max());
}

using FromIterator = StreamTest;

TEST_F(FromIterator, MakesOneRangeForEachRun) {
  int made = 0;
  const Source<int> numbers = source::from_iterator([&] { return Ints(2, ++made); });
  EXPECT_EQ(collect(numbers), (Ints{1, 1}));
  probe(numbers).request(1).expect(2).request(1).expect(2).expect_complete();
}

using FromOptional = StreamTest;

TEST_F(FromOptional, CompletesWithoutDemandIfThereIsNoValue) {
  probe(Source<int>{source::from_optional(std::optional<int>{})}).expect_complete();
}

/// A resource that gives 1 to 4, and throws where it is told to.
struct UnfoldResource : StreamTest {
  Source<int> numbers() {
    return source::unfold_resource(
        [this] {
          if (open_fails) throw Boom{"open"};
          ++opened;
          return 0;
        },
        [this](int& at) {
          if (++at == bad_read && opened == 1) throw Boom{"read"};
          return at <= 4 ? std::optional{at} : std::nullopt;
        },
        [this](int& /*at*/) {
          ++closed;
          if (close_fails) throw Boom{"close"};
        });
  }
  std::pair<int, int> opens_and_closes() const { return {opened, closed}; }

  bool open_fails = false;
  int bad_read = 0;
  bool close_fails = false;
  int opened = 0;
  int closed = 0;
  CapturedLog log;
};

TEST_F(UnfoldResource, ClosesOnCompletion) {
  EXPECT_EQ(collect(numbers()), (Ints{1, 2, 3, 4}));
  EXPECT_EQ(opens_and_closes(), std::pair(1, 1));
}

TEST_F(UnfoldResource, ClosesOnCancelAndLogsWhatThatThrows) {
  close_fails = true;
  probe(numbers()).request(1).expect(1).cancel();
  EXPECT_EQ(opens_and_closes(), std::pair(1, 1));
  EXPECT_NE(log.text().find("stopped: close"), std::string::npos);
}

TEST_F(UnfoldResource, ClosesWhenTheRunIsAborted) {
  probe(numbers()).request(1).expect(1);
  rt.shutdown(0s);
  rt.settle();
  EXPECT_EQ(opens_and_closes(), std::pair(1, 1));
}

TEST_F(UnfoldResource, ClosesOnAReadErrorWhichACloseErrorDoesNotHide) {
  bad_read = 2;
  close_fails = true;
  probe(numbers()).request(9).expect(1).expect_failure<Boom>("read");
  EXPECT_EQ(opens_and_closes(), std::pair(1, 1));
}

TEST_F(UnfoldResource, FailsWithACloseError) {
  close_fails = true;
  probe(numbers()).request(9).expect_all({1, 2, 3, 4}).expect_failure<Boom>("close");
  EXPECT_EQ(opens_and_closes(), std::pair(1, 1));
}

TEST_F(UnfoldResource, DoesNotCloseWhatWasNotOpened) {
  probe(numbers()).cancel();
  open_fails = true;
  probe(numbers()).request(1).expect_failure<Boom>("open");
  EXPECT_EQ(opens_and_closes(), std::pair(0, 0));
}

TEST_F(UnfoldResource, SkipsAFailedReadOnResume) {
  bad_read = 3;
  EXPECT_EQ(collect(Source<int>{numbers().supervised(Directive::resume)}), (Ints{1, 2, 4}));
  EXPECT_EQ(opens_and_closes(), std::pair(1, 1));
}

TEST_F(UnfoldResource, OpensAgainOnRestart) {
  bad_read = 3;
  EXPECT_EQ(collect(Source<int>{numbers().supervised(Directive::restart)}), (Ints{1, 2, 1, 2, 3, 4}));
  EXPECT_EQ(opens_and_closes(), std::pair(2, 2));
}

}  // namespace
}  // namespace penstock::simple_sources_test
