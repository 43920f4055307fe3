#include <penstock/guard/detail/device_news.hpp>
#include <penstock/testkit/sink_probe.hpp>
#include <penstock/testkit/virtual_runtime.hpp>

#include <gmock/gmock.h>

#include <stop_token>

#include "fixture.hpp"

namespace penstock::guard_stopping_test {
namespace {

using namespace std::chrono_literals;
using namespace guard_helpers;
using testing::ElementsAre;

class GuardStopping : public GuardFixture {
 protected:
  using Watcher = std::function<int(Journal&, std::stop_token)>;

  /// Runs until its token is set, and then notes -1.
  static Watcher watcher(Gate& begun) {
    return [&begun](Journal& all, const std::stop_token& stop) {
      Gate stopped;
      const std::stop_callback callback{stop, [&] { stopped.open(); }};
      begun.open();
      stopped.wait();
      return all.emplace_back(-1);
    };
  }

  Source<int> poll(Task f, const PollOptions& options) const { return guard.poll(std::move(f), options); }
};

TEST_F(GuardStopping, CancellingAFutureOrAStreamSetsTheTokenOfItsTask) {
  const auto submitted = guard.submit(watcher(started));
  started.wait();
  submitted.cancel();
  EXPECT_THROW(submitted.get(), Cancelled);

  Gate again;
  const auto streamed = collect(rt, guard.task(watcher(again)));
  again.wait();
  streamed.cancel();
  EXPECT_THROW(streamed.get(), Cancelled);
  EXPECT_THAT(journal(), ElementsAre(-1, -1));
}

TEST_F(GuardStopping, AShutdownSetsTheTokenOnceTheGraceIsOver) {
  const auto running = guard.submit(watcher(started));
  started.wait();
  EXPECT_FALSE(rt.shutdown(1ms));
  EXPECT_EQ(running.get(), -1);
}

TEST_F(GuardStopping, CancelQueuedFailsWhatWaitsEvenAStreamThatHasOnlyJustBeenRun) {
  for (int round = 0; round < 50; ++round) {
    Gate go;
    Gate begun;
    const auto running = guard.submit(Task{[&](Journal&) { return begun.open(), go.wait(), 7; }});
    begun.wait();
    const auto submitted = guard.submit(note(1));
    const auto streamed = collect(rt, task(note(2)));
    EXPECT_EQ(guard.cancel_queued(), 2U);
    go.open();
    EXPECT_THROW(submitted.get(), Cancelled);
    EXPECT_THROW(streamed.get(), Cancelled);
    EXPECT_EQ(running.get(), 7);
  }
  EXPECT_THAT(journal(), ElementsAre());
}

TEST_F(GuardStopping, TheLastTaskFollowsTheRunningOneAndNothingElseRuns) {
  const auto running = guard.submit(watcher(started));
  started.wait();
  const auto queued = guard.submit(note(1), {.priority = priority::highest});
  const auto last = guard.close([](Journal& all) { return all; });
  EXPECT_EQ(guard.cancel_queued(), 0U);
  EXPECT_THROW(guard.submit(note(2)).get(), Aborted);
  EXPECT_THROW(guard.close(note(3)).get(), Aborted);
  EXPECT_THAT(last.get(), ElementsAre(-1));
  EXPECT_THROW(queued.get(), Aborted);
}

TEST_F(GuardStopping, TheLastTaskIsTriedThoughRecoveryFailsAndThenTheResourceIsFinished) {
  Journal left;
  const Guard<Journal> broken{
      rt, {}, {.recover = fail_with("beyond repair"), .finish = [&](Journal& all) { left = all; }}};
  EXPECT_TRUE(broken.submit(fail_with("first")).error());
  EXPECT_EQ(broken.close(note(9)).get(), 9);
  broken.close();
  EXPECT_THAT(left, ElementsAre(9));
}

TEST_F(GuardStopping, APollBacksOffByDoublingAndAnswersAgainAfterASuccess) {
  std::vector<Duration> waits;
  const Task flaky = [calls = 0](Journal&) mutable {
    return ++calls % 5 != 0 ? throw std::runtime_error{"dead"} : calls;
  };
  const auto note_wait = [&](const PollMiss& miss) {
    if (miss.failure) waits.push_back(miss.wait);
  };
  const auto polls = poll(flaky, {.every = 1us, .backoff = 1ms, .max_backoff = 4ms, .on_miss = note_wait});
  EXPECT_THAT(collect(rt, polls | flow::take(2)).get(), ElementsAre(5, 10));
  EXPECT_THAT(waits, ElementsAre(1ms, 2ms, 4ms, 4ms, 1ms, 2ms, 4ms, 4ms));
}

TEST_F(GuardStopping, APollRefusesTimesThatMakeNoSense) {
  for (const PollOptions& bad :
       {PollOptions{.every = 0s}, {.backoff = 0s}, {.backoff = 2ns, .max_backoff = 1ns}}) {
    EXPECT_THROW((void)poll(note(1), bad), std::invalid_argument);
  }
  const auto least = poll(note(1), {.every = 1ns, .backoff = 1ns, .max_backoff = 1ns});
  EXPECT_THAT(collect(rt, least | flow::take(2)).get(), ElementsAre(1, 1));
}

TEST_F(GuardStopping, APollWhoseReportThrowsFails) {
  const auto give_up = [](const PollMiss& miss) { std::rethrow_exception(miss.failure); };
  const auto polled = collect(rt, poll(fail_with("dead"), {.on_miss = give_up}));
  EXPECT_EQ(error_of<std::runtime_error>([&] { polled.get(); }), "dead");
}

TEST_F(GuardStopping, APollBehindABusyGuardIsQueuedOnceAndCompletesWhenTheGuardCloses) {
  occupy();
  const auto polled =
      collect(rt, poll(note(1), {.every = 1us, .backoff = 1us, .on_miss = [](const PollMiss&) {}}));
  for (int round = 0; round < 20; ++round) {
    std::size_t queued = 0;
    ASSERT_TRUE(eventually([&] { return (queued = guard.cancel_queued()) > 0; }));
    EXPECT_EQ(queued, 1U);
  }
  guard.close(note(2));
  EXPECT_THAT(polled.get(), ElementsAre());
}

TEST_F(GuardStopping, OnlyAGuardOfADeviceHasStates) {
  EXPECT_THROW((void)guard.state(), std::invalid_argument);
}

TEST_F(GuardStopping, AReaderOfStatesLosesTheOldestOnlyWhenItIsOver64Behind) {
  for (const int behind : {64, 65}) {
    testkit::VirtualRuntime on_this_thread;
    const auto news = std::make_shared<detail::DeviceNews>();
    const auto phase = flow::map([](const ConnectionState& state) { return int{state.phase}; });
    auto out = testkit::probe(on_this_thread, Source<int>{Guard<Journal>{rt, {}, {}, news}.state() | phase});
    for (int i = 1; i < behind; ++i) news->states.post({ConnectionState::connected});
    const std::vector<int> seen = out.request(100).received();
    ASSERT_EQ(seen.size(), 64U);
    EXPECT_EQ(seen.front(), behind == 64 ? ConnectionState::connecting : ConnectionState::connected);
    out.cancel();
  }
}

}  // namespace
}  // namespace penstock::guard_stopping_test
