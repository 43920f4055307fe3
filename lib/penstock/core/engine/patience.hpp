#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace penstock::detail {

/// Tells the processor that this thread is spinning.
inline void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// A mutex for sections of a few instructions: it tries for a moment before it sleeps.
class BriefMutex {
 public:
  void lock() {
    for (int tries = 0; tries < 64; ++tries) {
      if (mutex_.try_lock()) return;
      relax();
    }
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

/// Decides whether a thread spins before it sleeps. Sleeping and waking take some 20 µs, so a
/// short wait is better spun; but only while waits have been short, so an idle thread costs nothing.
class Patience {
 public:
  /// Spins until `ready()`, or gives up and calls `sleep()`.
  void wait(auto&& ready, auto&& sleep) {
    const auto began = Steady::now();
    if (last_wait_was_short_.load(std::memory_order_relaxed) && spin(ready, began + spin_limit)) return;
    sleep();
    last_wait_was_short_.store(Steady::now() - began < short_wait, std::memory_order_relaxed);
  }

 private:
  using Steady = std::chrono::steady_clock;
  static constexpr std::chrono::microseconds spin_limit{50};
  static constexpr std::chrono::microseconds short_wait{150};

  static bool spin(auto& ready, Steady::time_point until) {
    do {
      for (int i = 0; i < 64; ++i) {
        if (ready()) return true;
        relax();
      }
      std::this_thread::yield();  // the thread we wait for may need this very core
    } while (Steady::now() < until);
    return false;
  }

  std::atomic<bool> last_wait_was_short_{true};
};

}  // namespace penstock::detail
