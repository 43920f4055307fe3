#include <penstock/core/support/fence.hpp>
#include <penstock/flow/throttle.hpp>
#include <penstock/flow/timeout.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/runtime/system_clock.hpp>
#include <penstock/source/cycle.hpp>
#include <support/stream_test.hpp>

#include <array>
#include <future>
#include <thread>

namespace penstock::scheduler_test {
namespace {

struct RunQueues : testing::Test {
  /// The number of the actor whose turn it is; -1 if there is none.
  int pop(detail::RunQueue& from) {
    const detail::Runnable* const actor = from.pop(nullptr, {});
    return actor != nullptr ? static_cast<int>(actor - actors.data()) : -1;
  }

  std::array<detail::Runnable, 4> actors;
  detail::RunQueue queue;
};

TEST_F(RunQueues, LetTheActorThatWasWokenLastGoNext) {
  queue.push(actors[0]);
  queue.push_to_slot(actors[1]);
  queue.push_to_slot(actors[2]);
  EXPECT_EQ((Ints{pop(queue), pop(queue), pop(queue), pop(queue)}), (Ints{2, 0, 1, -1}));
}

TEST_F(RunQueues, DoNotLetActorsThatWakeEachOtherStarveAThird) {
  queue.push(actors[2]);
  Ints turns;
  for (std::size_t i = 0; i < 4; ++i) {
    queue.push_to_slot(actors[i % 2]);
    turns.push_back(pop(queue));
  }
  EXPECT_EQ(turns, (Ints{0, 1, 0, 2}));
  EXPECT_EQ(pop(queue), 1);
}

TEST_F(RunQueues, GiveAThiefThoseThatHaveWaitedLongestAndTheSlotLast) {
  queue.push_to_slot(actors[2]);
  queue.push(actors[0]);
  queue.push(actors[1]);
  detail::RunQueue thief;
  EXPECT_TRUE(thief.steal_from(queue, 2));
  EXPECT_EQ(queue.size(), 1U);
  EXPECT_TRUE(thief.steal_from(queue, 2));
  EXPECT_FALSE(thief.steal_from(queue, 2));
  EXPECT_EQ((Ints{pop(thief), pop(thief), pop(thief), pop(thief)}), (Ints{0, 1, 2, -1}));
}

Source<int> endless() { return source::repeat(0); }

/// Counts the elements of a stream.
struct alignas(64) Progress {
  Sink<int, Future<void>> sink() {
    return sink::for_each([this](int /*x*/) { count.fetch_add(1, std::memory_order_relaxed); });
  }
  std::atomic<long> count{0};
};

void await_progress(const auto& all, long more) {
  std::vector<long> goals;
  for (const Progress& one : all) goals.push_back(one.count + more);
  for (std::size_t i = 0; i < all.size(); ++i)
    ASSERT_TRUE(eventually([&] { return all[i].count >= goals[i]; }));
}

TEST(SixteenWorkers, ShareNothingWhileTheirStreamsDoNot) {
  std::array<Progress, 48> progress;
  Runtime rt{{.threads = 16}};
  detail::Scheduler& scheduler = static_cast<detail::SystemClock&>(rt.clock()).scheduler();
  scheduler.set_patience(1h);  // sixteen on a few cores would all look held up

  const Flow<int, int> with_wakes = flow::boundary({.buffer = 1});
  const Flow<int, int> with_timers =
      flow::flat_map_concat([](int x) { return source::single(x) | flow::idle_timeout(1h); });
  const std::array<Source<int>, 3> kinds{endless(), endless() | with_wakes, endless() | with_timers};
  std::vector<Future<void>> runs;
  for (std::size_t i = 0; i < progress.size(); ++i)
    runs.push_back((kinds[i % 3] | progress[i].sink()).run(rt));

  std::uint64_t steps = 1;
  for (int tries = 0; tries < 50 && steps > 0; ++tries) {  // until they have spread over the workers
    const std::uint64_t before = scheduler.shared_steps();
    await_progress(progress, 50);
    steps = scheduler.shared_steps() - before;
  }
  EXPECT_EQ(steps, 0U);
  EXPECT_GT(scheduler.shared_steps(), 16U);
  for (const auto& run : runs) run.cancel();
  rt.wait();
}

TEST(AWorkerThatIsBlocked, HoldsUpNeitherItsActorsNorItsTimersThoughTheOtherIsBusy) {
  std::array<Progress, 8> progress;
  Runtime rt{{.threads = 2}};
  std::vector<Future<void>> runs;
  const std::array<Source<int>, 2> kinds{endless(), endless() | flow::throttle(1, 1ms)};
  for (std::size_t i = 0; i < progress.size(); ++i)
    runs.push_back((kinds[i % 2] | progress[i].sink()).run(rt));

  for (int round = 0; round < 4; ++round) {
    std::promise<void> blocked;
    std::promise<void> freed;
    const auto block = [&](int /*x*/) {
      blocked.set_value();
      freed.get_future().wait();
    };
    const auto blocker = (source::single(0) | sink::for_each(block)).run(rt);
    blocked.get_future().wait();
    await_progress(progress, 3);
    freed.set_value();
    blocker.get();
  }
  for (const auto& run : runs) run.cancel();
  rt.wait();
}

TEST(WaitingForARuntime, IncludesARunThatAnotherBeginsAsItEnds) {
  std::atomic<int> left = 200;
  Runtime rt{{.threads = 4}};
  std::function<void(int)> begin_next = [&](int /*x*/) {
    if (--left > 0) (source::single(0) | flow::boundary() | sink::for_each(begin_next)).run(rt);
  };
  begin_next(0);
  rt.wait();
  EXPECT_EQ(left, 0);
}

TEST(Bursts, NeedNoFenceOfAllThreadsOnceTheWritersSliceHasEnded) {
  testkit::VirtualRuntime rt;
  const auto before = detail::fences_of_all_threads();
  const auto spread = flow::flat_map_concat([](auto /*tick*/) { return source::iota(0, 1000); });
  const auto in = source::tick(1ms) | flow::take(20) | spread;
  EXPECT_EQ((in | flow::boundary({.buffer = 2000}) | sink::count()).run(rt).get(), 20'000U);
  EXPECT_EQ(detail::fences_of_all_threads(), before);
}

TEST(Bursts, FromAWriterThatBlocksHaveItKeepToItsOwnFenceForAWhile) {
  if (!detail::can_fence_all_threads()) GTEST_SKIP() << "this system has no membarrier";
  detail::FencePolicy policy;
  int bursts = 0;
  for (; bursts < 1000 && policy.allows_unfenced_writes(); ++bursts) {
    policy.fence();
    std::this_thread::sleep_for(1ms);
    policy.note_fenced_write();
  }
  EXPECT_GT(bursts, 1);
  EXPECT_LT(bursts, 50);
  EXPECT_TRUE(eventually([&] { return policy.allows_unfenced_writes(); }));
}

}  // namespace
}  // namespace penstock::scheduler_test
