#include <penstock/core/count.hpp>

#include <gtest/gtest.h>

#include <cstdint>
#include <stdexcept>

namespace penstock::count_test {
namespace {

TEST(Count, NeverKeepsOnlyTheLowBitsOfItsArgument) {
  constexpr std::int64_t large = (std::int64_t{1} << 32) + 1;
  if (sizeof(std::size_t) < sizeof large) {
    EXPECT_THROW(Count{large}, std::invalid_argument);
  } else {
    EXPECT_EQ(Count{large}.value, std::uint64_t{large});
  }
}

}  // namespace
}  // namespace penstock::count_test
