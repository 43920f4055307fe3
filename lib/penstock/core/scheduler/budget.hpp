#pragma once

#include <penstock/core/support/thread_sanitizer.hpp>

#include <chrono>
#include <cstdint>

namespace penstock::detail {

/// Bounds an island's slice by time. Loops count their steps and test one flag; the clock is read
/// once a stride, and the stride follows what a step costs.
class Budget {
 public:
  void begin_slice() {
    last_look_ = Steady::now();
    spent_ = 0;
    left_ = slice;
  }

  [[nodiscard]] std::chrono::steady_clock::time_point last_look() const { return last_look_; }

  /// How many steps a loop may take before it calls `spend`.
  [[nodiscard]] std::uint32_t stride() const { return stride_; }
  void spend(std::uint32_t steps) {
    spent_ += steps;
    if (spent_ >= stride_) look_at_clock();
  }
  [[nodiscard]] bool expired() const { return left_ == Brief::zero(); }

  /// Whether loops must return to the island: the slice is over, or another thread has news.
  [[nodiscard]] bool interrupted() const {
#ifdef PENSTOCK_THREAD_SANITIZER
    return __atomic_load_n(&flag_, __ATOMIC_RELAXED) != Flag::clear;
#else
    // The same instruction as a relaxed load, which GCC would take for a barrier and so keep every
    // stage's state out of registers. The flag orders nothing: the news is read under a lock.
    return *static_cast<const volatile Flag*>(&flag_) != Flag::clear;
#endif
  }
  /// May be called from any thread.
  void interrupt() { store(Flag::raised); }
  void clear_interrupt() { store(Flag::clear); }

 private:
  using Steady = std::chrono::steady_clock;
  using Brief = std::chrono::duration<std::int32_t, std::nano>;
  static constexpr Brief slice = std::chrono::microseconds{200};
  enum Flag : std::uint32_t { clear, raised };  // a type of its own, so that it aliases no element

  void store(Flag value) { __atomic_store_n(&flag_, value, __ATOMIC_RELAXED); }
  void look_at_clock();

  Flag flag_ = Flag::clear;
  std::uint32_t stride_ = 2;
  std::uint32_t spent_ = 0;
  Brief left_{};
  Steady::time_point last_look_;
};

}  // namespace penstock::detail
