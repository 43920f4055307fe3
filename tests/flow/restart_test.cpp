#include <penstock/flow/restart.hpp>
#include <penstock/flow/retry.hpp>
#include <support/stream_test.hpp>

#include <optional>

namespace penstock::flow_restart_test {
namespace {

using IntFlow = Flow<int, int>;
using Decide = std::function<std::optional<int>(int, int)>;

class RestartFlow : public StreamTest {
 protected:
  SinkProbe<int> through(const Source<int>& source, const IntFlow& flow) {
    return probe(Source<int>{source | flow}).request(99);
  }

  SourceProbe<int> in;
  const IntFlow same = throw_on(-1);
};

TEST_F(RestartFlow, LogsTheElementThatItLost) {
  CapturedLog log;
  auto out = through(range(1, 11), flow::restart_on_failure(throw_on(5), {.jitter = 0}));
  clock.advance(99ms);
  out.expect_all({1, 2, 3, 4}).expect_nothing();
  clock.advance(1ms);
  out.expect_all({6, 7, 8, 9, 10}).expect_complete();
  EXPECT_NE(log.text().find("restarts after a failure: boom (the run took 5 elements; 1 lost"),
            std::string::npos)
      << log.text();
}

// Each element comes out or is counted as lost, wherever the boundaries are.
void check_accounts(Engine& engine, const IntFlow& inner, int count) {
  std::size_t lost = 0;
  std::size_t emitted = 0;
  bool gave_up = false;
  const auto note = [&](const RestartReport& report) {
    lost += report.lost.value();
    gave_up = !report.wait;
  };
  const IntFlow restarted = flow::restart(inner, {.min_backoff = 1us, .on_restart = note});
  const auto done =
      (range(1, count + 1) | restarted | sink::for_each([&](int /*x*/) { ++emitted; })).run(engine);
  const std::exception_ptr error = done.error();
  EXPECT_TRUE(error ? holds<Boom>(error) : !gave_up) << describe(error);
  EXPECT_GE(lost, 1U);
  EXPECT_EQ(emitted + lost, static_cast<std::size_t>(count));
}

TEST(RestartFlowAccounts, AddUpFusedAndAsync) {
  const IntFlow async = throw_on(5).async();
  for (const int count : {10, 5000}) {
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
      testkit::VirtualRuntime rt{{.shuffle = seed}};
      check_accounts(rt, throw_on(5), count);
      check_accounts(rt, async, count);
    }
    Runtime rt;
    for (int round = 0; round < 10; ++round) check_accounts(rt, async, count);
  }
}

TEST_F(RestartFlow, GivesUpAfterTheLastRestart) {
  const CapturedLog quiet;
  auto out = through(in.source(), flow::restart(throw_on(0), {.max_restarts = 1}));
  in.send(0).send(1).send(0).send(2);
  clock.advance(1s);
  out.expect(1).expect_failure<Boom>();
  EXPECT_TRUE(holds<Boom>(in.cause()));
}

TEST_F(RestartFlow, AFailureOnTheLastElementIsNoSuccess) {
  const CapturedLog quiet;
  for (const IntFlow& inner : {throw_on(2), IntFlow{throw_on(2).async()}}) {
    through(range(1, 3), flow::restart(inner)).expect(1).expect_failure<Boom>();
  }
}

TEST_F(RestartFlow, OnlyOneFormRestartsAFlowThatCompletes) {
  const IntFlow two = flow::take(2);
  auto again = through(range(1, 6), flow::restart(two));
  auto once = through(range(1, 6), flow::restart_on_failure(two));
  clock.advance(1s);
  again.expect_all({1, 2, 3, 4, 5}).expect_complete();
  once.expect_all({1, 2}).expect_complete();
}

TEST_F(RestartFlow, UpstreamsFailureIsNoCauseToRestart) {
  CapturedLog log;
  through(range(1, 6) | throw_on(2), flow::restart(same)).expect(1).expect_failure<Boom>();
  EXPECT_EQ(log.text(), "");
}

TEST_F(RestartFlow, RetryBacksOffAndEmitsTheLastResult) {
  const Decide below_ten = [](int x, int result) {
    return result < 10 ? std::optional{x + 1} : std::nullopt;
  };
  auto out = through(ints({1, 9, 20}), flow::retry(same, below_ten, {.min_backoff = 1s, .jitter = 0}));
  clock.advance(7s - 1ns);
  out.expect_nothing();
  clock.advance(1ns);
  out.expect(4).expect_nothing();
  clock.advance(1s);
  out.expect(10).expect(20).expect_complete();
}

TEST_F(RestartFlow, RetryNoticesAFlowThatBreaksItsRule) {
  const Decide always = [](int x, int /*result*/) { return std::optional{x}; };
  const IntFlow twice = flow::map_concat([](int x) { return Ints{x, x}; });
  through(range(1, 3), flow::retry(twice, always)).expect_failure<Error>("more than one result");
  through(range(1, 3), flow::retry(IntFlow{flow::take(1)}, always))
      .expect_failure<Error>("ended before a retry");
}

TEST_F(RestartFlow, RetryObeysSupervision) {
  const Decide throws = [](int x, int /*result*/) { return x == 3 ? throw Boom{} : std::optional<int>{}; };
  const IntFlow retried = flow::retry(same, throws);
  through(range(1, 6), retried).expect_all({1, 2}).expect_failure<Boom>();
  through(range(1, 6), retried.supervised(Directive::resume)).expect_all({1, 2, 4, 5}).expect_complete();
}

}  // namespace
}  // namespace penstock::flow_restart_test
