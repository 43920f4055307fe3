#include <atomic>
#include <memory>
#include <numeric>
#include <thread>

#include "fixture.hpp"

namespace penstock::submit_test {
namespace {

using namespace guard_helpers;
using testing::ElementsAre;
using testing::HasSubstr;

using GuardSubmit = GuardFixture;

TEST_F(GuardSubmit, GivesTheResultOrTheTasksOwnException) {
  EXPECT_EQ(guard.submit(note(7)).get(), 7);
  EXPECT_EQ(error_of<std::runtime_error>([&] { guard.submit(fail_with("jammed")).get(); }), "jammed");
  const Future<void> nothing = guard.submit([](Journal& all) { all.push_back(8); });
  nothing.get();
  EXPECT_THAT(journal(), ElementsAre(7, 8));
}

TEST_F(GuardSubmit, TakesWhatCannotBeCopied) {
  const Guard owner{rt, std::make_unique<int>(4)};
  auto add = [term = std::make_unique<int>(3)](auto& owned) { return std::make_unique<int>(*owned + *term); };
  EXPECT_EQ(*owner.submit(std::move(add)).get(), 7);
}

TEST_F(GuardSubmit, RunsTheHighestFirstAndEqualsInOrder) {
  occupy();
  const int priorities[] = {priority::lowest, priority::low, 0, priority::high, priority::highest, 1, 0};
  int number = 0;
  for (const int priority : priorities) guard.submit(note(++number), {.priority = priority});
  release.open();
  EXPECT_THAT(journal(), ElementsAre(0, 5, 4, 6, 3, 7, 2, 1));
}

TEST_F(GuardSubmit, RunsOneAtATimeAndKeepsEachThreadsOrder) {
  constexpr int threads = 4, each = 2000;
  {
    std::vector<std::jthread> submitters;
    for (int thread = 0; thread < threads; ++thread) {
      submitters.emplace_back([this, thread] {
        for (int i = 0; i < each; ++i) guard.submit(note(thread * each + i), {.priority = thread % 2});
      });
    }
  }
  Journal seen = journal(), all(threads * each);
  std::iota(all.begin(), all.end(), 0);
  std::ranges::stable_sort(seen, {}, [](int number) { return number / each; });
  EXPECT_EQ(seen, all);
}

TEST_F(GuardSubmit, ATaskCancelledWhileQueuedEndsAtOnceAndNeverRuns) {
  occupy();
  const auto doomed = guard.submit(note(1));
  guard.submit(note(2));
  doomed.cancel();
  EXPECT_THROW(doomed.get(), Cancelled);
  release.open();
  EXPECT_THAT(journal(), ElementsAre(0, 2));
}

TEST_F(GuardSubmit, ATaskCancelledWhileRunningFinishesFirst) {
  const auto running = occupy();
  running.cancel();
  EXPECT_FALSE(running.ready());
  release.open();
  EXPECT_THROW(running.get(), Cancelled);
  EXPECT_THAT(journal(), ElementsAre(0));
}

TEST_F(GuardSubmit, ACancelThatRacesWithTheTaskAlwaysEndsItsFuture) {
  for (int round = 0; round < 2000; ++round) {
    const auto future = guard.submit(note(round));
    future.cancel();
    const auto error = future.error();
    ASSERT_TRUE(error ? holds<Cancelled>(error) : future.get() == round);
  }
}

TEST_F(GuardSubmit, CapturesAreGoneWhenTheFutureIsReady) {
  const auto witness = std::make_shared<int>();
  guard.submit([witness](Journal&) {}).get();
  EXPECT_EQ(witness.use_count(), 1);
}

TEST_F(GuardSubmit, AFullPriorityRefusesMoreButLocksNothingElseOut) {
  guard = Guard<Journal>{rt, {}, {.capacity = 2}};
  occupy();
  const auto doomed = guard.submit(note(1));
  guard.submit(note(2));
  EXPECT_THAT(error_of<BufferOverflow>([&] { guard.submit(note(3)).get(); }), HasSubstr("priority 0"));
  guard.submit(note(4), {.priority = priority::high});
  doomed.cancel();
  guard.submit(note(5));
  const auto streamed = collect(rt, task(note(6)));
  release.open();
  EXPECT_THAT(journal(), ElementsAre(0, 4, 2, 5, 6));
}

TEST_F(GuardSubmit, RefusesOptionsThatMakeNoSense) {
  EXPECT_THROW((Guard<Journal>{rt, {}, {.capacity = 0}}), std::invalid_argument);
  EXPECT_THROW(task(note(1), {.buffer = 0}), std::invalid_argument);
  EXPECT_THROW(task(note(1), {.stall = Duration{-1}}), std::invalid_argument);
  EXPECT_THROW((void)guard.flow([](Journal&, int) {}, {.in_flight = 0}), std::invalid_argument);
}

using GuardHooks = GuardFixture;

TEST_F(GuardHooks, AnUrgentTaskThatComesDuringRecoveryGoesFirst) {
  guard = Guard<Journal>{rt, {}, {.recover = held(-1)}};
  guard.submit(note(1));
  EXPECT_TRUE(guard.submit(fail_with("jammed")).error());
  guard.submit(note(2));
  started.wait();
  guard.submit(note(3), {.priority = priority::high});
  release.open();
  EXPECT_THAT(journal(), ElementsAre(1, -1, 3, 2));
}

TEST_F(GuardHooks, NoTaskRunsUntilRecoveryHasSucceeded) {
  int refusals = 2;
  const auto recover = [&](Journal& all) {
    return refusals-- > 0 ? fail_with("still stuck")(all) : note(-1)(all);
  };
  guard = Guard<Journal>{rt, {}, {.recover = recover}};
  EXPECT_TRUE(guard.submit(fail_with("jammed")).error());
  EXPECT_EQ(describe(guard.submit(note(1)).error()), "still stuck");
  EXPECT_EQ(describe(collect(rt, task(note(2))).error()), "still stuck");
  guard.submit(note(3));
  EXPECT_THAT(journal(), ElementsAre(-1, 3));
}

TEST_F(GuardHooks, PrepareRunsBeforeEachTask) {
  guard = Guard<Journal>{rt, {}, {.prepare = note(-1)}};
  guard.submit(note(1));
  EXPECT_THAT(journal(), ElementsAre(-1, 1, -1));
}

}  // namespace
}  // namespace penstock::submit_test
