#include <penstock/core/time/event_clock.hpp>

#include <penstock/core/time/time_scope.hpp>

namespace penstock::detail {

void EventClock::Hold::start(const Context& context) {
  const Chain& chain = context.chain();
  clock_ = chain.time != nullptr ? static_cast<EventClock*>(chain.time) : chain.scope().get();
}

void EventClock::Hold::change(bool holds) {
  holds_ = holds;
  holds ? ++clock_->holds_ : --clock_->holds_;
  clock_->disturb();
}

EventClock::Follower::~Follower() {
  if (clock_ == nullptr) return;
  const std::lock_guard lock{clock_->followers_mutex_};
  clock_->followers_.remove(*this);
}

void EventClock::Follower::start(EventClock& clock, const Context& context) {
  waker_ = context.passive_waker();
  clock_ = &clock;
  const std::lock_guard lock{clock.followers_mutex_};
  clock.followers_.add(*this);
}

void EventClock::cancel(Alarm alarm) {
  Alarms::cancel(alarm);
  changed_ = true;
}

void EventClock::ring_next_alarm() {
  move_to(next_alarm());
  ring(present);
  changed_ = true;
}

bool EventClock::has_followers() {
  const std::lock_guard lock{followers_mutex_};
  return !followers_.empty();
}

bool EventClock::send_mark() {
  mark_wanted_ = false;
  const std::lock_guard lock{followers_mutex_};
  followers_.for_each([](Follower& follower) {
    follower.has_mark = true;
    follower.waker_.wake();
  });
  return !followers_.empty();
}

void EventClock::on_earlier_alarm() {
  changed_ = true;
  disturb();
}

}  // namespace penstock::detail
