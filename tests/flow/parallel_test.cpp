#include <penstock/flow/map_blocking.hpp>
#include <penstock/flow/map_parallel.hpp>
#include <support/stream_test.hpp>

#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <latch>
#include <numeric>
#include <thread>

namespace penstock::parallel_test {
namespace {

using Function = std::function<int(int)>;

struct Kind {
  const char* name;
  bool ordered;
  Flow<int, int> (*make)(int parallelism, Function f);

  friend std::ostream& operator<<(std::ostream& out, const Kind& kind) { return out << kind.name; }
};

const std::array kinds{
    Kind{"blocking", true,
         [](int n, Function f) -> Flow<int, int> { return flow::map_blocking(n, std::move(f)); }},
    Kind{"blocking_unordered", false,
         [](int n, Function f) -> Flow<int, int> { return flow::map_blocking_unordered(n, std::move(f)); }},
    Kind{"parallel", true,
         [](int n, Function f) -> Flow<int, int> { return flow::map_parallel(n, std::move(f)); }},
    Kind{"parallel_unordered", false,
         [](int n, Function f) -> Flow<int, int> { return flow::map_parallel_unordered(n, std::move(f)); }},
};

Ints up_to(int count) {
  Ints numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

class MapElsewhere : public testing::TestWithParam<Kind> {
 protected:
  static Flow<int, int> map(int parallelism, Function f) {
    return GetParam().make(parallelism, std::move(f));
  }
  Future<Ints> start(const Source<int>& source) { return (source | sink::to_vector()).run(rt); }
  Ints collect(const Source<int>& source) {
    Ints all = start(source).get();
    if (!GetParam().ordered) std::ranges::sort(all);
    return all;
  }

  CapturedLog quiet;
  Runtime rt{{.threads = 4}};
};

TEST_P(MapElsewhere, GivesEveryResultOnceAndKeepsToItsParallelism) {
  for (const int parallelism : {1, 2, 3, 40}) {
    std::atomic<int> running{0};
    const Function counted = [&](int x) {
      EXPECT_LE(++running, parallelism);
      if (x % 512 == 0) std::this_thread::yield();
      --running;
      return x;
    };
    EXPECT_EQ(collect(range(0, 3000) | map(parallelism, counted)), up_to(3000));
  }
}

TEST_P(MapElsewhere, NeighboursRunAtOnceEvenAfterManyQuickElements) {
  std::latch together{3};
  const Function meet = [&](int x) {
    if (x >= 2000 && x < 2003) together.arrive_and_wait();
    return x;
  };
  EXPECT_EQ(collect(range(0, 3000) | map(3, meet)), up_to(3000));
}

TEST_P(MapElsewhere, ASlowElementHoldsBackOnlyWhatOrderRequires) {
  std::latch release{1};
  std::atomic<int> emitted{0};
  const Function stuck = [&](int x) { return x == 500 ? (release.wait(), x) : x; };
  const auto all = start(range(0, 4000) | map(2, stuck) | flow::map([&](int x) { return ++emitted, x; }));
  const int wanted = GetParam().ordered ? 500 : 3999;
  // However slow the machine is, it waits for as long as elements come.
  for (int seen = 0; seen < wanted && eventually([&] { return emitted > seen; });) seen = emitted;
  EXPECT_EQ(emitted, wanted);
  release.count_down();
  EXPECT_EQ(all.get().size(), 4000U);
}

TEST_P(MapElsewhere, TheRunWaitsForACallThatHasBegun) {
  std::latch begun{1};
  std::latch release{1};
  const auto all = start(range(0, 9) | map(1, [&](int x) {
                           EXPECT_EQ(x, 0);
                           begun.count_down();
                           release.wait();
                           return x;
                         }));
  begun.wait();
  all.cancel();
  EXPECT_FALSE(all.wait_for(20ms));
  release.count_down();
  EXPECT_THROW(all.get(), Cancelled);
}

TEST_P(MapElsewhere, AThrowFailsTheStreamOrLosesOnlyItsElement) {
  const Flow<int, int> picky = map(2, [](int x) { return x == 3 ? throw Boom{} : x; });
  EXPECT_THROW(collect(range(0, 6) | picky), Boom);
  EXPECT_EQ(collect(range(0, 6) | picky.supervised(Directive::resume)), (Ints{0, 1, 2, 4, 5}));
  if (GetParam().ordered)
    testkit::probe(rt, range(0, 6) | picky).request(9).expect_all({0, 1, 2}).expect_failure<Boom>();
}

TEST_P(MapElsewhere, ReadsNothingBeforeDemandAndABoundedAmountAfter) {
  testkit::VirtualRuntime virtual_rt;
  int read = 0;
  auto out = testkit::probe(
      virtual_rt, range(0, 9999) | flow::map([&](int x) { return ++read, x; }) | map(2, std::identity{}));
  virtual_rt.settle();
  EXPECT_EQ(read, 0);
  out.request(1).next();
  virtual_rt.settle();
  EXPECT_GE(read, 3);
  EXPECT_LE(read, 1025);
  EXPECT_THROW(map(0, std::identity{}), std::invalid_argument);
}

INSTANTIATE_TEST_SUITE_P(, MapElsewhere, testing::ValuesIn(kinds), testing::PrintToStringParamName());

TEST(MapParallel, RefusesToWaitOnTheScheduler) {
  Runtime rt{{.threads = 1}};
  const Promise<int> never;
  const auto waits = kinds[2].make(1, [&](int) { return never.future().get(); });
  EXPECT_THAT(describe((range(0, 1) | waits | sink::ignore()).run(rt).error()),
              testing::HasSubstr("inside a stage"));
}

TEST(MapParallel, HoldsFewLargeElements) {
  testkit::VirtualRuntime rt;
  int read = 0;
  const auto large = flow::map([&](int) { return ++read, std::vector<char>(1 << 20); });
  auto out = testkit::probe(rt, range(0, 999) | large | flow::map_parallel(2, [](auto) { return 1; }));
  out.request(10).expect_all(Ints(10, 1));
  rt.settle();
  EXPECT_EQ(read, 14);
}

TEST(MapBlocking, TellsItsCallsToStopAndWithdrawsTheQueuedOnes) {
  Runtime rt{{.blocking_threads = 1}};
  std::atomic<int> calls{0};
  const auto until_stopped = flow::map_blocking(4, [&](int, const std::stop_token& stop) {
    ++calls;
    while (!stop.stop_requested()) std::this_thread::yield();
  });
  const auto done = (range(0, 9) | until_stopped | sink::ignore()).run(rt);
  ASSERT_TRUE(eventually([&] { return calls == 1; }));
  done.cancel();
  EXPECT_THROW(done.get(), Cancelled);
  EXPECT_EQ(calls, 1);
}

}  // namespace
}  // namespace penstock::parallel_test
