#include <penstock/core/support/recycler.hpp>

#include <gtest/gtest.h>

#include <cstring>
#include <string>
#include <thread>
#include <vector>

namespace penstock::recycler_test {
namespace {

TEST(Recycler, BlocksOfEverySizeStayApartThoughOtherThreadsReturnThem) {
  constexpr std::size_t count = 4000;
  const auto size_of = [](std::size_t i) { return 1 + i % 400; };
  for (int round = 0; round < 3; ++round) {
    std::vector<char*> blocks;
    for (std::size_t i = 0; i < count; ++i) {
      blocks.push_back(static_cast<char*>(detail::recycled_block(size_of(i))));
      std::memset(blocks[i], static_cast<char>(i), size_of(i));
    }
    std::jthread{[&] {
      for (std::size_t i = 0; i < count; ++i) {
        EXPECT_EQ(std::string(blocks[i], size_of(i)), std::string(size_of(i), static_cast<char>(i)));
        detail::recycle(blocks[i], size_of(i));
      }
    }}.join();
  }
}

}  // namespace
}  // namespace penstock::recycler_test
