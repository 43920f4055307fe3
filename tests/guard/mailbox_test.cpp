#include <penstock/guard/detail/mailbox.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <random>
#include <vector>

namespace penstock::mailbox_test {
namespace {

struct Idle final : detail::GuardTask {
  using GuardTask::GuardTask;
  bool perform(void*) noexcept override { return true; }
  void deliver(const std::exception_ptr&) noexcept override {}
};

TEST(Mailbox, AgreesWithAListThroughRandomAddsAndRemovals) {
  std::mt19937 random{7};
  detail::Mailbox mailbox{1000};
  std::vector<std::shared_ptr<Idle>> arrivals;
  for (int step = 0; step < 5000; ++step) {
    if (arrivals.empty() || random() % 2 == 0) {
      mailbox.add(
          std::shared_ptr{arrivals.emplace_back(std::make_shared<Idle>(static_cast<int>(random() % 7) - 3))});
    } else {
      const auto chosen = arrivals.begin() + static_cast<long>(random() % arrivals.size());
      ASSERT_EQ(mailbox.remove(**chosen), *chosen);
      ASSERT_FALSE((*chosen)->queued());
      arrivals.erase(chosen);
    }
    const auto first = std::ranges::max_element(arrivals, {}, &Idle::priority);
    ASSERT_EQ(mailbox.first(), first == arrivals.end() ? nullptr : first->get());
  }
}

TEST(Mailbox, BoundsEachPriorityAndTheirSum) {
  detail::Mailbox mailbox{2};
  for (int priority = 0; priority < 16; ++priority) {
    for (int i = 0; i < 2; ++i) {
      ASSERT_TRUE(mailbox.has_room_for(priority));
      mailbox.add(std::make_shared<Idle>(priority));
    }
    EXPECT_FALSE(mailbox.has_room_for(priority));
  }
  EXPECT_FALSE(mailbox.has_room_for(16));
  mailbox.remove(*mailbox.first());
  EXPECT_TRUE(mailbox.has_room_for(16));
}

}  // namespace
}  // namespace penstock::mailbox_test
