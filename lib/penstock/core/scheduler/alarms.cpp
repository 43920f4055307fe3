#include <penstock/core/scheduler/alarms.hpp>

namespace penstock::detail {

Alarms::Alarms() = default;
Alarms::~Alarms() = default;

Alarm Alarms::set(TimePoint when, Waker waker) {
  std::unique_lock lock{mutex_};
  const Alarm alarm{when, ++serial_};
  const auto place = pending_.emplace(alarm, std::move(waker)).first;
  const bool is_earliest = place == pending_.begin();
  if (is_earliest) earliest_ = when;
  lock.unlock();
  if (is_earliest) on_earlier_alarm();
  return alarm;
}

void Alarms::cancel(Alarm alarm) {
  std::unique_lock lock{mutex_};
  const auto cancelled = pending_.extract(alarm);
  note_earliest();
  lock.unlock();  // before the waker goes, which may end a run
}

bool Alarms::is_pending(Alarm alarm) const {
  const std::lock_guard lock{mutex_};
  return alarm.serial == ringing_ || pending_.contains(alarm);
}

void Alarms::wake_earliest() const {
  std::unique_lock lock{mutex_};
  const Waker earliest = pending_.empty() ? Waker{} : pending_.begin()->second;
  lock.unlock();  // the watchdog takes this lock while it holds an island's
  earliest.wake();
}

// It only grows here, and to see that late costs no more than a look.
void Alarms::note_earliest() {
  earliest_.store(pending_.empty() ? TimePoint::max() : pending_.begin()->first.when,
                  std::memory_order_release);
}

void Alarms::ring(TimePoint time) {
  for (;;) {
    std::unique_lock lock{mutex_};
    ringing_ = 0;
    if (pending_.empty() || pending_.begin()->first.when > time) return;
    ringing_ = pending_.begin()->first.serial;
    const auto due = pending_.extract(pending_.begin());
    note_earliest();
    lock.unlock();
    due.mapped().wake();
  }
}

}  // namespace penstock::detail
