#pragma once

#include <penstock/core/support/brief_mutex.hpp>
#include <penstock/core/support/inline.hpp>
#include <penstock/core/support/one_copy.hpp>
#include <penstock/core/support/thread_sanitizer.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>

namespace penstock::detail {

struct Label;

class Budget;

/// What a thread that runs islands shows to other threads: which stage it is in, and since when
/// it has been in its slice.
class ThreadState {
 public:
  using Steady = std::chrono::steady_clock;

  /// `stage` is a `lasting` label. The store is a plain one, so the compiler drops it between
  /// stages that it has fused into arithmetic, and keeps it before any call that could block.
  PENSTOCK_INLINE void enter(const Label* stage) {
#ifdef PENSTOCK_THREAD_SANITIZER
    __atomic_store_n(&stage_, stage, __ATOMIC_RELEASE);
#else
    stage_ = stage;
#endif
  }
  /// For its own thread.
  [[nodiscard]] PENSTOCK_INLINE const Label* own_stage() const { return stage_; }
  /// For any thread. It may be null.
  [[nodiscard]] const Label* stage() const { return __atomic_load_n(&stage_, __ATOMIC_ACQUIRE); }

  /// Lets other threads reach the budget of its slice; null takes that back.
  void show_budget(Budget* budget) {
    mutex_.lock();
    budget_ = budget;
    mutex_.unlock();
  }
  /// For any thread: has the loops of its slice look at the clock.
  void preempt();

  std::uint32_t feeds_read = 0;  ///< counts the substreams that it has built a chain on
  bool discarding = false;       ///< it is destroying what a stream that has ended still held
  std::atomic<Steady::time_point> since{Steady::time_point::max()};  ///< `max` between slices

 private:
  const Label* stage_ = nullptr;
  Budget* budget_ = nullptr;
  BriefMutex mutex_;
};

PENSTOCK_ONE_COPY inline constinit thread_local ThreadState own_thread;

}  // namespace penstock::detail
