#pragma once

#include <penstock/core/support/brief_mutex.hpp>

#include <atomic>
#include <chrono>
#include <mutex>

namespace penstock::detail {

/// Tells the processor that this thread is spinning.
inline void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

void spin_for(std::chrono::nanoseconds time);

/// Lets another thread have this core, as the one that a spinner waits for may need it. Returns
/// false, without doing so, while the machine is crowded: there a yield costs a whole time slice
/// and a sleep does not, so the caller should sleep.
bool give_way();

/// Decides whether a thread spins before it sleeps. Sleeping and waking take some 20 µs, so a
/// short wait is better spun; but only while waits have been short, so an idle thread costs nothing.
class SpinPolicy {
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
    } while (give_way() && Steady::now() < until);
    return false;
  }

  std::atomic<bool> last_wait_was_short_{true};
};

}  // namespace penstock::detail
