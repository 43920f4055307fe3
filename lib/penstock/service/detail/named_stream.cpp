#include <penstock/service/detail/named_stream.hpp>

#include <penstock/core/log.hpp>
#include <penstock/core/scheduler/island.hpp>

#include <algorithm>
#include <array>

namespace penstock::detail {
namespace {

TimePoint time_now() { return std::chrono::steady_clock::now(); }

bool has_islands(const std::shared_ptr<Run>& run) {
  bool found = false;
  if (run) run->for_each_island([&](const Island& /*island*/) { found = true; });
  return found;
}

/// Whether `failure` says no more than that the stream was stopped. A source that is cut short, such as a
/// file, keeps the elements that it has not emitted.
bool comes_of_stopping(const std::exception_ptr& failure, const Run* run) {
  if (run == nullptr) return holds<Cancelled>(failure);
  return holds<Aborted>(failure) && run->cut_short() && !run->may_strand_elements();
}

}  // namespace

const char* StreamStatus::phase_name() const {
  constexpr std::array names{"starting",  "running", "restarting", "stopping",
                             "completed", "stopped", "failed"};
  return names.at(phase);
}

bool StreamStatus::is_stuck(Duration limit) const {
  bool stuck = false;
  if (run) run->for_each_island([&](const Island& island) { stuck = stuck || island.running_for() > limit; });
  return stuck;
}

NamedStream::NamedStream(const std::string& name, Start start, const RestartPolicy& policy, Duration grace,
                         std::function<void()> wake)
    : name_(name),
      start_(std::move(start)),
      when_(policy.when),
      restarts_(policy.options, when_ == RestartPolicy::always ? RestartOn::any_ending : RestartOn::failure),
      grace_(grace),
      wake_(std::move(wake)),
      status_{name} {}

StreamStatus NamedStream::status() const {
  const std::lock_guard lock{mutex_};
  return status_;
}

TimePoint NamedStream::tend() {
  if (outcome_ && outcome_->ready() && !has_islands(status_.run)) conclude(outcome_->read_error());
  if (time_now() >= due_) outcome_ ? abort() : start();
  if (!outcome_ || !outcome_->ready()) return due_;

  // The run has other sinks, and nothing tells of their end.
  if (outcome_->read_error() && status_.run && due_ == TimePoint::max()) {
    status_.run->drain();
    due_ = later(time_now(), grace_);
  }
  return std::min<TimePoint>(due_, time_now() + std::chrono::milliseconds{20});
}

void NamedStream::start() {
  restarts_.run_begins(time_now());
  due_ = TimePoint::max();
  const auto surveyor = std::make_shared<std::shared_ptr<survey::Surveyor>>();
  const Watch watch{
      [surveyor] { return *surveyor = std::make_shared<survey::Surveyor>(survey::Plan{.counts = true}); }};
  try {
    outcome_ = start_(watch);
  } catch (...) {
    return conclude(std::current_exception());
  }
  outcome_->subscribe(wake_);
  const std::lock_guard lock{mutex_};
  status_.phase = StreamStatus::running;
  ++status_.starts;
  status_.has_just_failed = false;
  status_.surveyor = *surveyor;
  status_.run = std::dynamic_pointer_cast<Run>(outcome_->producer.lock());
  if (!status_.run && *surveyor) status_.run = (*surveyor)->run().shared_from_this();
}

void NamedStream::stop() {
  stop_wanted_ = true;
  if (outcome_) return drain();
  due_ = TimePoint::max();
  if (!status_.is_over()) enter(status_.has_just_failed ? StreamStatus::failed : StreamStatus::stopped);
}

void NamedStream::restart() {
  if (outcome_) return drain();
  enter(StreamStatus::restarting);
  due_ = time_now();
}

void NamedStream::drain() {
  due_ = std::min(due_, later(time_now(), grace_));
  enter(StreamStatus::stopping);
  if (status_.run) {
    status_.run->drain();
  } else if (const auto work = outcome_->producer.lock()) {
    work->cancel();
  }
}

// A stage that blocks may never end. A stop goes on without it, but a second run must not start beside it.
void NamedStream::abort() {
  const auto late = failure<Error>("it did not finish within its grace, and what was in flight is lost");
  due_ = TimePoint::max();
  if (status_.run) status_.run->abort(late);
  if (stop_wanted_ || !status_.run) conclude(late);
}

void NamedStream::conclude(std::exception_ptr failure) {
  const bool was_asked = status_.phase == StreamStatus::stopping;
  if (was_asked && comes_of_stopping(failure, status_.run.get())) failure = nullptr;
  outcome_.reset();

  std::optional<Duration> wait;
  if (!stop_wanted_) wait = was_asked ? Duration::zero() : wait_before_restart(failure);
  if (failure && (was_asked || !wait)) log_message(subject() + " has failed: " + describe(failure));
  due_ = wait ? later(time_now(), *wait) : TimePoint::max();

  const std::lock_guard lock{mutex_};
  status_.run.reset();
  status_.phase = was_asked ? StreamStatus::stopped : StreamStatus::completed;
  if (failure) {
    status_.phase = StreamStatus::failed;
    status_.failure = describe(failure);
    status_.has_just_failed = true;
    ++status_.failures;
  }
  if (wait) status_.phase = StreamStatus::restarting;
}

std::optional<Duration> NamedStream::wait_before_restart(const std::exception_ptr& failure) try {
  return restarts_.run_ended(subject(), time_now(), {.failure = failure}, when_ != RestartPolicy::never);
} catch (...) {
  log_exception("on_restart has given up " + subject() + ": ");
  return std::nullopt;
}

void NamedStream::enter(StreamStatus::Phase phase) {
  const std::lock_guard lock{mutex_};
  status_.phase = phase;
}

}  // namespace penstock::detail
