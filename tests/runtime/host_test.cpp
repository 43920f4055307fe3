#include <penstock/flow/concat.hpp>
#include <penstock/flow/delay.hpp>
#include <penstock/flow/recover.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/group_by.hpp>
#include <penstock/graph/zip.hpp>
#include <penstock/guard/guard.hpp>
#include <penstock/runtime/coroutine.hpp>
#include <penstock/runtime/process.hpp>
#include <penstock/source/future.hpp>
#include <support/allocations.hpp>
#include <support/scratch.hpp>
#include <support/stream_test.hpp>

#include <gmock/gmock.h>
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>
#include <fstream>
#include <thread>

namespace penstock::host_test {

/// What the parent's threads own looks leaked in a child, which has none of them.
constinit bool is_forked_child = false;
extern "C" int __lsan_is_turned_off();
extern "C" int __lsan_is_turned_off() { return is_forked_child ? 1 : 0; }

namespace {

/// Each test has a process of its own, which is started afresh, and which a hang ends.
struct Host : testing::Test {
  Host() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

Runtime& global() {
  alarm(20);
  static Runtime rt;
  return rt;
}

/// `begin` must have its process exit with 3.
void expect_exit(void (*begin)()) { EXPECT_EXIT((begin(), pause()), testing::ExitedWithCode(3), ""); }

TEST_F(Host, MayExitFromAnyCallback) {
  expect_exit(
      [] { (source::single(1) | sink::for_each([](int /*x*/) { std::exit(3); })).run(global()).wait(); });
  expect_exit([] { global().spawn_blocking([] { std::exit(3); }).wait(); });
  expect_exit([] { Guard<int>{global(), 0}.submit([](int& /*resource*/) { std::exit(3); }).wait(); });
  expect_exit([] { global().sleep(50ms).on_ready([](const Future<void>& /*slept*/) { std::exit(3); }); });
}

TEST_F(Host, MayDestroyTheRuntimeFromOneOfItsCallbacks) {
  const Promise<void> gone;
  const Promise<int> go;
  auto rt = std::make_unique<Runtime>();
  const auto done = (source::future(go.future()) | sink::ignore()).run(*rt);
  done.on_ready([&rt, gone](const Future<void>& /*run*/) { rt.reset(), gone.set(); });
  go.set(1);
  EXPECT_TRUE(gone.future().wait_for(20s));
}

bool all_other_threads_sleep() {
  int awake = 0;
  for (const auto& thread : std::filesystem::directory_iterator{"/proc/self/task"}) {
    std::string status;
    std::getline(std::ifstream{thread.path() / "stat"}, status);
    if (status.find(") S ") == std::string::npos) ++awake;
  }
  return awake == 1;
}

int in_a_child_of(Runtime& rt, const Guard<int>& guard) {
  if (!eventually(all_other_threads_sleep)) return 6;  // one that starts may hold a sanitizer's lock
  if (fork() == 0) {
    is_forked_child = true;
    alarm(20);
    const auto refuses = [](const std::function<void()>& use) {
      try {
        use();
      } catch (const Error& error) {
        return std::string_view{error.what()}.find("parent process") != std::string_view::npos;
      }
      return false;
    };
    const bool refused = refuses([&] { (source::single(1) | sink::ignore()).run(rt).get(); }) &&
                         refuses([&] { rt.spawn_blocking([] {}).get(); }) &&
                         refuses([&] { guard.submit([](int& /*resource*/) {}).get(); });
    std::exit(refused ? 3 : 4);
  }
  int status = 0;
  wait(&status);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 5;
}

TEST_F(Host, MayForkAndExitAndTheChildIsToldWhatItCannotUse) {
  expect_exit([] {
    static const Guard<int> guard{global(), 0};
    std::exit(in_a_child_of(global(), guard));
  });
}

/// No thread can be started while it lives, as none can have such a stack.
class NoThreads {
 public:
  NoThreads() {
    pthread_getattr_default_np(&usual_);
    pthread_attr_t huge;
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, SIZE_MAX - (std::size_t{1} << 20U));
    pthread_setattr_default_np(&huge);
  }
  ~NoThreads() {
    pthread_setattr_default_np(&usual_);
    pthread_attr_destroy(&usual_);
  }

