#include <penstock/core/protocol/link_base.hpp>

#include <penstock/core/checkpoint/saver.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/core/log.hpp>
#include <penstock/core/marks/link_marks.hpp>
#include <penstock/core/protocol/link_state.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/time/time_scope.hpp>

namespace penstock::detail {

LinkBase::LinkBase(const Label& label, const std::shared_ptr<const Attributes>& attributes, bool can_hold,
                   Role role)
    : Context(label, attributes), role_(role), can_hold_(can_hold), has_attributes_(attributes != nullptr) {}

bool LinkBase::works_outside() const {
  if (takes_more_ && phase_ == Phase::open) return false;
  return (role_ == Role::finite_source ? demand_ == Ack::more : holding()) && chain_->watch_outside_work();
}

void LinkBase::stop_taking() noexcept {
  if (std::exchange(phase_, Phase::closing) != Phase::open || marks() == nullptr) return;
  try {
    marks()->leave_branch();
  } catch (...) {
    chain_->run->abort(std::current_exception());
  }
}

void LinkBase::blame(std::exception_ptr error) noexcept {
  if (is_saved_) extras_->ticket->note_failure(error);
  try {
    if (error) chain_->run->note_failure(error, name());
  } catch (const std::bad_alloc&) {  // only the stage's name in the log is at stake
  }
  out_of_memory_ = false;
  if (error || extras_) keep(std::move(error));
}

void LinkBase::keep(std::exception_ptr error) noexcept {
  try {
    extras().error = std::move(error);
  } catch (const std::bad_alloc&) {
    out_of_memory_ = true;
  }
}

bool LinkBase::catch_up(Ack& demand) noexcept {
  if (phase_ == Phase::ended) {
    demand = Ack::stop;
    return false;
  }
  if (spilled_) demand = flush(demand);
  if (demand == Ack::stop) {
    cancelled();
  } else if (spilled_) {
    demand = phase_ == Phase::open ? Ack::pause : Ack::stop;
  } else if (phase_ == Phase::flushing) {
    demand = finish();
  } else {
    return true;
  }
  return false;
}

bool LinkBase::begin_closing(Ack& demand, const std::exception_ptr& error) noexcept {
  if (spilled_) demand = flush(demand);
  if (demand == Ack::stop) {
    cancelled();
    return false;
  }
  phase_ = Phase::closing;
  if (is_saved_) extras_->ticket->note_failure(error);
  if (error) keep(error);
  return true;
}

Ack LinkBase::settle(Ack answer, Ack demand, bool finished) noexcept {
  if (finished) return finish();
  if (demand == Ack::stop) return cancelled();
  if (answer == Ack::stop || (phase_ == Phase::closing && !holding())) return finish();
  demand_ = demand;
  if (phase_ == Phase::closing) return Ack::stop;
  if (spilled_) return Ack::pause;
  return pass_on(answer, demand, can_hold_);
}

void LinkBase::pass_ending_on(const std::exception_ptr& error) noexcept {
  phase_ = Phase::closing;
  if (error) keep(error);
  finish();
}

Ack LinkBase::finish() noexcept {
  if (is_saved_ && has_stage() && !extras_->error &&
      extras_->ticket->saver->holds_back_end(extras_->ticket->slot)) {
    return Ack::pause;
  }
  if (marks() != nullptr) end_marks();
  const std::exception_ptr stand_in = out_of_memory_ ? std::make_exception_ptr(std::bad_alloc{}) : nullptr;
  const std::exception_ptr& error = extras_ && !out_of_memory_ ? extras_->error : stand_in;
  const auto tell_upstream = [&] {
    if (error || chain_->cause) chain_->cause = error;
  };
  if (phase_ < Phase::flushing) {
    tell_upstream();
    release(error);
  }
  if (spilled_ || (marks() != nullptr && marks()->is_committing())) return Ack::stop;
  phase_ = Phase::ended;
  close_next(error);
  tell_upstream();  // whatever downstream has made of it
  return Ack::stop;
}

Ack LinkBase::cancelled() noexcept {
  if (marks() != nullptr && has_stage()) marks()->cancel(chain_->cause, true);
  if (has_stage()) release(chain_->cause);
  phase_ = Phase::ended;
  if (spilled_) extras_->spill.reset();
  set_spilled(false);
  return Ack::stop;
}

void LinkBase::release(const std::exception_ptr& cause) noexcept {
  if (marks() != nullptr) marks()->cancel(cause, false);
  if (is_saved_) {
    extras_->ticket->note_failure(cause);
    extras_->ticket->saver->note_ended(extras_->ticket->slot);
  }
  phase_ = Phase::flushing;
  const Label* const caller = own_thread.own_stage();
  enter();
  const bool was_discarding = std::exchange(own_thread.discarding, true);
  end_stage(cause);
  own_thread.discarding = was_discarding;
  own_thread.enter(caller);
  if (uses_waker_ && time_runs_out()) static_cast<TimeScope*>(chain_->time)->remove_worker(*this);
  if (!extras_) return;
  cancel_alarm();
  extras_->remains.reset();
}

void LinkBase::set_spilled(bool spilled) noexcept {
  if (std::exchange(spilled_, spilled) != spilled && is_saved_)
    extras_->ticket->saver->spills += spilled ? 1 : -1;
}

Ack LinkBase::flush(Ack demand) noexcept {
  Spill& spill = *extras_->spill;
  while (demand == Ack::more && spilled_) {
    demand = spill.push_one();
    set_spilled(spill.size() != 0);
  }
  if (marks() != nullptr) marks()->pass_on_after_spill();
  return demand;
}

void LinkBase::add_to(IslandState& island, bool can_pause, bool is_boundary) const {
  const Attributes* own = has_attributes_ ? extras_->attributes.get() : nullptr;
  LinkState state{island.nameless ? "" : describe(label(), own), &label(), is_boundary, can_pause};
  if (island.parked) {
    state.ended = phase_ >= Phase::flushing;
    state.demand = demand_;
    state.context = this;
  }
  if (island.nameless) {
    const bool has_alarm = extras_ && extras_->alarm.serial != 0 && clock().is_pending(extras_->alarm);
    state.waits_for_outside = has_alarm || (uses_waker_ && chain_->waits_for_outside());
  }
  island.chains.back().push_back(std::move(state));
}

void LinkBase::end_soon() noexcept {
  ends_soon_ = true;
  demand_ = Ack::stop;
  wake();
}

Ack LinkBase::threw() noexcept {
  blame(std::current_exception());
  return finish();
}

Ack LinkBase::threw_on_element(Ack demand, bool finished) noexcept {
  const Directive directive = supervise(std::current_exception());
  if (directive == Directive::stop) return threw();
  try {
    if (directive == Directive::restart) restart_stage();
  } catch (...) {
    return threw();
  }
  wake();  // only the stage knows whether it can take another
  return settle(Ack::pause, demand, finished);
}

void LinkBase::threw_at_end() const noexcept {
  try {
    log_exception(name() + " threw while it was being stopped: ");
  } catch (const std::bad_alloc&) {
    log_exception("a stage threw while it was being stopped: ");
  }
}

void LinkBase::throw_too_many_pushes() {
  throw BufferOverflow{"a stage pushed more than " + std::to_string(spill_limit) +
                       " elements without demand (keep them, and push them from ready())"};
}

}  // namespace penstock::detail
