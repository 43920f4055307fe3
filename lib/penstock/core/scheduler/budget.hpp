#pragma once

#include <penstock/core/scheduler/thread_state.hpp>
#include <penstock/core/support/thread_sanitizer.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>

namespace penstock::detail {

class Watchdog;

/// The steady clock as of the kernel's last tick, which is quicker to read.
std::chrono::steady_clock::time_point coarse_time();

/// Bounds an island's slice by time. Loops count their steps and test one flag; the clock is read
/// once a stride, and the stride follows what a step costs.
///
/// Steps may turn slow in the middle of a stride, and then the watchdog raises the flag. While that sleeps,
/// a slice looks at the clock after each of its first steps, so that a short one need not wake it.
class Budget {
 public:
  /// `watchdog` may be null.
  void begin_slice(Watchdog* watchdog);
  /// The watchdog cannot reach it from `hide` until `show` or the next slice.
  void hide() {
    if (is_watched_) own_thread.show_budget(nullptr);
  }
  void show() {
    if (is_watched_) own_thread.show_budget(this);
  }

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
  /// The same, and the clock is read before the loops go on.
  void preempt() {
    overdue_ = true;
    interrupt();
  }
  void clear_interrupt() {
    if (overdue_.load(std::memory_order_relaxed) && overdue_.exchange(false)) measure();
    store(Flag::clear);
  }

 private:
  using Steady = std::chrono::steady_clock;
  using Brief = std::chrono::duration<std::int32_t, std::nano>;
  static constexpr Brief slice = std::chrono::microseconds{200};
  enum Flag : std::uint32_t { clear, raised };  // a type of its own, so that it aliases no element

  void store(Flag value) { __atomic_store_n(&flag_, value, __ATOMIC_RELAXED); }
  void look_at_clock();
  void measure();

  Flag flag_ = Flag::clear;
  std::uint16_t stride_ = 2;
  std::uint8_t unwatched_steps_ = 0;  // that are left
  bool is_watched_ = false;
  std::atomic<bool> overdue_{false};
  std::uint32_t spent_ = 0;
  Brief left_{};
  Steady::time_point last_look_;
};

}  // namespace penstock::detail
