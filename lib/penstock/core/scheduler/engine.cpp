#include <penstock/core/scheduler/engine.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/log.hpp>
#include <penstock/core/scheduler/run.hpp>
#include <penstock/core/scheduler/waiting.hpp>
#include <penstock/core/scheduler/watchdog.hpp>

#include <string>

namespace penstock {

Engine::Engine(std::unique_ptr<detail::Executor> executor, std::unique_ptr<Clock> clock,
               const detail::BlockingLimits& limits)
    : clock_(std::move(clock)), blocking_(*executor, limits), executor_(std::move(executor)) {}

Engine::~Engine() = default;

void Engine::watch_for_holds() { hold_watch_ = std::make_unique<detail::Watchdog>(*this); }

void Engine::log_holds_over(Duration limit) {
  if (hold_watch_) hold_watch_->set_limit(limit);
}

void Engine::wait() {
  refuse_to_wait_for_itself("the runtime");
  wait_until(TimePoint::max());
}

bool Engine::shutdown(Duration grace) {
  refuse_to_wait_for_itself("a shutdown");
  for (const auto& run : refuse_more_runs()) run->drain();
  blocking_.request_stop();
  const bool in_time = wait_until(later(std::chrono::steady_clock::now(), grace));
  if (const std::string jobs = blocking_.unfinished(); !in_time && !jobs.empty()) {
    log_message("blocking work outlasted the shutdown, with " + jobs);
  }
  abort_all("the runtime shut down before the stream ended");
  return in_time;
}

void Engine::abort_and_wait(Aborting manner) {
  const std::size_t count = abort_all("the runtime was destroyed before the stream ended");
  if (count > 0 && manner == Aborting::aloud) {
    log_message("the runtime was destroyed with " + std::to_string(count) +
                (count == 1 ? " stream" : " streams") +
                " still running, now aborted (call wait() or shutdown() first)");
  }
  blocking_.request_stop();
  do {  // a stream may spawn a job as it ends, and a job may run a stream
    wait_for_runs(TimePoint::max());
    blocking_.wait_idle(TimePoint::max());
  } while (!blocking_.close());
  wait_for_runs(TimePoint::max());
}

void Engine::refuse_to_wait_for_itself(const char* what) const {
  detail::refuse_to_wait_in_a_stage(what);
  if (blocking_.is_current()) {
    throw Error{std::string{"cannot wait for "} + what + " inside a blocking job: it would wait for itself"};
  }
}

void Engine::attach(const std::shared_ptr<detail::Service>& service) {
  std::unique_lock lock{mutex_};
  if (services_.size() == services_.capacity()) {
    std::erase_if(services_, [](const auto& known) { return known.expired(); });
  }
  services_.push_back(service);
  const bool too_late = aborted_;
  lock.unlock();
  if (too_late) service->abort();
}

bool Engine::add(detail::Run& run) {
  const std::lock_guard lock{mutex_};
  runs_.add(run);
  return !refusing_;
}

void Engine::remove(detail::Run& run) {
  const std::lock_guard lock{mutex_};
  runs_.remove(run);
  if (runs_.empty()) no_runs_.notify_all();
}

bool Engine::wait_until(TimePoint deadline) {
  if (deadline == TimePoint::max()) {
    for (const auto& service : services()) service->before_waiting_for(nullptr);
  }
  for (;;) {
    if (!wait_for_runs(deadline)) return false;
    for (const auto& service : services()) {
      if (!service->wait_idle(deadline)) return false;
    }
    if (!blocking_.wait_idle(deadline)) return false;
    const std::lock_guard lock{mutex_};
    if (runs_.empty()) return true;  // else a task has started another stream
  }
}

bool Engine::wait_for_runs(TimePoint deadline) {
  if (auto* pump = detail::Pump::current()) {
    const auto none_left = [this] {
      const std::lock_guard lock{mutex_};
      return runs_.empty();
    };
    return pump->run_until(none_left, deadline);
  }
  std::unique_lock lock{mutex_};
  return no_runs_.wait_until(lock, deadline, [this] { return runs_.empty(); });
}

std::size_t Engine::abort_all(const char* reason) {
  std::size_t count = 0;
  for (const auto& run : refuse_more_runs()) {
    if (run->abort(std::make_exception_ptr(Aborted{reason}))) ++count;
  }
  {
    const std::lock_guard lock{mutex_};
    aborted_ = true;
  }
  for (const auto& service : services()) service->abort();
  return count;
}

Engine::Runs Engine::refuse_more_runs() {
  {
    const std::lock_guard lock{mutex_};
    refusing_ = true;
  }
  return runs();
}

Engine::Runs Engine::runs() {
  const std::lock_guard lock{mutex_};
  Runs all;
  runs_.for_each([&](detail::Run& run) { all.push_back(run.shared_from_this()); });
  return all;
}

std::vector<std::shared_ptr<detail::Service>> Engine::services() {
  std::vector<std::shared_ptr<detail::Service>> alive;
  const std::lock_guard lock{mutex_};
  for (const auto& known : services_) {
    if (auto service = known.lock()) alive.push_back(std::move(service));
  }
  return alive;
}

}  // namespace penstock