 private:
  pthread_attr_t usual_{};
};

TEST_F(Host, ThatHasNoThreadToGiveGetsErrorsAndThenAWorkingRuntime) {
  const CapturedLog quiet;
  Runtime rt;
  {
    const NoThreads none;
    EXPECT_THROW(Runtime{}, std::exception);
    EXPECT_TRUE(rt.sleep(1ms).wait_for(20s));
    EXPECT_THROW(rt.spawn_blocking([] {}).get(), std::exception);
    EXPECT_THROW((Guard<int>{rt, 0}.submit([](int& /*resource*/) {}).get()), std::exception);
  }
  EXPECT_NO_THROW(rt.sleep(1ms).get());
  EXPECT_EQ(rt.spawn_blocking([] { return 1; }).get(), 1);
  EXPECT_EQ((Guard<int>{rt, 2}.submit([](int& resource) { return resource; }).get()), 2);
}

TEST_F(Host, ThatRefusesAnyOneAllocationGetsAnErrorOrTheRightResult) {
  if (!counts_allocations) GTEST_SKIP() << "a sanitizer has the allocator";
  const CapturedLog quiet;
  const auto diamond = flow::from_graph([](graph::Builder& /*g*/, const graph::Port<int>& in) {
    auto [a, b] = graph::broadcast<2>(in);
    return graph::zip_with(a, b | flow::boundary(), std::plus{});
  });
  const auto stream = range(0, 100) | flow::boundary() | diamond |
                      flow::group_by(3, [](int x) { return x % 3; }) |
                      flow::merge_substreams(flow::delay(1us).async()) | sink::count();
  Runtime rt;
  ASSERT_TRUE(eventually(all_other_threads_sleep));  // those of CAF cannot start without memory
  int failures = 0;
  for (long nth = 0, passes_in_a_row = 0; passes_in_a_row < 20; ++nth) {
    allocations_until_failure = nth;
    std::size_t count = 100;
    try {
      count = stream.run(rt).get();
    } catch (const std::bad_alloc&) {
      ++failures;
    }
    passes_in_a_row = allocations_until_failure.exchange(-1) >= 0 ? passes_in_a_row + 1 : 0;
    ASSERT_EQ(count, 100U) << "at allocation " << nth;
  }
  EXPECT_GT(failures, 50);
}

TEST_F(Host, HasItsQuotaOfCoresFollowed) {
  const Scratch root;
  std::filesystem::create_directories(root / "proc/self");
  std::filesystem::create_directories(root / "sys/fs/cgroup/service/part");
  std::filesystem::create_directories(root / "sys/fs/cgroup/cpu,cpuacct");
  EXPECT_EQ(detail::cpu_quota(root / ""), 0U);
  root.write("proc/self/cgroup", "0::/service/part\n");
  root.write("sys/fs/cgroup/service/part/cpu.max", "max 100000\n");
  EXPECT_EQ(detail::cpu_quota(root / ""), 0U);
  root.write("sys/fs/cgroup/service/cpu.max", "250000 100000\n");
  EXPECT_EQ(detail::cpu_quota(root / ""), 3U);
  root.write("proc/self/cgroup", "4:cpu,cpuacct:/docker/1f\n3:cpuset:/\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(detail::cpu_quota(root / ""), 1U);
}

TEST_F(Host, HasItsAffinityFollowed) {
  cpu_set_t all;
  cpu_set_t one{};
  ASSERT_EQ(sched_getaffinity(0, sizeof all, &all), 0);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  EXPECT_EQ(detail::usable_cores(), 1U);
  sched_setaffinity(0, sizeof all, &all);
}

Future<int> one_more_than(Future<int> earlier) { co_return 1 + co_await earlier; }

TEST(LongChains, OfFuturesAndCoroutinesUseNoStackToSettleOrToGo) {
  const CapturedLog quiet;
  for (const bool settled : {true, false}) {
    std::optional<Promise<int>> first{std::in_place};
    Future<int> last = first->future();
    for (int i = 0; i < 100'000; ++i) last = one_more_than(last.then([](int x) { return x + 1; }));
    settled ? void(first->set(0)) : first.reset();
    EXPECT_TRUE(settled ? last.get() == 200'000 : holds<Aborted>(last.error()));
  }
}

Source<int> reconnecting() {
  return failing() | flow::recover_with([](const std::exception_ptr& /*error*/) { return reconnecting(); });
}

TEST(LongChains, OfRecoveriesEndWithTheErrorAboutNesting) {
  testkit::VirtualRuntime rt;
  EXPECT_THAT(describe((reconnecting() | sink::ignore()).run(rt).error()), testing::HasSubstr("nest"));
}

TEST(CycleOfWaits, ThroughGuardsAndJobsIsAnErrorThatNamesThem) {
  Runtime rt;
  const Guard<int> a{rt, 0};
  const Guard<int> b{rt, 0};
  const auto back_to_a = [&] { a.submit([](int& /*resource*/) {}).get(); };
  const auto via_a_job = [&](int& /*resource*/) { rt.spawn_blocking(back_to_a).get(); };
  const auto error = a.submit([&](int& /*resource*/) { b.submit(via_a_job).get(); }).error();
  ASSERT_TRUE(holds<Deadlock>(error));
  EXPECT_THAT(describe(error), testing::ContainsRegex("(host_test.cpp.*){3}"));
  rt.wait();
}

TEST(ALoopThatTurnsSlow, LetsAnotherStreamRunWithinAFewOfItsElements) {
  Runtime rt{{.threads = 1}};
  std::atomic<int> slow = 0;
  const Promise<void> turned;
  const auto work = [&](long x) {
    if (x < 3'000'000) return;
    if (slow++ == 0) turned.set();
    std::this_thread::sleep_for(5ms);
  };
  const auto loop = (source::iota(0L, 4'000'000L) | sink::for_each(work)).run(rt);
  turned.future().wait();
  const auto seen =
      (source::single(0) | flow::map([&](int /*x*/) { return slow.load(); }) | sink::first()).run(rt);
  EXPECT_LT(seen.get(), 200);  // and not a stride of up to 4,096
  loop.cancel();
  loop.wait();
}

}  // namespace
}  // namespace penstock::host_test
