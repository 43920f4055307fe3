#include <penstock/core/context.hpp>

#include <penstock/core/blueprint/observer.hpp>
#include <penstock/core/checkpoint/saver.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/core/log.hpp>
#include <penstock/core/marks/link_marks.hpp>
#include <penstock/core/protocol/link_base.hpp>
#include <penstock/core/protocol/spill.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/scheduler/island.hpp>
#include <penstock/core/time/time_scope.hpp>

#include <algorithm>

namespace penstock {

Context::Extras::Extras() = default;
Context::Extras::~Extras() = default;

Context::Context(const detail::Label& label, const std::shared_ptr<const Attributes>& attributes)
    : label_(&detail::lasting(label)) {
  if (attributes) adopt(attributes);
}

void Context::adopt(const std::shared_ptr<const Attributes>& attributes) {
  extras().attributes = attributes;
  is_observed_ = attributes->observer != nullptr && attributes->observer->follows_inner_streams();
}

detail::Clock& Context::clock() const {
  return chain_->time != nullptr ? static_cast<detail::EventClock&>(*chain_->time) : engine().clock();
}

TimePoint Context::clock_time() const { return engine().clock().now(); }
bool Context::on_calendar() const { return clock().calendar_offset().has_value(); }
Duration Context::calendar_offset() const { return clock().calendar_offset().value_or(Duration::zero()); }

void Context::note_outside_work() const {
  if (time_runs_out()) {
    static_cast<detail::TimeScope*>(chain_->time)->add_worker(static_cast<const detail::LinkBase&>(*this));
  }
}

bool Context::reached(TimePoint deadline) {
  const TimePoint time = now();
  if (time >= deadline) return true;
  // An earlier alarm will do, so a deadline that moves with each element costs no more than a look.
  detail::Alarm& alarm = extras().alarm;
  if (alarm.serial != 0 && alarm.when > time && alarm.when <= deadline) return false;
  // A scope's alarm goes off only if its input moves on, so it is no reason to think that the run will.
  const Waker::Kind kind = time_runs_out() ? Waker::Kind::passive : Waker::Kind::alarm;
  const detail::Alarm old = std::exchange(alarm, clock().set(deadline, chain_->waker(kind)));
  if (old.serial != 0 && old.when > time) clock().cancel(old);
  return false;
}

void Context::cancel_alarm() noexcept {
  if (extras_->alarm.serial != 0) clock().cancel(std::exchange(extras_->alarm, {}));
}

Context::Extras& Context::extras() {
  if (!extras_) extras_.reset(new Extras);
  return *extras_;
}

void Context::DeleteExtras::operator()(Extras* extras) const noexcept { delete extras; }

Directive Context::supervise(const std::exception_ptr& error) const {
  if (!supervised()) return Directive::stop;
  try {
    return extras_->attributes->decider(error);
  } catch (...) {
    detail::log_message("the decider of " + name() + " threw: " + describe(std::current_exception()));
    return Directive::stop;
  }
}

void Context::mark_soon() const {
  if (is_saved_) return extras_->ticket->saver->save_soon();
  if (extras_ && extras_->marks) extras_->marks->mark_soon();
  wake();
}

std::string Context::name() const { return describe(label(), attributes().get()); }

bool Context::shutting_down(AtShutdown policy, detail::Drain inner, bool bounded) const noexcept {
  const detail::Drain drain =
      inner.within(this->drain()).within(chain_->effective_drain()).if_bounded(bounded);
  if (policy == AtShutdown::cut_short) policy = drain.finite;
  if (policy == AtShutdown::carry_on || (policy == AtShutdown::complete && drain.outlasts)) return false;
  policy == AtShutdown::cut_short ? chain_->mark_cut_short()
                                  : chain_->run->note(detail::Run::endless_source_stopped);
  return true;
}

std::uint64_t current_actor() {
  const auto* island = detail::Island::current();
  return island != nullptr ? island->actor_number() : 0;
}

}  // namespace penstock
