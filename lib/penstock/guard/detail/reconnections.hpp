#pragma once

#include <penstock/core/waker.hpp>

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>

namespace penstock::detail {

/// Counts how often a device has come back, and wakes the stages that watch for that.
class Reconnections {
 public:
  [[nodiscard]] std::uint64_t count() const { return count_; }

  void add() {
    const std::lock_guard lock{mutex_};
    ++count_;
    for (const auto& [watcher, waker] : watchers_) waker.wake();
  }

  void watch(const void* watcher, const Waker& waker) {
    const std::lock_guard lock{mutex_};
    watchers_[watcher] = waker;
  }

  void forget(const void* watcher) {
    const std::lock_guard lock{mutex_};
    watchers_.erase(watcher);
  }

 private:
  std::atomic<std::uint64_t> count_{0};
  std::mutex mutex_;
  std::map<const void*, Waker> watchers_;
};

}  // namespace penstock::detail
