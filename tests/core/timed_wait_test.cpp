#include <penstock/core/support/timed_wait.hpp>

#include <gtest/gtest.h>

#include <thread>

namespace penstock::timed_wait_test {
namespace {

using namespace std::chrono_literals;
using detail::wait_by;
using Steady = std::chrono::steady_clock;

template <class Condition>
class TimedWait : public testing::Test {
 protected:
  std::mutex mutex;
  Condition condition;
  std::unique_lock<std::mutex> lock{mutex};
};
using Conditions = testing::Types<std::condition_variable, std::condition_variable_any>;
TYPED_TEST_SUITE(TimedWait, Conditions);

TYPED_TEST(TimedWait, SleepsWithoutTheLockHoweverFarOffTheDeadlineIs) {
  for (const Steady::time_point deadline :
       {Steady::time_point::max(), Steady::time_point::max() - 1h, Steady::now() + std::chrono::years{100}}) {
    bool done = false;
    int looks = 0;
    const std::jthread other{[&] {
      std::this_thread::sleep_for(2ms);  // time enough for a wait that spins to look often
      const std::lock_guard held{this->mutex};
      done = true;
      this->condition.notify_one();
    }};
    EXPECT_TRUE(wait_by(this->condition, this->lock, deadline, [&] { return ++looks > 0 && done; }));
    EXPECT_LT(looks, 10);
  }
}

TYPED_TEST(TimedWait, EndsAtItsDeadlineAndNotBefore) {
  for (const Steady::time_point deadline : {Steady::time_point::min(), Steady::now() + 2ms}) {
    EXPECT_FALSE(wait_by(this->condition, this->lock, deadline, [] { return false; }));
    EXPECT_GE(Steady::now(), deadline);
  }
}

}  // namespace
}  // namespace penstock::timed_wait_test
