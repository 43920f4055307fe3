#pragma once

#include <penstock/core/scheduler/executor.hpp>
#include <penstock/runtime/worker.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace penstock::detail {

/// Deals actors out to workers, by work stealing. A worker that has actors of its own writes nothing that
/// another reads. One that has none searches the other queues, and then sleeps.
///
/// No actor waits while all idle workers sleep. Whoever queues one then looks for a searching worker, and
/// wakes a sleeper if there is none. The last worker to stop searching then looks at the queues. Both steps
/// of each are sequentially consistent, so one sees the other. tests/model/scheduler.pml checks that.
class Scheduler {
 public:
  /// With no workers it runs nothing.
  explicit Scheduler(std::size_t workers);

  [[nodiscard]] std::span<Worker> workers() { return workers_; }
  /// The worker that this thread is, or null.
  [[nodiscard]] Worker* own_worker() const;
  /// A first home for an actor.
  [[nodiscard]] Worker& likely_free_worker() const;

  /// Queues `actor` at this thread's worker, or else at its home.
  Wakeup push(Runnable& actor);

  /// Makes this thread that worker.
  void enlist(std::size_t number);
  /// For a worker: queues `unfinished`, unless it is null, and waits for an actor. Null after `stop`.
  Runnable* next(Runnable* unfinished);

  /// Has each worker end once it is out of work.
  void stop();
  /// Once they have: an actor that is left, or null.
  Runnable* take_leftover();

  /// How long a worker may keep its actors and its alarms waiting before another thread takes them. It is
  /// also how often a busy worker looks at another.
  [[nodiscard]] Duration patience() const { return patience_.load(std::memory_order_relaxed); }
  void set_patience(Duration time) { patience_ = time; }
  /// How often a thread has used the list of sleepers, or the queue or the alarms of another.
  [[nodiscard]] std::uint64_t shared_steps() const;

 private:
  void even_out(Worker& self, TimePoint now);
  void search(Worker& self);
  bool steal(Worker& self, Duration left_to_owner);
  void sleep(Worker& self);
  [[nodiscard]] bool any_actor_waits() const;
  Wakeup wake_one();
  void rouse(Worker& sleeper);

  std::vector<Worker> workers_;
  const std::size_t most_spinners_;
  std::atomic<Duration> patience_{std::chrono::milliseconds{1}};
  std::atomic<bool> stopping_{false};

  // These change only as workers run out of work, or find some.
  alignas(64) std::atomic<std::size_t> searching_{0};
  std::atomic<std::size_t> sleeping_{0};
  std::atomic<Worker*> newest_searcher_;
  BriefMutex sleepers_mutex_;
  IntrusiveList<Worker> sleepers_;
};

}  // namespace penstock::detail
