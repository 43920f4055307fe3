#include <penstock/flow/delay.hpp>
#include <penstock/source/restart.hpp>
#include <penstock/source/retry_when.hpp>
#include <support/stream_test.hpp>

#include <set>

namespace penstock::source_restart_test {
namespace {

using Times = std::vector<Duration>;
using When = Flow<std::exception_ptr, std::exception_ptr>;

class RestartSource : public StreamTest {
 protected:
  /// The waits between attempts that each fail after a second, until the last error surfaces.
  Times waits(RestartOptions options) {
    Times starts;
    const Source<int> attempt =
        range(0, 1) | Flow<int, int>{flow::initial_delay(1s) | flow::map([&](int /*x*/) -> int {
                                       starts.push_back(clock.elapsed());
                                       throw Boom{"attempt " + std::to_string(starts.size())};
                                     })};
    auto out = probe(Source<int>{source::restart_on_failure(attempt, std::move(options))}).request(1);
    clock.advance(1min);
    if (starts.size() < 20) out.expect_failure<Boom>("attempt " + std::to_string(starts.size()));
    out.cancel();
    Times between;
    for (std::size_t i = 1; i < starts.size(); ++i) between.push_back(starts[i] - starts[i - 1] - 1s);
    return between;
  }

  SinkProbe<int> all_of(const Source<int>& source) { return probe(source).request(99); }

  CapturedLog log;
  const Source<int> one_then_boom = range(1, 3) | throw_on(2);
};

TEST_F(RestartSource, DelaysGrowAndTheLastErrorSurfaces) {
  EXPECT_EQ(waits({.min_backoff = 100ms, .max_backoff = 1s, .jitter = 0, .max_restarts = 5}),
            (Times{100ms, 200ms, 400ms, 800ms, 1s}));
  EXPECT_NE(log.text().find("restarts after a failure: attempt 5"), std::string::npos);
}

TEST_F(RestartSource, JitterSpreadsTheWaitsWithinTheLimits) {
  const Times seen = waits({.min_backoff = 100ms, .max_backoff = 300ms, .jitter = 0.5, .max_restarts = 15});
  ASSERT_EQ(seen.size(), 15U);
  EXPECT_TRUE(seen[0] >= 100ms && seen[0] <= 150ms);
  for (std::size_t i = 1; i < seen.size(); ++i) EXPECT_TRUE(seen[i] >= 200ms && seen[i] <= 300ms);
  EXPECT_GT(std::set(seen.begin(), seen.end()).size(), 10U);
}

TEST_F(RestartSource, ARunThatLastsResetsTheCountOnlyIfAsked) {
  const Times seen = waits({.jitter = 0, .max_restarts = 1, .reset_after = 1s});
  EXPECT_EQ(seen, Times(53, 100ms));
}

TEST_F(RestartSource, ShutdownCompletesOneThatIsEndless) {
  auto out = all_of(source::restart(range(1, 3), {.min_backoff = 1h, .max_backoff = 1h}));
  EXPECT_TRUE(rt.shutdown(1s));
  out.expect_all({1, 2}).expect_complete();
}

TEST_F(RestartSource, BadOptionsAreRefused) {
  for (const RestartOptions& options :
       {RestartOptions{.min_backoff = 0s}, RestartOptions{.min_backoff = 1min}, RestartOptions{.jitter = 1.5},
        RestartOptions{.reset_after = 0s}}) {
    EXPECT_THROW(source::restart(one_then_boom, options), std::invalid_argument);
  }
}

TEST_F(RestartSource, RetryWhenWaitsForTheAnswerAndHidesNoFailure) {
  auto out = all_of(retry_when(one_then_boom, When{flow::take(2) | flow::delay(1s)}));
  out.expect(1).expect_nothing();
  clock.advance(1s);
  out.expect(1).expect_nothing();
  clock.advance(1s);
  out.expect(1).expect_failure<Boom>();
}

TEST_F(RestartSource, RetryWhenFailsAsItsFlowDoes) {
  const When refuse = flow::map([](const std::exception_ptr& error) -> std::exception_ptr {
    throw Error{"no retry after " + describe(error)};
  });
  all_of(retry_when(one_then_boom, refuse)).expect(1).expect_failure<Error>("no retry after boom");
  all_of(retry_when(range(1, 2), refuse)).expect(1).expect_complete();
}

TEST_F(RestartSource, RepeatWhenIsToldTheNumberOfRuns) {
  const Flow<std::size_t, std::size_t> slower =
      flow::take(3) | flow::delay_with([](std::size_t runs) { return runs * 1s; });
  EXPECT_EQ(collect(Source<int>{repeat_when(range(1, 2), slower)}), (Ints{1, 1, 1, 1}));
  EXPECT_EQ(clock.elapsed(), 6s);
  all_of(repeat_when(one_then_boom, slower)).expect(1).expect_failure<Boom>();
}

}  // namespace
}  // namespace penstock::source_restart_test
