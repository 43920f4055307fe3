#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace penstock::detail {

/// Whether `fence_all_threads` works on this system.
bool can_fence_all_threads();

/// Acts as a full memory fence in every thread of the process, so that the busy side of a
/// handshake needs none. It costs a few microseconds.
void fence_all_threads();
/// How often it has been called.
std::uint64_t fences_of_all_threads();

/// Says whether the writer of one buffer may leave the fence to its reader. That pays while the writer writes
/// on. One that writes in bursts would have every core interrupted after each, so it keeps to its own fence.
class FencePolicy {
 public:
  /// For the reader: `fence_all_threads`, which it notes.
  void fence() {
    fence_all_threads();
    fenced_at_.store(Steady::now(), std::memory_order_relaxed);
  }

  // For the writer.
  void note_fenced_write() {
    if (fenced_at_.load(std::memory_order_relaxed) != Steady::time_point{}) judge_the_last_fence();
  }
  [[nodiscard]] bool allows_unfenced_writes() const;

 private:
  using Steady = std::chrono::steady_clock;

  void judge_the_last_fence();

  std::atomic<Steady::time_point> fenced_at_{};  // zero once the writer has seen it
  Steady::time_point allowed_from_{};
  int bursts_ = 0;  // in a row
};

}  // namespace penstock::detail
