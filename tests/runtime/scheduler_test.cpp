#include <penstock/core/support/fence.hpp>
#include <penstock/flow/throttle.hpp>
#include <penstock/flow/timeout.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/hot/subject.hpp>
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

void await_progress(auto& all, long more) {
  for (const Progress& one : all) {
    const long goal = one.count + more;
    ASSERT_TRUE(eventually([&] { return one.count >= goal; }));
  }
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
  for (int tries = 0; tries < 20 && steps > 0; ++tries) {  // until they have spread over the workers
    const std::uint64_t before = scheduler.shared_steps();
    await_progress(progress, 20);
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

struct Bursts : testing::Test {
  static constexpr int bursts = 200;
  static constexpr int burst = 2000;

  ~Bursts() override { EXPECT_LT(detail::fences_of_all_threads() - before, bursts / 5U); }

  Runtime rt{{.threads = 2}};
  const std::uint64_t before = detail::fences_of_all_threads();
};

TEST_F(Bursts, AfterATimerSeldomFenceAllThreads) {
  const auto spread = flow::flat_map_concat([](auto /*tick*/) { return source::iota(0, int{burst}); });
  const auto in = source::tick(1ms) | flow::take(bursts) | spread;
  EXPECT_EQ((in | flow::boundary({.buffer = burst}) | sink::count()).run(rt).get(), bursts * burst);
}

TEST_F(Bursts, FromAStageThatBlocksSeldomFenceAllThreads) {
  const auto pause = flow::map([](int x) {
    if (x % burst == 0) std::this_thread::sleep_for(1ms);
    return x;
  });
  const auto in = source::iota(0, bursts * burst) | pause;
  EXPECT_EQ((in | flow::boundary({.buffer = 2 * burst}) | sink::count()).run(rt).get(), bursts * burst);
}

TEST_F(Bursts, IntoASubjectSeldomFenceAllThreads) {
  const Subject<int> subject;
  const auto count = (subject.source() | sink::count()).run(rt);
  for (int x = 0; x < bursts * burst; ++x) {
    if (x % burst == 0) std::this_thread::sleep_for(1ms);
    subject.push(x);
  }
  subject.complete();
  EXPECT_EQ(count.get(), bursts * burst);
}

}  // namespace
}  // namespace penstock::scheduler_test
