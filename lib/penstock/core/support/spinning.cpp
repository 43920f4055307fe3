#include <penstock/core/support/spinning.hpp>

#include <algorithm>
#include <thread>

namespace penstock::detail {

void spin_for(std::chrono::nanoseconds time) {
  const auto until = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < until) relax();
}

void BriefMutex::wait_and_lock() {
  for (int tries = 0;
       locked_.load(std::memory_order_relaxed) || locked_.exchange(true, std::memory_order_acquire);
       tries = std::min(tries + 1, 256)) {
    if (tries < 128) {
      relax();
    } else if (tries < 256) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds{20});
    }
  }
}

bool give_way() {
  using Steady = std::chrono::steady_clock;
  static std::atomic<Steady::time_point> crowded_until{};
  const auto before = Steady::now();
  if (before < crowded_until.load(std::memory_order_relaxed)) return false;
  std::this_thread::yield();
  const auto lost = std::min<Steady::duration>(Steady::now() - before, std::chrono::milliseconds{10});
  if (lost > std::chrono::microseconds{700})
    crowded_until.store(before + 10 * lost, std::memory_order_relaxed);
  return true;
}

}  // namespace penstock::detail
