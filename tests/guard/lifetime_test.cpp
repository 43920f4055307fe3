#include <support/stream_test.hpp>

#include <memory>
#include <optional>
#include <thread>

#include "fixture.hpp"

namespace penstock::lifetime_test {
namespace {

using namespace guard_helpers;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class GuardLifetime : public GuardFixture {
 protected:
  /// A guard whose resource can be seen to go.
  Guard<std::shared_ptr<int>> watched_guard(Engine& engine) {
    auto resource = std::make_shared<int>(0);
    alive = resource;
    return {engine, std::move(resource)};
  }

  std::weak_ptr<int> alive;
};

int increment(std::shared_ptr<int>& count) { return ++*count; }

TEST_F(GuardLifetime, DroppingTheLastHandleLetsQueuedWorkFinish) {
  std::optional counter{watched_guard(rt)};
  counter->submit([&](auto&) { release.wait(); });
  const auto queued = counter->submit(increment);
  counter.reset();
  EXPECT_FALSE(alive.expired());
  release.open();
  rt.wait();
  EXPECT_TRUE(alive.expired());
  EXPECT_EQ(queued.get(), 1);
}

TEST_F(GuardLifetime, DroppingAnIdleGuardDestroysItsResourceBeforeItReturns) {
  for (int round = 0; round < 50; ++round) {
    watched_guard(rt);
    ASSERT_TRUE(alive.expired());
    {
      const auto counter = watched_guard(rt);
      counter.submit(increment).get();
    }
    ASSERT_TRUE(alive.expired());
  }
}

TEST_F(GuardLifetime, ABlueprintKeepsItsGuard) {
  const Source<int> next = watched_guard(rt).task(increment);
  EXPECT_THAT(collect(rt, next).get(), ElementsAre(1));
  EXPECT_THAT(collect(rt, next).get(), ElementsAre(2));
}

TEST_F(GuardLifetime, CloseInterruptsTheRunningTaskAndAnswersTheRest) {
  guard = Guard<Journal>{rt, {}, {.interrupt = [&](Journal&) { release.open(); }}};
  const auto running = occupy();
  const auto queued = guard.submit(note(1));
  const auto streamed = collect(rt, task(note(2)));
  guard.close();
  EXPECT_EQ(running.get(), 0);
  EXPECT_THAT(error_of<Aborted>([&] { queued.get(); }), HasSubstr("guard was closed"));
  EXPECT_THROW(streamed.get(), Aborted);
  EXPECT_THROW(guard.submit(note(3)).get(), Aborted);
  EXPECT_THROW(collect(rt, task(note(4))).get(), Aborted);
  guard.close();
}

TEST_F(GuardLifetime, ATaskMayCloseItsOwnGuard) {
  EXPECT_EQ(guard.submit(Task{[&](Journal&) { return guard.close(), 1; }}).get(), 1);
  EXPECT_THROW(journal(), Aborted);
}

TEST_F(GuardLifetime, ShutdownLetsQueuedTasksFinishWithinItsGrace) {
  const auto counter = watched_guard(rt);
  const auto submitted = counter.submit(increment);
  const auto streamed = collect(rt, counter.task(increment));
  const auto endless = collect(rt, repeat(task(note(5))));
  EXPECT_TRUE(rt.shutdown(never));
  EXPECT_EQ(submitted.get(), 1);
  EXPECT_THAT(streamed.get(), ElementsAre(2));
  EXPECT_THAT(endless.get(), testing::Each(5));
  EXPECT_TRUE(alive.expired());
}

TEST_F(GuardLifetime, ShutdownAbortsWhatIsLeftAfterItsGrace) {
  const auto running = occupy();
  const auto queued = guard.submit(note(1));
  const auto streamed = collect(rt, task(note(2)));
  EXPECT_FALSE(rt.shutdown(0s));
  EXPECT_THROW(queued.get(), Aborted);
  EXPECT_THROW(streamed.get(), Aborted);
  release.open();
  EXPECT_EQ(running.get(), 0);
  EXPECT_THROW(watched_guard(rt).submit(increment).get(), Aborted);
}

TEST_F(GuardLifetime, AHandleMayOutliveItsRuntime) {
  std::optional<Runtime> brief{std::in_place};
  const auto counter = watched_guard(*brief);
  brief.reset();
  EXPECT_TRUE(alive.expired());
  EXPECT_THROW(counter.submit(increment).get(), Aborted);
}

TEST_F(GuardLifetime, ACloseAndADestructorThatAreHeldUpSayByWhat) {
  CapturedLog log;
  occupy();
  const std::jthread closing{[&] { guard.close(); }};
  const std::jthread destroying{[&] {
    Gate begun;
    Runtime doomed{{.threads = 1}};
    const Guard<int> stuck{doomed, 0};
    stuck.submit([&](int& /*resource*/) { begun.open(), release.wait(); });
    doomed.spawn_blocking([&] { release.wait(); });
    begun.wait();
  }};
  EXPECT_TRUE(guard_helpers::eventually([&] { return std::ranges::count(log.text(), '\n') == 3; }));
  release.open();
  for (const char* message :
       {"close.. is still waiting for the guard at fixture.hpp",
        "destructor is still waiting for the guard at lifetime_test.cpp",
        "destructor is still waiting for blocking work, with 1 running.*lifetime_test.cpp"}) {
    EXPECT_THAT(log.text(), testing::ContainsRegex(message));
  }
}

}  // namespace
}  // namespace penstock::lifetime_test
