#include <penstock/core/scheduler/engine.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/log.hpp>
#include <penstock/core/scheduler/island.hpp>
#include <penstock/core/scheduler/run.hpp>
#include <penstock/core/scheduler/run_list.hpp>
#include <penstock/core/scheduler/waiting.hpp>
#include <penstock/core/scheduler/watchdog.hpp>
#include <penstock/core/support/fork.hpp>

#include <array>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>

namespace penstock {

namespace {

/// Forgets those that have gone, each time the list has doubled.
void sweep_now_and_then(auto& list, std::size_t& size_to_sweep_at) {
  if (list.size() < size_to_sweep_at) return;
  std::erase_if(list, [](const auto& known) { return known.expired(); });
  size_to_sweep_at = 2 * list.size() + 8;
}

}  // namespace

struct Engine::State {
  State(std::unique_ptr<detail::Executor> actors, std::unique_ptr<detail::Clock> time,
        const detail::BlockingLimits& limits)
      : lasting(*this, *actors, *time),
        clock(std::move(time)),
        blocking(*actors, limits),
        executor(std::move(actors)) {}

  /// Calls `f` with each service, without the lock and without more memory.
  void for_each_service(auto f) {
    for (std::size_t i = 0;; ++i) {
      std::unique_lock lock{mutex};
      if (i >= services.size()) return;
      const std::shared_ptr<detail::Service> service = services[i].lock();
      lock.unlock();
      if (service) f(*service);
    }
  }

