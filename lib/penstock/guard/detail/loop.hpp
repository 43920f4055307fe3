#pragma once

#include <penstock/core/future.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/support/fork.hpp>
#include <penstock/core/support/spinning.hpp>
#include <penstock/guard/detail/handle.hpp>
#include <penstock/guard/detail/mailbox.hpp>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

namespace penstock::detail {

/// The actor behind a guard: it owns the resource, and runs the mailbox's tasks on it one by one.
/// All but `serve` is for any thread. No user code runs under its lock.
class GuardLoop final : public Service, public BlockingWork, public std::enable_shared_from_this<GuardLoop> {
 public:
  GuardLoop(Executor& executor, AnyResource resource, std::size_t capacity, const Where& where);

  /// The actor's body. It returns once the guard has closed and the resource is gone.
  void serve() noexcept;

  /// Queues `task`, or refuses it if its priority is full.
  void submit(std::shared_ptr<GuardTask> task);
  /// Queues a task of a stream, in its reserved place if it has one. The stream bounds their number.
  void post(std::shared_ptr<GuardTask> task);
  /// Keeps a place for `task` until it is posted or withdrawn.
  void reserve(std::shared_ptr<GuardTask> task);
  /// Withdraws `task` unless it has been posted.
  void end_reservation(GuardTask& task);
  /// Takes `task` out of the queue. Returns false if it was not there.
  bool withdraw(GuardTask& task);
  /// Refuses what is queued as `Cancelled`, and returns how many tasks that was.
  std::size_t cancel_queued();

  /// No more tasks will come: close once the queue is empty.
  void retire();
  /// Refuses what is queued, interrupts what runs, and waits until the resource is gone.
  void close();
  /// Refuses what is queued, sets the stop token of what runs, and closes once `last` has run.
  void close_after(std::shared_ptr<GuardTask> last);
  /// As `Mailbox::load`.
  std::vector<PriorityLoad> load();
  /// Whether it refuses tasks.
  [[nodiscard]] bool closed();
  /// Is ready once the resource is gone. It fails as `Aborted` if it was the runtime that closed the guard.
  [[nodiscard]] Future<void> ending() const { return ended_.future(); }

  bool wait_idle(TimePoint deadline) override;
  void abort() override;
  [[nodiscard]] bool working() override;
  void sleeps_until(const Outcome* outcome) noexcept override;
  void cancel() override {}  // no future is its own
  [[nodiscard]] std::string name() const override;

 private:
  using Lock = std::unique_lock<BriefMutex>;
  class Refused;

  [[nodiscard]] bool has_work() const;
  [[nodiscard]] bool is_ending() const;
  bool await_work(Lock& lock);
  void doze(Lock& lock);
  void sleep();
  std::exception_ptr make_fit() noexcept;
  void run_first(Lock& lock, const std::exception_ptr& unfit);
  void release_resource(bool by_runtime);

  void enqueue(Lock& lock, std::shared_ptr<GuardTask> task);
  bool take_out(Lock& lock, GuardTask& task);
  void alert(Lock& lock);
  Refused take_all();
  void refuse_tasks(Lock& lock, const char* reason, std::shared_ptr<GuardTask> last);
  void shut(const char* reason);
  void await_release(TimePoint deadline);

  static constexpr std::size_t cache_line = 64;

  // Both sides write these for every task.
  alignas(cache_line) BriefMutex mutex_;
  bool dozing_ = false;    // the actor waits for `alerted_`
  bool sleeping_ = false;  // and has stopped spinning
  bool busy_ = false;      // it is preparing, performing or delivering
  bool retired_ = false;
  bool shut_ = false;
  bool released_ = false;
  int watchers_ = 0;                 // of `progress_`
  const char* closed_by_ = nullptr;  // why tasks are refused
  Mailbox mailbox_;

  alignas(cache_line) std::atomic<bool> alerted_{false};

  // The running task, if it may wait. The actor sets it, under the lock.
  alignas(cache_line) std::shared_ptr<GuardTask> waiting_task_;

  Executor& executor_;                // for the actor's own thread, which it outlives
  const Outcome* awaited_ = nullptr;  // by the task or hook that is asleep; under the lock
  std::atomic<bool> resource_in_use_{false};
  bool needs_recovery_ = false;
  const bool interruptible_;
  const bool idles_;
  const Where where_;
  const ProcessStamp process_;
  SpinPolicy spin_policy_;
  AnyResource resource_;
  std::mutex resource_lifetime_;  // keeps it from going during an interrupt or a wake
  std::condition_variable_any alarm_;
  std::condition_variable_any progress_;
  Promise<void> ended_;
};

}  // namespace penstock::detail
