#include <penstock/sink/latest.hpp>
#include <penstock/source/queue.hpp>
#include <penstock/testkit/virtual_runtime.hpp>

#include <gtest/gtest.h>

namespace penstock::latest_test {
namespace {

TEST(Latest, HasNoneThenTheNewestAndThrowsOnceTheStreamHasFailed) {
  testkit::VirtualRuntime rt;
  const auto [input, newest] = (source::queue<int>(4) | sink::latest()).run(rt);
  EXPECT_EQ(newest.get(), std::nullopt);
  for (const int element : {1, 2}) (void)input.try_offer(element);
  rt.clock().advance(Duration{1});
  EXPECT_EQ(newest.get(), 2);
  input.fail(std::runtime_error{"unplugged"});
  newest.done().wait();
  EXPECT_THROW((void)newest.get(), std::runtime_error);
}

}  // namespace
}  // namespace penstock::latest_test