  Engine lasting;
  detail::ProcessStamp process;
  detail::RunList runs;
  std::mutex mutex;
  std::vector<std::weak_ptr<detail::Service>> services;
  std::size_t sweep_services_at = 8;
  std::vector<std::weak_ptr<detail::Run>> suspects;
  std::size_t sweep_suspects_at = 8;
  std::atomic<bool> refusing{false};  // set before the runs are gone through, and read after one is added
  bool aborted = false;
  std::unique_ptr<detail::Clock> clock;
  std::unique_ptr<detail::Watchdog> watchdog;
  detail::BlockingPool blocking;
  std::unique_ptr<detail::Executor> executor;  // last, so that its threads end first
};

Engine::Engine(std::unique_ptr<detail::Executor> executor, std::unique_ptr<detail::Clock> clock,
               const detail::BlockingLimits& limits)
    : executor_(executor.get()),
      clock_(clock.get()),
      state_(new State{std::move(executor), std::move(clock), limits}) {}

Engine::Engine(State& state, detail::Executor& executor, detail::Clock& clock)
    : executor_(&executor), clock_(&clock), state_(&state) {}

Engine::~Engine() {
  if (state_ != nullptr && this != &state_->lasting) delete state_;
}

Engine& Engine::lasting() const { return state_->lasting; }
detail::BlockingPool& Engine::blocking_pool() const { return state_->blocking; }
detail::Watchdog* Engine::watchdog() const { return state_->watchdog.get(); }
void Engine::start_watchdog() { state_->watchdog = std::make_unique<detail::Watchdog>(lasting()); }

void Engine::check_process() const {
  if (state_->process.forked()) throw Error{detail::used_after_fork};
}

void Engine::log_holds_over(Duration limit) {
  if (state_->watchdog) state_->watchdog->set_limit(limit);
}

void Engine::wait() {
  refuse_to_wait_for_itself("the runtime");
  if (detail::BlockingWork::current != nullptr && is_own_thread()) {
    throw Deadlock{
        "cannot wait for the runtime inside a task: the guard runs one task at a time, so the wait would "
        "never "
        "end (use then())"};
  }
  wait_until(TimePoint::max());
}

bool Engine::shutdown(Duration grace) {
  refuse_to_wait_for_itself("a shutdown");
  state_->refusing = true;
  state_->runs.for_each([](detail::Run& run) { run.drain(); });
  state_->blocking.request_stop();
  const bool in_time = wait_until(detail::later(std::chrono::steady_clock::now(), grace));
  if (const std::string jobs = state_->blocking.unfinished(); !in_time && !jobs.empty()) {
    detail::log_message("blocking work outlasted the shutdown, with " + jobs);
  }
  abort_all("the runtime shut down before the stream ended");
  return in_time;
}

void Engine::abort_and_wait(Aborting manner) noexcept {
  if (state_->process.forked()) {
    state_ = nullptr;
    return;
  }
  const std::size_t count = abort_all("the runtime was destroyed before the stream ended");
  if (count > 0 && manner == Aborting::aloud) {
    std::array<char, 128> message{};  // a destructor must do without more memory
    std::snprintf(message.data(), message.size(),
                  "the runtime was destroyed with %zu stream%s still running, now aborted (call wait() or "
                  "shutdown() first)",
                  count, count == 1 ? "" : "s");
    detail::log_message(message.data());
  }
  state_->blocking.request_stop();
  is_own_thread() ? end_on_another_thread() : wait_for_user_code();
}

void Engine::log_what_lingers() noexcept try {
  const TimePoint deadline = std::chrono::steady_clock::now() + detail::unlogged_wait;
  const auto log = [](const std::string& what) {
    detail::log_message("the runtime's destructor is still waiting for " + what);
  };
  if (!wait_for_runs(deadline)) log("a stream, one of whose functions has not returned");
  if (!state_->blocking.wait_idle(deadline)) log("blocking work, with " + state_->blocking.unfinished());
  state_->for_each_service([&](detail::Service& service) {
    if (!service.wait_idle(deadline) && !service.name().empty()) log(service.name());
  });
} catch (...) {
  detail::log_exception("the runtime's destructor cannot say what it is waiting for: ");
}

void Engine::wait_for_user_code() {
  log_what_lingers();
  do {  // a stream may spawn a job as it ends, and a job may run a stream
    wait_for_runs(TimePoint::max());
    state_->blocking.wait_idle(TimePoint::max());
  } while (!state_->blocking.close());
  wait_for_runs(TimePoint::max());
}

// As when a callback calls `exit`, or drops the runtime's last owner. The work of this thread cannot end
// first, but all other work gets a moment to, before what it uses is destroyed.
void Engine::end_on_another_thread() {
  using namespace std::chrono_literals;
  State* const state = std::exchange(state_, nullptr);
  const auto only_ours_is_left = [&] {
    if (state->blocking.running() > (state->blocking.is_current() ? 1U : 0U)) return false;
    return state->runs.size() <= 1;
  };
  for (int naps = 0; naps < 1000 && !only_ours_is_left(); ++naps) std::this_thread::sleep_for(1ms);
  try {
    std::thread{[state] {
      state->lasting.wait_for_user_code();
      delete state;
    }}.detach();
  } catch (...) {
    detail::log_exception("a runtime that was destroyed by one of its own threads keeps its threads: ");
  }
}

bool Engine::is_own_thread() const {
  const detail::Island* const island = detail::Island::current();
  const auto* const service = dynamic_cast<const detail::Service*>(detail::BlockingWork::current);
  return detail::Executor::current == executor_ || state_->blocking.is_current() ||
         (service != nullptr && service->engine_ == &lasting()) ||
         (island != nullptr && &island->run().engine() == &lasting());
}

void Engine::refuse_to_wait_for_itself(const char* what) const {
  check_process();
  detail::refuse_to_wait_in_a_stage(what);
  if (state_->blocking.is_current()) {
    throw Error{std::string{"cannot wait for "} + what + " inside a blocking job: it would wait for itself"};
  }
}

void Engine::attach(const std::shared_ptr<detail::Service>& service) {
  service->engine_ = &lasting();
  std::unique_lock lock{state_->mutex};
  auto& services = state_->services;
  if (!state_->refusing) sweep_now_and_then(services, state_->sweep_services_at);
  services.push_back(service);
  const bool too_late = state_->aborted;
  lock.unlock();
  if (too_late) service->abort();
}

bool Engine::add(detail::Run& run) {
  check_process();
  state_->runs.add(run);
  return !state_->refusing;
}

void Engine::remove(detail::Run& run) { state_->runs.remove(run); }

void Engine::watch_for_deadlock(std::weak_ptr<detail::Run> run) {
  std::unique_lock lock{state_->mutex};
  sweep_now_and_then(state_->suspects, state_->sweep_suspects_at);
  state_->suspects.push_back(std::move(run));
  const bool is_first = state_->suspects.size() == 1;
  lock.unlock();
  if (is_first && state_->watchdog) state_->watchdog->tick();
}

bool Engine::watches_for_deadlock() const {
  const std::lock_guard lock{state_->mutex};
  return !state_->suspects.empty();
}

std::size_t Engine::look_for_deadlocks() {
  std::unique_lock lock{state_->mutex};
  std::erase_if(state_->suspects, [](const auto& known) { return known.expired(); });
  const auto suspects = state_->suspects;
  lock.unlock();
  std::size_t stages = suspects.size();
  for (const auto& known : suspects) {
    if (const auto run = known.lock()) stages += run->look_for_deadlock();
  }
  return stages;
}

bool Engine::wait_until(TimePoint deadline) {
  for (;;) {
    if (!wait_for_runs(deadline)) return false;
    std::unique_lock lock{state_->mutex};
    const auto services = state_->services;
    lock.unlock();
    for (const auto& known : services) {
      if (const auto service = known.lock(); service && !service->wait_idle(deadline)) return false;
    }
    if (!state_->blocking.wait_idle(deadline)) return false;
    if (state_->runs.size() == 0) return true;  // else a task has started another stream
  }
}

bool Engine::wait_for_runs(TimePoint deadline) {
  if (auto* pump = detail::Pump::current()) {
    return pump->run_until([this] { return state_->runs.size() == 0; }, deadline);
  }
  return state_->runs.wait_until_empty(deadline);
}

std::size_t Engine::abort_all(const char* reason) noexcept {
  const std::exception_ptr cause = detail::failure<Aborted>(reason);
  std::size_t count = 0;
  std::unique_lock lock{state_->mutex};
  state_->refusing = state_->aborted = true;
  state_->runs.for_each([&](detail::Run& run) { count += run.abort(cause) ? 1 : 0; });
  lock.unlock();
  state_->for_each_service([](detail::Service& service) { service.abort(); });  // none is removed any more
  return count;
}

bool Engine::has_working_service() const {
  bool found = false;
  state_->for_each_service([&](detail::Service& service) { found = found || service.working(); });
  return found;
}

Engine::Runs Engine::runs() {
  Runs all;
  state_->runs.for_each([&](detail::Run& run) { all.push_back(run.shared_from_this()); });
  return all;
}

}  // namespace penstock
