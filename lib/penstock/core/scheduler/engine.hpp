#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/scheduler/blocking_pool.hpp>
#include <penstock/core/scheduler/executor.hpp>
#include <penstock/core/support/intrusive_list.hpp>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

namespace penstock {

namespace detail {

class Watchdog;
class Run;

/// Something that works outside any run, such as a guard, and that a runtime waits for and stops.
class Service {
 public:
  virtual ~Service() = default;
  /// Waits until it has nothing to do, or until `deadline`. Returns whether it is idle.
  virtual bool wait_idle(TimePoint deadline) = 0;
  /// Fails what is queued, refuses more, and lets its thread end. Does not wait.
  virtual void abort() = 0;
  /// Throws if this is the service's own thread, and `run` cannot end without it. Null is every run.
  virtual void before_waiting_for(Run* /*run*/) {}

  /// The service whose own thread this is, or null.
  static inline constinit thread_local Service* current = nullptr;
};

}  // namespace detail

/// What a blueprint runs on: a `Runtime`, or a `testkit::VirtualRuntime`.
class Engine {
 public:
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// Calls `f()` or `f(std::stop_token)` on the blocking pool, apart from the threads that run
  /// streams. Any thread may ask, and so may a stage. If the future is dropped, the job still runs
  /// before the runtime is gone. `Future::cancel` withdraws a queued job and sets the token of a
  /// running one; shutdown sets every token. `f` is destroyed before the future is ready.
  template <BlockingFunction F>
  auto spawn_blocking(F f, Where where = Where::current()) {
    auto job = std::make_shared<detail::BlockingCall<F>>(std::move(f), where);
    auto future = job->future();
    blocking_.submit(std::move(job));
    return future;
  }

  /// A future that is ready after `time` on the streams' clock, and holds no thread meanwhile. It
  /// counts as a stream: it can be cancelled, is waited for, and ends as `Aborted` at shutdown.
  [[nodiscard]] Future<void> sleep(Duration time, Where where = Where::current());

  /// Waits until every stream and blocking job has ended, and every guard is idle.
  void wait();

  /// Stops the sources, gives what is in flight `grace` to reach the sinks, then aborts the rest.
  /// Returns whether everything ended in time. Whatever is run afterwards ends as `Aborted`.
  /// A blocking job cannot be aborted: one that is late is logged, and the destructor waits for it.
  bool shutdown(Duration grace);

  [[nodiscard]] Clock& clock() const { return *clock_; }
  [[nodiscard]] detail::Executor& executor() const { return *executor_; }
  [[nodiscard]] detail::BlockingPool& blocking_pool() { return blocking_; }

  /// A stage that has kept a scheduler thread for this long is logged, once for each line that
  /// makes one. It is one second to begin with. Nothing is logged on virtual time.
  void log_holds_over(Duration limit);
  [[nodiscard]] detail::Watchdog* hold_watch() const { return hold_watch_.get(); }

  using Runs = std::vector<std::shared_ptr<detail::Run>>;
  /// The runs that are not yet over, newest first.
  [[nodiscard]] Runs runs();

  /// Has `wait`, `shutdown` and the destructor include `service`. Aborts it if they already have.
  void attach(const std::shared_ptr<detail::Service>& service);

 protected:
  Engine(std::unique_ptr<detail::Executor> executor, std::unique_ptr<Clock> clock,
         const detail::BlockingLimits& limits = {});
  ~Engine();

  /// For a constructor, if streams are to run on threads.
  void watch_for_holds();

  enum class Aborting : bool { aloud, quietly };
  /// Aborts everything, and waits until user code has returned. Aloud, it logs if a stream was running.
  void abort_and_wait(Aborting manner);
  /// Aborts every stream, now and later, and does not wait. Returns how many were running.
  std::size_t abort_all(const char* reason);

 private:
  friend class detail::Run;

  /// Returns false if the engine has been shut down.
  bool add(detail::Run& run);
  void remove(detail::Run& run);

  void refuse_to_wait_for_itself(const char* what) const;
  bool wait_until(TimePoint deadline);
  bool wait_for_runs(TimePoint deadline);
  Runs refuse_more_runs();
  std::vector<std::shared_ptr<detail::Service>> services();

  std::mutex mutex_;
  std::condition_variable no_runs_;
  detail::IntrusiveList<detail::Run> runs_;  // each is kept alive by those that hold its leases
  std::vector<std::weak_ptr<detail::Service>> services_;
  bool refusing_ = false;
  bool aborted_ = false;
  std::unique_ptr<Clock> clock_;
  std::unique_ptr<detail::Watchdog> hold_watch_;
  detail::BlockingPool blocking_;
  std::unique_ptr<detail::Executor> executor_;  // last, so that its threads end first
};

}  // namespace penstock
