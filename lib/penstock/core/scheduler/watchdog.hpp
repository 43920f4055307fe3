#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/label.hpp>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

namespace penstock {

class Engine;

namespace detail {

/// A thread that watches the slices of `engine`, and sleeps while none is run. It logs each stage that
/// keeps a thread for long, once, and while it still does. While slices are long it also ticks, and has
/// those that have overrun look at the clock. Now and then it looks for parts of runs that are stuck.
class Watchdog {
 public:
  explicit Watchdog(Engine& engine);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  void set_limit(Duration limit);
  /// The calling thread has begun a slice, and its state says so. Returns whether the watchdog ticks.
  bool slice_begun();
  /// Has it tick until a tick finds no slice.
  void tick();

 private:
  void watch();
  /// Returns when to look again; the least time if no run needs it.
  TimePoint look_for_deadlocks() noexcept;
  void log_holds(Duration limit) noexcept;

  Engine& engine_;
  std::atomic<bool> watching_{false};
  std::atomic<bool> ticking_{false};
  std::mutex mutex_;
  std::condition_variable changed_;
  Duration limit_ = std::chrono::seconds{1};
  TimePoint first_tick_{};
  bool stopping_ = false;
  std::set<const Label*> logged_;  // for the thread only
  std::thread thread_;
};

}  // namespace detail
}  // namespace penstock
