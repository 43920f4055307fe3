#include <support/stream_test.hpp>

#include <atomic>
#include <cstdlib>
#include <limits>
#include <memory>
#include <thread>

namespace penstock::endings_test {
namespace {

class Endings : public testing::Test {
 protected:
  CapturedLog log;
  Runtime rt{{.threads = 2}};
  Source<std::int64_t> busy = source::iota<std::int64_t>(0, std::numeric_limits<std::int64_t>::max());
};

TEST_F(Endings, ADelayedStreamOutlivesItsBlueprint) {
  const auto result = [&] { return (source::tick(5ms) | flow::take(3) | sink::count()).run(rt); }();
  EXPECT_EQ(result.get(), 3U);
}

TEST_F(Endings, ADroppedFutureLeavesItsStreamRunning) {
  std::atomic<int> seen{0};
  (source::tick(1ms) | flow::take(3) | sink::for_each([&](auto) { ++seen; })).run(rt);
  rt.wait();
  EXPECT_EQ(seen, 3);
}

TEST_F(Endings, NoUserCodeRunsOnceTheLastFutureIsReady) {
  for (int round = 0; round < 200; ++round) {
    auto calls = std::make_shared<int>(0);  // plain, so that a sanitizer sees a late call
    auto first =
        (busy | flow::map([calls](auto x) { return ++*calls, x; }) | flow::boundary() | sink::first())
            .run(rt);
    if (round % 2 == 1) first.cancel();
    first.wait();
    ASSERT_EQ(calls.use_count(), 1);
    *calls = 0;
  }
}

TEST_F(Endings, BusyStreamsStarveNeitherTimersNorCancellation) {
  std::vector<Future<void>> hogs;
  hogs.reserve(4);
  for (int i = 0; i < 4; ++i) hogs.push_back((busy | sink::ignore()).run(rt));
  EXPECT_EQ((source::tick(1ms) | flow::take(5) | sink::count()).run(rt).get(), 5U);
  for (const auto& hog : hogs) {
    hog.cancel();
    EXPECT_THROW(hog.get(), Cancelled);
  }
}

TEST_F(Endings, ACancelIsSeenAtTheNextElementEvenAfterAFastStretch) {
  std::atomic<bool> slow{false};
  std::atomic<bool> cancelled{false};
  int late = 0;
  auto done = (busy | sink::for_each([&](std::int64_t x) {
                 if (x < 100'000) return;
                 slow = true;
                 eventually([&] { return cancelled.load(); });
                 ++late;
               })).run(rt);
  ASSERT_TRUE(eventually([&] { return slow.load(); }));
  done.cancel();
  cancelled = true;
  EXPECT_THROW(done.get(), Cancelled);
  EXPECT_EQ(late, 1);
}

TEST_F(Endings, AnUnreadFailureIsLoggedWithItsStageAndLine) {
  const auto line = std::to_string(Where::current().line() + 1);
  (ints({1}) | flow::map([](int) -> int { throw Boom{}; }).named("parse").async() | sink::ignore()).run(rt);
  rt.wait();
  EXPECT_TRUE(eventually([&] { return !log.text().empty(); }));
  EXPECT_EQ(log.text(), "stream failed in flow::map \"parse\" at endings_test.cpp:" + line + ": boom\n");
}

TEST_F(Endings, AFailureThatIsReadAndACancelAreNotLogged) {
  EXPECT_THROW((failing() | sink::ignore()).run(rt).get(), Boom);
  (busy | sink::ignore()).run(rt).cancel();
  rt.wait();
  EXPECT_EQ(log.text(), "");
}

TEST_F(Endings, WaitingInsideAStageThrows) {
  const Promise<int> never;
  auto done = (ints({1}) | sink::for_each([&](int) { never.future().get(); })).run(rt);
  EXPECT_NE(describe(done.error()).find("cannot wait for a future inside a stage"), std::string::npos);
}

TEST_F(Endings, ShutdownLetsWhatIsInFlightReachTheSink) {
  std::atomic<std::size_t> made{0};
  auto count =
      (repeat(ints({1})) | flow::map([&](int x) { return ++made, x; }) | flow::boundary() | sink::count())
          .run(rt);
  ASSERT_TRUE(eventually([&] { return made > 100; }));
  EXPECT_TRUE(rt.shutdown(5s));
  EXPECT_EQ(count.get(), made);
}

TEST_F(Endings, AFiniteSourceThatShutdownCutShortGivesNoResult) {
  auto count = (busy.async() | sink::count()).run(rt);
  EXPECT_TRUE(rt.shutdown(5s));
  EXPECT_THROW(count.get(), Aborted);
  EXPECT_THROW((ints({1}) | sink::count()).run(rt).get(), Aborted);
}

TEST_F(Endings, ShutdownAbortsWhatDoesNotDrainInTime) {
  std::atomic<bool> made{false};
  auto stalled =
      testkit::probe(rt, busy | flow::map([&](auto x) { return made = true, x; }) | flow::boundary());
  ASSERT_TRUE(eventually([&] { return made.load(); }));
  EXPECT_FALSE(rt.shutdown(5ms));
  stalled.expect_failure<Aborted>();
}

TEST_F(Endings, DestroyingTheRuntimeAbortsAndSaysSo) {
  auto own = std::make_unique<Runtime>();
  auto [kill, done] = (source::tick(1h) | flow::kill_switch() | sink::ignore()).run(*own);
  own.reset();
  EXPECT_THROW(done.get(), Aborted);
  EXPECT_NE(log.text().find("1 stream still running"), std::string::npos);
  kill.shutdown();
  done.cancel();
}

TEST(RuntimeLifetime, MayEndOnAnotherThreadThanItBeganOn) {
  auto rt = std::make_unique<Runtime>();
  const Promise<void> ran;
  rt->executor().spawn_detached([ran] { ran.set(); });
  std::thread{[&] { rt.reset(); }}.join();
  EXPECT_TRUE(ran.future().ready());
}

TEST(RuntimeLifetime, MayBeStatic) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto use_and_exit = [] {
    static Runtime first;
    static Runtime second;
    std::exit((ints({3}) | sink::first()).run(first).get() + (ints({4}) | sink::first()).run(second).get());
  };
  EXPECT_EXIT(use_and_exit(), testing::ExitedWithCode(7), "^$");
}

TEST_F(Endings, ABlueprintRunsFromManyThreadsAtOnce) {
  const Runnable<Future<int>> sum = range(0, 100).async() | sink::fold(0, std::plus{});
  std::vector<std::jthread> threads(4);
  for (auto& thread : threads) {
    thread = std::jthread{[&] {
      for (int i = 0; i < 100; ++i) EXPECT_EQ(sum.run(rt).get(), 4950);
    }};
  }
}

}  // namespace
}  // namespace penstock::endings_test
