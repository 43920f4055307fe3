#include <penstock/runtime/system_clock.hpp>

#include <penstock/core/support/timed_wait.hpp>

#include <algorithm>

namespace penstock::detail {

SystemClock::~SystemClock() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

// A serial also tells the place: a worker's number, or the one after the last.
Alarm SystemClock::set(TimePoint when, Waker waker) {
  Worker* const worker = scheduler_->own_worker();
  const std::size_t workers = scheduler_->workers().size();
  Alarm alarm = (worker != nullptr ? worker->alarms : others_).set(when, std::move(waker));
  alarm.serial = alarm.serial * (workers + 1) + (worker != nullptr ? worker->number : workers);

  if ((worker != nullptr ? later(when, scheduler_->patience()) : when) < sleeping_until_.load()) {
    if (worker != nullptr) worker->note_shared_step();
    { const std::lock_guard asleep_by_now{mutex_}; }
    changed_.notify_one();
  }
  return alarm;
}

SteadyAlarms& SystemClock::locate(Alarm& alarm) const {
  const std::span workers = scheduler_->workers();
  const std::size_t place = alarm.serial % (workers.size() + 1);
  alarm.serial /= workers.size() + 1;
  if (place == workers.size()) return others_;
  if (&workers[place] != scheduler_->own_worker()) workers[place].note_shared_step();
  return workers[place].alarms;
}

void SystemClock::cancel(Alarm alarm) {
  SteadyAlarms& alarms = locate(alarm);
  alarms.cancel(alarm);
}

bool SystemClock::is_pending(Alarm alarm) const {
  const SteadyAlarms& alarms = locate(alarm);
  return alarms.is_pending(alarm);
}

// Only a step of the system clock changes it. The time between two readings must not, or windows would shift.
std::optional<Duration> SystemClock::calendar_offset() const {
  constexpr Duration tolerance = std::chrono::milliseconds{1};
  Duration known = calendar_offset_.load(std::memory_order_relaxed);
  for (;;) {
    const TimePoint before = now();
    const Duration offset = std::chrono::system_clock::now().time_since_epoch() - before.time_since_epoch();
    if (std::chrono::abs(offset - known) < tolerance) return known;
    const bool was_interrupted = now() - before > tolerance / 10;
    if (!was_interrupted && calendar_offset_.compare_exchange_strong(known, offset)) return offset;
  }
}

void SystemClock::keep_time() {
  std::unique_lock lock{mutex_};
  while (!stopping_) {
    sleeping_until_ = TimePoint::max();  // so that it hears of an alarm that is set behind its look
    TimePoint due = others_.earliest();
    for (const Worker& worker : scheduler_->workers()) {
      due = std::min(due, later(worker.alarms.earliest(), scheduler_->patience()));
    }
    sleeping_until_ = due;
    wait_by(changed_, lock, due);
    sleeping_until_ = TimePoint::min();
    lock.unlock();

    const TimePoint time = now();
    others_.ring_those_due(time);
    for (Worker& worker : scheduler_->workers()) {
      if (later(worker.alarms.earliest(), scheduler_->patience()) <= time) worker.alarms.ring_those_due(time);
    }
    lock.lock();
  }
}

}  // namespace penstock::detail
