#include <penstock/hot/detail/time_queue.hpp>

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <memory>
#include <random>

namespace penstock::time_queue_test {
namespace {

using Ticks = Duration::rep;
using Random = std::mt19937_64;
using Times = std::function<Ticks(Ticks index, Random& random)>;

Ticks below(Ticks bound, Random& random) { return static_cast<Ticks>(random() >> 1U) % bound; }

std::vector<Times> kinds_of_times() {
  return {
      [](Ticks i, Random& /*random*/) { return i; },
      [](Ticks i, Random& /*random*/) { return -i; },
      [](Ticks i, Random& random) { return 1000 * i + below(300'000, random); },
      [](Ticks i, Random& random) { return (i / 10 + below(50, random)) * 1'000'000; },
      [](Ticks i, Random& random) { return i - (below(2, random) == 0 ? 500 : 0); },
      [](Ticks i, Random& random) { return below(50, random) == 0 ? static_cast<Ticks>(random()) : i % 700; },
      [](Ticks /*i*/, Random& random) { return static_cast<Ticks>(random()) >> below(64, random); },
      [](Ticks i, Random& random) { return below(2, random) == 0 ? Duration::max().count() : i ^ 7; }};
}

TEST(TimeQueue, AgreesWithAMultimapAsItGrowsAndShrinks) {
  unsigned seed = 0;
  for (const Times& times : kinds_of_times()) {
    SCOPED_TRACE(++seed);
    Random random{seed};
    detail::TimeQueue<Ticks> queue;
    std::multimap<TimePoint, Ticks> expected;
    Ticks index = 0;
    for (const Ticks percent_pushes : {90, 50, 10, 60, 50, 0}) {
      for (int step = 0; step < 2500; ++step) {
        if (below(100, random) < percent_pushes) {
          const TimePoint time{Duration{times(++index, random)}};
          queue.push(time, Ticks{index});
          expected.emplace(time, index);
        } else if (!expected.empty()) {
          ASSERT_EQ(queue.first_time(), expected.begin()->first);
          ASSERT_EQ(queue.last_time(), expected.rbegin()->first);
          ASSERT_EQ(queue.pop(), expected.extract(expected.begin()).mapped());
        }
      }
      std::multimap<TimePoint, Ticks> listed;
      queue.for_each([&](TimePoint time, Ticks value) { listed.emplace(time, value); });
      ASSERT_EQ(listed, expected);
      ASSERT_EQ(queue.size(), expected.size());
    }
    EXPECT_TRUE(queue.empty());
  }
}

TEST(TimeQueue, HoldsWhatCannotBeAssignedAndLetsGoOfIt) {
  struct Fixed {
    const int number;
    std::shared_ptr<int> token;
  };
  const auto token = std::make_shared<int>();
  detail::TimeQueue<Fixed> queue;
  for (int i = 0; i < 200; ++i) queue.push(TimePoint{Duration{i * 77 % 200}}, {i * 77 % 200, token});
  for (int i = 0; i < 200; ++i) ASSERT_EQ(queue.pop().number, i);
  EXPECT_EQ(token.use_count(), 1);
}

}  // namespace
}  // namespace penstock::time_queue_test
