#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/scheduler/blocking_pool.hpp>
#include <penstock/core/scheduler/executor.hpp>

#include <chrono>
#include <memory>
#include <string>
#include <vector>

namespace penstock {

class Engine;

namespace detail {

class Watchdog;
class Run;

/// A wait for the user's code that has no limit is logged once it has lasted this long.
inline constexpr std::chrono::seconds unlogged_wait{3};

/// Something that works outside any run, such as a guard, and that a runtime waits for and stops.
class Service {
 public:
  virtual ~Service() = default;
  /// Waits until it has nothing to do, or until `deadline`. Returns whether it is idle.
  virtual bool wait_idle(TimePoint deadline) = 0;
  /// Fails what is queued, refuses more, and lets its thread end. Does not wait.
  virtual void abort() = 0;
  /// Whether a thread of its own is at work, other than waiting for a future that is not ready.
  [[nodiscard]] virtual bool working() { return false; }
  /// What a message calls it, if it runs the user's code.
  [[nodiscard]] virtual std::string name() const { return {}; }

 private:
  friend Engine;
  const Engine* engine_ = nullptr;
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
    blocking_pool().submit(std::move(job));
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

  [[nodiscard]] detail::Clock& clock() const { return *clock_; }
  [[nodiscard]] detail::Executor& executor() const { return *executor_; }
  [[nodiscard]] detail::BlockingPool& blocking_pool() const;

  /// A stage that has kept a scheduler thread for this long is logged, once for each line that
  /// makes one. It is one second to begin with. Nothing is logged on virtual time.
  void log_holds_over(Duration limit);
  /// Null unless its streams run on threads.
  [[nodiscard]] detail::Watchdog* watchdog() const;

  using Runs = std::vector<std::shared_ptr<detail::Run>>;
  /// The runs that are not yet over. Of those that one thread began, the newest comes first.
  [[nodiscard]] Runs runs();

  /// Looks for a stuck part in each run that has had a stage held up. Returns how many stages it looked at.
  std::size_t look_for_deadlocks();
  [[nodiscard]] bool watches_for_deadlock() const;

  /// Has `wait`, `shutdown` and the destructor include `service`. Aborts it if they already have.
  void attach(const std::shared_ptr<detail::Service>& service);

  /// Throws in a forked child, which has none of its threads.
  void check_process() const;

  /// The same engine, as its streams see it: this one lasts until the last of them has ended.
  [[nodiscard]] Engine& lasting() const;

 protected:
  Engine(std::unique_ptr<detail::Executor> executor, std::unique_ptr<detail::Clock> clock,
         const detail::BlockingLimits& limits = {});
  ~Engine();

  /// For a constructor, if streams are to run on threads.
  void start_watchdog();

  enum class Aborting : bool { aloud, quietly };
  /// For a destructor. Aborts everything, and waits until user code has returned. Aloud, it logs if a stream
  /// was running. On a thread of its own it leaves the wait to another thread; in a forked child it does
  /// nothing.
  void abort_and_wait(Aborting manner) noexcept;
  /// Aborts every stream, now and later, and does not wait. Returns how many were running.
  std::size_t abort_all(const char* reason) noexcept;
  [[nodiscard]] bool has_working_service() const;

 private:
  friend class detail::Run;

  struct State;
  Engine(State& state, detail::Executor& executor, detail::Clock& clock);

  /// Returns false if the engine has been shut down.
  bool add(detail::Run& run);
  void remove(detail::Run& run);
  void watch_for_deadlock(std::weak_ptr<detail::Run> run);
  void refuse_to_wait_for_itself(const char* what) const;
  [[nodiscard]] bool is_own_thread() const;
  bool wait_until(TimePoint deadline);
  bool wait_for_runs(TimePoint deadline);
  void wait_for_user_code();
  void log_what_lingers() noexcept;
  void end_on_another_thread();

  detail::Executor* executor_;
  detail::Clock* clock_;
  State* state_;  // owned, but by the lasting engine inside it; null once it is left to another thread
};

}  // namespace penstock
