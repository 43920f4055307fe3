#pragma once

#include <atomic>

namespace penstock::detail {

/// A one-byte mutex for sections of a few instructions. A thread that finds it taken spins, and
/// then naps, so that a holder of lower priority can finish.
class BriefMutex {
 public:
  void lock() {
    if (locked_.exchange(true, std::memory_order_acquire)) wait_and_lock();
  }
  [[nodiscard]] bool try_lock() { return !locked_.exchange(true, std::memory_order_acquire); }
  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  void wait_and_lock();

  std::atomic<bool> locked_{false};
};

}  // namespace penstock::detail
