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

/// Logs each stage that keeps a thread of `engine` for long, once, and while it still does. Its
/// thread looks once in each such time while slices are run, and else sleeps.
class Watchdog {
 public:
  explicit Watchdog(Engine& engine);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  void set_limit(Duration limit);
  /// The calling thread has begun a slice, and its seat says so.
  void slice_begun();

 private:
  void watch();
  void log_holds(Duration limit);

  Engine& engine_;
  std::atomic<bool> watching_{false};
  std::mutex mutex_;
  std::condition_variable changed_;
  Duration limit_ = std::chrono::seconds{1};
  bool stopping_ = false;
  std::set<const Label*> logged_;  // for the thread only
  std::thread thread_;
};

}  // namespace detail
}  // namespace penstock
