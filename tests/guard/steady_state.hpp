#pragma once

#include <support/allocations.hpp>

#include <gtest/gtest.h>

#include <functional>

namespace penstock {

class SteadyState : public testing::Test {
 protected:
  void SetUp() override {
    if (!counts_allocations) GTEST_SKIP() << "this allocator cannot be counted";
  }

  /// The allocations that each further element costs, where `run(count)` passes so many.
  static double for_each_element(const std::function<void(int)>& run) {
    const auto cost = [&](int count) {
      const long before = allocations;
      run(count);
      return static_cast<double>(allocations - before);
    };
    cost(300);  // starts the threads, and fills the pools
    const double of_few = cost(100);
    return (cost(600) - of_few) / 500;
  }
};

}  // namespace penstock
