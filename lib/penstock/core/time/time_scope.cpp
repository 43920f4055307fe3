#include <penstock/core/time/time_scope.hpp>

#include <penstock/core/protocol/link_base.hpp>

#include <algorithm>

namespace penstock::detail {

void TimeScope::start_pacing(const Context& pacer) {
  pacer_ = &pacer;
  outer_ = pacer.chain().scope();
  if (!resumes_) return;
  const Moment saved = moment_;
  begin(present);
  moment_ = saved;
}

void TimeScope::persist(Archive& archive) {
  bool has_begun = has_begun_;
  archive(has_begun, present, moment_);
  if (archive.restoring()) resumes_ = has_begun;
}

void TimeScope::begin(TimePoint time) {
  has_begun_ = true;
  present = moment_.time = time;
  for (Chain* chain : std::exchange(waiting_to_begin_, {})) chain->wake();
}

bool TimeScope::is_at_rest() const {
  return woken_ == 0 && !is_held() && std::ranges::none_of(workers_, &LinkBase::works_outside);
}

bool TimeScope::advance_to(Moment moment) {
  pacer_waits_ = true;
  // In this order: work on another thread posts its news to the island before it lets go of its waker.
  if (!is_at_rest() || !pacer_->has_time()) return false;
  if (next_alarm() <= moment.time) {
    ring_as_input();
    pacer_->wake();  // the alarm's chain may have gone
    return false;
  }
  pacer_waits_ = false;
  moment_ = std::max(moment_, moment);
  move_to(moment.time);
  if (workers_.empty() && present == moment.time) horizon_ = next_alarm();
  return true;
}

void TimeScope::ring_as_input() {
  ahead = {};
  ring_next_alarm();
  moment_ = std::max(moment_, {present, 0});
}

void TimeScope::run_ahead() {
  disturb();
  pacer_waits_ = true;
  if (next_alarm() == TimePoint::max() || std::ranges::any_of(workers_, &LinkBase::is_waiting_sink)) return;
  ring_next_alarm();
  pacer_->wake();
}

void TimeScope::stop_pacing() noexcept {
  if (!has_begun_) begin({});
  pacer_ = nullptr;
  has_ended_ = true;
  wake_earliest();  // for `note_polled`
}

bool TimeScope::note_woken(Chain& chain) {
  if (!has_begun_) {
    waiting_to_begin_.push_back(&chain);
    return false;
  }
  for (TimeScope* scope = this; scope != nullptr; scope = scope->outer_.get()) {
    ++scope->woken_;
    scope->disturb();
  }
  return true;
}

void TimeScope::note_polling() {
  for (TimeScope* scope = this; scope != nullptr; scope = scope->outer_.get()) --scope->woken_;
}

void TimeScope::note_polled(Chain& chain) {
  for (TimeScope* scope = this; scope != nullptr && scope->woken_ == 0; scope = scope->outer_.get()) {
    if (scope->pacer_ != nullptr && std::exchange(scope->pacer_waits_, false)) scope->pacer_->wake();
    if (!scope->has_ended_ || scope->next_alarm() == TimePoint::max()) continue;
    if (!scope->is_at_rest()) return;
    if (!chain.budget->interrupted()) scope->ring_as_input();
    chain.wake();  // so that it comes here again
  }
}

void TimeScope::want_mark() {
  EventClock::want_mark();
  if (pacer_ != nullptr) pacer_->wake();
}

void TimeScope::add_worker(const LinkBase& link) {
  workers_.push_back(&link);
  disturb();
}

void TimeScope::remove_worker(const LinkBase& link) noexcept { std::erase(workers_, &link); }

}  // namespace penstock::detail
