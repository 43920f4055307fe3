#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/support/brief_mutex.hpp>
#include <penstock/core/support/intrusive_list.hpp>

#include <atomic>
#include <cstddef>

namespace penstock::detail {

struct Worker;

/// What a worker runs. It is its own place in a queue, so waking it takes no memory.
struct Runnable : Listed<Runnable> {
  Worker* home = nullptr;  ///< where it ran last; null for one that is queued only once
};

/// The actors that wait for one worker. They take turns in order, but for the one that the running actor has
/// just woken. That one waits in a slot and goes next, while what it needs is still in the cache.
class RunQueue {
 public:
  // For any thread.
  void push(Runnable& actor);
  [[nodiscard]] std::size_t size() const { return size_; }
  /// When its worker began the present turn, or the last.
  [[nodiscard]] TimePoint turn_began() const { return turn_began_.load(std::memory_order_relaxed); }

  // For its worker.
  void push_to_slot(Runnable& actor);
  /// Puts `unfinished` at the back, unless it is null, and begins the next turn. Null if no actor waits.
  Runnable* pop(Runnable* unfinished, TimePoint now);
  /// Takes up to `count` of those that have waited longest in `other`. Returns whether there were any.
  bool steal_from(RunQueue& other, std::size_t count);

 private:
  BriefMutex mutex_;
  int turns_from_slot_ = 0;  // in a row, while others have waited
  Runnable* slot_ = nullptr;
  IntrusiveList<Runnable> line_;
  std::atomic<std::size_t> size_{0};  // changed under the lock
  std::atomic<TimePoint> turn_began_{};
};

}  // namespace penstock::detail
