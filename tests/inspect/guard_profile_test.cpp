#include <penstock/inspect/guard_profile.hpp>

#include <gmock/gmock.h>
#include <support/stream_test.hpp>

#include <latch>

namespace penstock::guard_profile_test {
namespace {

using testing::HasSubstr;

TEST(GuardProfile, CountsTheQueueAndTheWaitsOfEachPriority) {
  Runtime rt;
  const Guard<int> guard{rt, 0};
  std::latch begun{1};
  std::latch release{1};
  guard.submit([&](int& /*resource*/) { begun.count_down(), release.wait(); });
  begun.wait();
  const auto nothing = [](int& /*resource*/) {};
  guard.submit(nothing, {.priority = -1});  // before the profile, so its wait is not known

  const inspect::GuardProfile profile{guard, "bus \"1\""};
  guard.submit(nothing, {.priority = -1});
  guard.submit(nothing, {.priority = 7});
  guard.submit(nothing, {.priority = 7}).cancel();
  const TimePoint queued = rt.clock().now();
  const inspect::GuardReadings waiting = profile.read();
  const Duration least_wait = rt.clock().now() - queued;
  release.count_down();
  rt.wait();

  EXPECT_THAT(to_prometheus(waiting),
              HasSubstr(R"(penstock_guard_queued{guard="bus \"1\"",priority="-1"} 2)"));
  EXPECT_THAT(to_json(waiting), HasSubstr(R"([{"priority":7,"queued":1,"started_total":0,)"));
  const inspect::GuardReadings done = profile.read();
  ASSERT_EQ(done.priorities.size(), 2U);
  for (const inspect::PriorityReading& level : done.priorities) {
    EXPECT_EQ(level.queued, 0U);
    EXPECT_EQ(level.started, 1U);
    EXPECT_GE(level.waited, least_wait);
    EXPECT_EQ(level.longest_wait, level.waited);
  }
  EXPECT_THAT(testkit::show(done), HasSubstr("         7         0         1"));
}

}  // namespace
}  // namespace penstock::guard_profile_test
