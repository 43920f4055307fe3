#include <penstock/flow/delay.hpp>
#include <penstock/flow/map_blocking.hpp>
#include <penstock/flow/map_parallel.hpp>
#include <penstock/runtime/when.hpp>
#include <support/stream_test.hpp>

#include <gmock/gmock.h>

#include <atomic>
#include <latch>
#include <set>
#include <thread>

namespace penstock::blocking_test {
namespace {

using testing::HasSubstr;

void wait_for_stop(const std::stop_token& stop) {
  std::latch stopped{1};
  const std::stop_callback on_stop{stop, [&] { stopped.count_down(); }};
  stopped.wait();
}

// As the project's tour gives it.
void blocking(Runtime& rt) {  // Runtime rt{{.blocking_threads = 8}}: beyond that, work queues
  Future<int> answer = rt.spawn_blocking([] { return 42; });
  auto slow = flow::map_blocking(4, [](int x) { return x; });   // waits: on the blocking pool, in order
  auto heavy = flow::map_parallel(2, [](int x) { return x; });  // computes: on the scheduler, in order
  (source::iota(0, 9) | slow | heavy | flow::delay(1ms) | sink::ignore()).run(rt).get();
}

TEST(Tour, BlockingWorkRuns) {
  Runtime rt{{.blocking_threads = 8}};
  EXPECT_NO_THROW(blocking(rt));
}

TEST(SpawnBlocking, GivesTheValueOrTheExceptionAndDropsItsCapturesFirst) {
  Runtime rt;
  const auto token = std::make_shared<int>(7);
  EXPECT_EQ(
      *rt.spawn_blocking([token, own = std::make_unique<int>(3)]() mutable { return std::move(own); }).get(),
      3);
  EXPECT_EQ(token.use_count(), 1);
  EXPECT_THROW(rt.spawn_blocking([] { throw Boom{}; }).get(), Boom);
}

TEST(SpawnBlocking, LeavesTheSchedulerFree) {
  Runtime rt{{.threads = 1}};
  std::latch ticked{1};
  const auto job = rt.spawn_blocking([&] { ticked.wait(); });
  EXPECT_EQ((source::tick(1ms) | flow::take(3) | sink::count()).run(rt).get(), 3U);
  EXPECT_FALSE(job.ready());
  ticked.count_down();
  job.get();
}

TEST(SpawnBlocking, RunsAsManyAtOnceAsAllowedAndQueuesTheRest) {
  std::latch three_run{3};
  std::latch go_on{1};
  std::atomic<int> begun{0};
  Runtime rt{{.blocking_threads = 3}};
  std::vector<Future<std::thread::id>> jobs;
  for (int i = 0; i < 20; ++i) {
    jobs.push_back(rt.spawn_blocking([&] {
      if (++begun <= 3) three_run.count_down();
      go_on.wait();
      return std::this_thread::get_id();
    }));
  }
  three_run.wait();
  EXPECT_THAT(rt.blocking_pool().unfinished(), HasSubstr("3 running and 17 queued"));
  go_on.count_down();
  const auto threads = when_all(jobs).get();
  EXPECT_EQ(std::set(threads.begin(), threads.end()).size(), 3U);
}

TEST(SpawnBlocking, StartsThreadsOnDemandAndRetiresThemWhenIdle) {
  static std::atomic<int> alive{0};
  struct Counted {
    Counted() { ++alive; }
    ~Counted() { --alive; }
  };
  Runtime rt{{.blocking_idle = 1ms}};
  for (int round = 0; round < 2; ++round) {
    std::latch together{4};
    for (int i = 0; i < 4; ++i) {
      rt.spawn_blocking([&] {
        thread_local const Counted thread;
        together.arrive_and_wait();
      });
    }
    rt.wait();
    EXPECT_TRUE(together.try_wait());
    EXPECT_TRUE(eventually([] { return alive == 0; }));
  }
}

TEST(SpawnBlocking, FinishesDroppedWorkInOrderBeforeTheRuntimeIsGone) {
  Ints seen;
  {
    Runtime rt{{.blocking_threads = 1}};
    rt.spawn_blocking(wait_for_stop);
    for (int i = 0; i < 3; ++i) rt.spawn_blocking([&seen, i] { seen.push_back(i); });
  }
  EXPECT_EQ(seen, (Ints{0, 1, 2}));
}

TEST(SpawnBlocking, CancelWithdrawsAQueuedJobAndTellsARunningOne) {
  Runtime rt{{.blocking_threads = 1}};
  const auto running = rt.spawn_blocking(wait_for_stop);
  const auto queued = rt.spawn_blocking([] { ADD_FAILURE() << "it ran"; });
  queued.cancel();
  EXPECT_THROW(queued.get(), Cancelled);
  running.cancel();
  running.get();
}

TEST(SpawnBlocking, RefusesBadOptionsAFullQueueAndWaitingForItself) {
  EXPECT_THROW(Runtime({.blocking_threads = 0}), std::invalid_argument);
  Runtime rt{{.blocking_threads = 1, .blocking_queue = 1}};
  EXPECT_THAT(describe(rt.spawn_blocking([&] { rt.wait(); }).error()), HasSubstr("wait for itself"));
  rt.wait();
  rt.spawn_blocking(wait_for_stop);
  rt.spawn_blocking([] {});
  EXPECT_THROW(rt.spawn_blocking([] {}).get(), BufferOverflow);
}

TEST(BlockingScenario, ShutdownStopsOneJobAndReportsTheOtherWithoutWaitingForIt) {
  CapturedLog log;
  std::latch outlasted{1};
  bool finished = false;
  {
    Runtime rt;
    const auto watchful = rt.spawn_blocking(wait_for_stop);
    const int line = __LINE__ + 1;
    const auto deaf = rt.spawn_blocking([&] { finished = (outlasted.wait(), true); });
    EXPECT_FALSE(rt.shutdown(200ms));
    watchful.get();
    EXPECT_FALSE(deaf.ready());
    EXPECT_THAT(log.text(), HasSubstr("job at blocking_test.cpp:" + std::to_string(line)));
    EXPECT_THROW(rt.spawn_blocking([] {}).get(), Aborted);
    outlasted.count_down();
  }
  EXPECT_TRUE(finished);
}

TEST(BlockingScenario, AJobInAPoolOfOneCanWaitForAStreamThatNeedsThePool) {
  Runtime rt{{.blocking_threads = 1}};
  const auto stream =
      range(0, 4) | flow::map_blocking(2, [](int x) { return x; }) | sink::fold(0, std::plus{});
  std::vector<Future<int>> jobs;
  for (int i = 0; i < 300; ++i) jobs.push_back(rt.spawn_blocking([&] { return stream.run(rt).get(); }));
  EXPECT_EQ(when_all(jobs).get(), Ints(300, 6));
}

TEST(SpawnBlocking, AJobCanWaitForOneThatIsQueuedBehindIt) {
  Runtime rt{{.blocking_threads = 1}};
  const Promise<Future<int>> later_job;
  const auto first = rt.spawn_blocking([job = later_job.future()] { return job.get().get(); });
  later_job.set(rt.spawn_blocking([] { return 5; }));
  EXPECT_EQ(first.get(), 5);
}

TEST(SpawnBlocking, NestingTooDeepFailsRatherThanHangs) {
  Runtime rt{{.blocking_threads = 1}};
  std::function<int(int)> nest = [&](int depth) {
    return depth == 0 ? 0 : 1 + rt.spawn_blocking([&, depth] { return nest(depth - 1); }).get();
  };
  EXPECT_EQ(nest(100), 100);
  const CapturedLog quiet;
  EXPECT_THAT([&] { nest(300); }, testing::ThrowsMessage<Error>(HasSubstr("too many blocking jobs wait")));
  rt.wait();
}

TEST(SpawnBlocking, ARuntimeEndsThoughHundredsOfItsThreadsEndAtOnce) {
  constexpr int threads = 300;
  for (int round = 0; round < 5; ++round) {
    std::latch all_started{threads};
    Runtime rt{{.blocking_threads = threads}};
    std::vector<Future<int>> jobs;
    jobs.reserve(threads);
    for (int i = 0; i < threads; ++i)
      jobs.push_back(rt.spawn_blocking([&] { return all_started.arrive_and_wait(), 1; }));
    EXPECT_EQ(when_all(jobs).get(), Ints(threads, 1));
  }
}

TEST(SpawnBlocking, TakesNoVirtualTimeUnlessItWaitsForSome) {
  testkit::VirtualRuntime rt;
  const auto hour = rt.sleep(1h);
  const auto job = rt.spawn_blocking([&] {
    for (int i = 0; i < 1000; ++i) std::this_thread::yield();
    rt.sleep(1s).get();
    for (int i = 0; i < 1000; ++i) std::this_thread::yield();
    return rt.clock().elapsed();
  });
  hour.get();
  EXPECT_EQ(job.get(), 1s);
}

}  // namespace
}  // namespace penstock::blocking_test
