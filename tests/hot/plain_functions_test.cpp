// GCC's -Wshadow objects to a parameter with the name of a method only if it is a pointer to a function.

#include <penstock/hot/window_by_time.hpp>
#include <penstock/source/unfold_resource.hpp>
#include <support/stream_test.hpp>

namespace penstock::plain_functions_test {
namespace {

int open_counter() { return 3; }
std::optional<int> count_down(int& left) { return left > 0 ? std::optional{left--} : std::nullopt; }
void close_counter(int& left) { EXPECT_EQ(left, 0); }
int add(int sum, int x) { return sum + x; }

using PlainFunctions = StreamTest;

TEST_F(PlainFunctions, ServeAsWellAsLambdas) {
  const auto windows = collect(source::unfold_resource(open_counter, count_down, close_counter) |
                               flow::window_by_time(Windows::tumbling(1s), 0, add));
  ASSERT_EQ(windows.size(), 1U);
  EXPECT_EQ(windows[0].value, 6);
}

}  // namespace
}  // namespace penstock::plain_functions_test
