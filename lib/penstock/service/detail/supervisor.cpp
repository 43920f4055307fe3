#include <penstock/service/detail/supervisor.hpp>

#include <penstock/core/log.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/support/timed_wait.hpp>
#include <penstock/io/signals.hpp>
#include <penstock/service/detail/systemd.hpp>
#include <penstock/sink/for_each.hpp>

#include <algorithm>
#include <condition_variable>
#include <ranges>
#include <stdexcept>

namespace penstock::detail {

/// What other threads ask of the loop.
class Supervisor::Inbox {
 public:
  struct Requests {
    bool stop = false;
    bool reload = false;
    std::set<NamedStream*> restart;
  };

  void post(const std::function<void(Requests&)>& add) {
    const std::lock_guard lock{mutex_};
    add(requests_);
    woken_ = true;
    changed_.notify_one();
  }
  void wake() {
    post([](Requests& /*requests*/) {});
  }

  Requests take(TimePoint deadline) {
    std::unique_lock lock{mutex_};
    wait_by(changed_, lock, deadline, [this] { return woken_; });
    woken_ = false;
    return std::exchange(requests_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
  Requests requests_;
};

namespace {

bool has_failed(const StreamStatus& stream) { return stream.phase == StreamStatus::failed; }

}  // namespace

Supervisor::Supervisor(Engine& engine, const ServiceOptions& options)
    : engine_(engine), options_(options), inbox_(std::make_shared<Inbox>()) {
  require(options.grace > Duration::zero(), "a service's grace must be above zero");
  require(options.stuck_after > Duration::zero(), "a service's stuck_after must be above zero");
}

void Supervisor::add(const std::string& name, NamedStream::Start start, const RestartPolicy& policy) {
  const std::lock_guard lock{mutex_};
  if (stopping) throw Error{"cannot add the stream \"" + name + "\": the service is stopping"};
  streams_.emplace_back(name, std::move(start), policy, options_.grace, [inbox = inbox_] { inbox->wake(); });
  inbox_->wake();
}

void Supervisor::on_reload(Action action) {
  const std::lock_guard lock{mutex_};
  on_reload_.push_back(std::move(action));
}

void Supervisor::on_stop(Action action) {
  const std::lock_guard lock{mutex_};
  on_stop_.push_back(std::move(action));
}

void Supervisor::stop() {
  inbox_->post([](Inbox::Requests& requests) { requests.stop = true; });
}

void Supervisor::reload() {
  inbox_->post([](Inbox::Requests& requests) { requests.reload = true; });
}

void Supervisor::restart(const std::string& name) {
  const std::lock_guard lock{mutex_};
  const auto stream = std::ranges::find(streams_, name, &NamedStream::name);
  if (stream == streams_.end()) throw std::invalid_argument{"the service has no stream \"" + name + '"'};
  inbox_->post([&](Inbox::Requests& requests) { requests.restart.insert(&*stream); });
}

int Supervisor::run() {
  if (has_run_.exchange(true)) throw Error{"a service can be run only once"};
  const auto on_signal = [inbox = inbox_](int signal) {
    inbox->post(
        [&](Inbox::Requests& requests) { (signal == SIGHUP ? requests.reload : requests.stop) = true; });
  };
  (source::signals({SIGTERM, SIGINT, SIGHUP}) | sink::for_each(on_signal)).run(engine_);

  run_until_stopped();
  stop_in_order();
  const bool acted = call_each(on_stop_, "on_stop failed: ");
  const bool in_time = engine_.shutdown(options_.grace);
  if (!in_time) log_message("the service's runtime did not come to rest within the grace");
  return acted && in_time && std::ranges::none_of(statuses(), has_failed) ? 0 : 1;
}

void Supervisor::run_until_stopped() {
  for (bool told_ready = false;;) {
    const TimePoint next = tend_all();
    const std::vector<StreamStatus> all = statuses();
    if (std::ranges::any_of(all, has_failed)) return;
    if (!told_ready && std::ranges::count(all, 0U, &StreamStatus::starts) == 0) {
      systemd::ready();
      told_ready = true;
    }
    if (!all.empty() && std::ranges::all_of(all, &StreamStatus::is_over)) return;

    const Inbox::Requests requests = inbox_->take(next);
    if (requests.stop) return;
    for (NamedStream* stream : requests.restart) stream->restart();
    if (requests.reload) {
      if (std::exchange(told_ready, false)) systemd::reloading();
      if (!call_each(on_reload_, "the reload failed: ")) ++failed_reloads;
      ++reloads;
    }
  }
}

// The streams whose turn is still to come go on, and restart, since those before them need them.
void Supervisor::stop_in_order() {
  stopping = true;
  // The time asked for covers this step and the start of the next.
  const Duration time_for_a_step = later(TimePoint{options_.grace}, options_.grace).time_since_epoch();
  for (NamedStream* stream : streams()) {
    systemd::stopping(time_for_a_step);
    stream->stop();
    for (TimePoint next = tend_all(); !stream->status().is_over(); next = tend_all()) inbox_->take(next);
  }
  systemd::stopping(time_for_a_step);
}

TimePoint Supervisor::tend_all() {
  TimePoint next = feed_watchdog();
  const std::vector<NamedStream*> all = streams();
  for (NamedStream* stream : all | std::views::reverse) next = std::min(next, stream->tend());
  return next;
}

TimePoint Supervisor::feed_watchdog() {
  const TimePoint now = std::chrono::steady_clock::now();
  if (now < next_feeding_) return next_feeding_;
  const std::optional<Duration> interval = systemd::watchdog_interval();
  const auto is_stuck = [this](const StreamStatus& stream) { return stream.is_stuck(options_.stuck_after); };
  if (interval && std::ranges::none_of(statuses(), is_stuck)) systemd::alive();
  return next_feeding_ = interval ? later(now, *interval) : TimePoint::max();
}

bool Supervisor::call_each(const std::list<Action>& actions, const char* complaint) {
  std::vector<const Action*> all;
  std::unique_lock lock{mutex_};
  for (const Action& action : actions) all.push_back(&action);
  lock.unlock();
  bool succeeded = true;
  for (const Action* action : all) {
    try {
      (*action)();
    } catch (...) {
      log_exception(complaint);
      succeeded = false;
    }
  }
  return succeeded;
}

std::vector<NamedStream*> Supervisor::streams() {
  std::vector<NamedStream*> all;
  const std::lock_guard lock{mutex_};
  for (NamedStream& stream : streams_) all.push_back(&stream);
  return all;
}

std::vector<StreamStatus> Supervisor::statuses() {
  std::vector<StreamStatus> all;
  for (const NamedStream* stream : streams()) all.push_back(stream->status());
  return all;
}

}  // namespace penstock::detail
