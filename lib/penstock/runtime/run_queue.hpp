#pragma once

#include <penstock/core/fifo.hpp>
#include <penstock/core/support/spinning.hpp>

#include <atomic>
#include <condition_variable>
#include <cstddef>

namespace penstock::detail {

/// The actors that wait for a worker, first come first served. One idle worker spins for a moment
/// and the others sleep, so a wake soon after a park needs no system call and idling costs nothing.
class RunQueue {
 public:
  RunQueue();
  ~RunQueue();

  /// Makes room for one more actor, so that waking it cannot fail for lack of memory.
  void reserve_place();
  void release_place() { places_.fetch_sub(1, std::memory_order_relaxed); }

  void push(void* actor);
  /// As `push`, from a worker that is about to `pop`: no other needs waking.
  void push_back_own(void* actor);
  /// Waits for an actor.
  void* pop();
  /// Null if there is none.
  void* try_pop();
  [[nodiscard]] bool empty() const { return size_.load(std::memory_order_relaxed) == 0; }

 private:
  void* take();

  BriefMutex mutex_;
  Fifo<void*> actors_;
  std::size_t sleepers_ = 0;
  bool spinner_ = false;
  std::condition_variable_any pushed_;
  SpinPolicy spin_policy_;
  alignas(64) std::atomic<std::size_t> size_{0};
  alignas(64) std::atomic<std::size_t> places_{0};
  std::atomic<std::size_t> room_{0};
};

}  // namespace penstock::detail
