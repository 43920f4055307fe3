#pragma once

// Counts calls to the allocator, by standing in front of it. Only one file of a program may include this.

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <functional>

#include "helpers.hpp"

namespace penstock::guard_helpers {

inline constinit std::atomic<long> allocations{0};

class Allocations : public testing::Test {
 protected:
  void SetUp() override {
    if (sanitized) GTEST_SKIP() << "a sanitizer has its own allocator";
  }

  /// What each further element costs, where `run(count)` passes so many.
  static double for_each_element(const std::function<void(int)>& run) {
    const auto cost = [&](int count) {
      const long before = allocations;
      run(count);
      return static_cast<double>(allocations - before);
    };
    cost(300);  // starts the threads, and fills the pools
    return (cost(1100) - cost(100)) / 1000;
  }
};

}  // namespace penstock::guard_helpers

#ifndef PENSTOCK_TESTS_SANITIZED
// NOLINTBEGIN(misc-definitions-in-headers)
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept {
  ++penstock::guard_helpers::allocations;
  return __libc_malloc(size);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  ++penstock::guard_helpers::allocations;
  return __libc_memalign(alignment, size);
}
}
// NOLINTEND(misc-definitions-in-headers)
#endif
