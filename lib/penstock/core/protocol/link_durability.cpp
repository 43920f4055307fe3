// The part of `LinkBase` that deals with marks and saves.

#include <penstock/core/channel/feed_line.hpp>
#include <penstock/core/checkpoint/saver.hpp>
#include <penstock/core/marks/acknowledgements.hpp>
#include <penstock/core/marks/link_marks.hpp>
#include <penstock/core/materializer.hpp>
#include <penstock/core/protocol/link_base.hpp>

namespace penstock::detail {

LinkMarks& LinkBase::make_marks() {
  if (marks() == nullptr) extras().marks = std::make_unique<LinkMarks>(*this);
  return *marks();
}

// The stage may be on the stack, so it is not for this call to end it.
void LinkBase::take_mark(Mark mark, const Chain* from) noexcept {
  try {
    make_marks().take(std::move(mark), from);
  } catch (...) {
    chain_->run->abort(std::current_exception());
  }
}

void LinkBase::add_feed(FeedLine& feed) { extras().feeds.add(feed); }
void LinkBase::remove_feed(FeedLine& feed) noexcept { extras_->feeds.remove(feed); }

std::span<const std::shared_ptr<Acknowledgements>> LinkBase::acknowledging_sources() const {
  if (marks() == nullptr) return {};
  return marks()->sources();
}

void LinkBase::begin_acknowledging() noexcept {
  if (is_saved_ || !has_stage()) return;  // the saver acknowledges
  try {
    make_marks().begin_acknowledging();
  } catch (...) {
    threw();
  }
}

Ack LinkBase::review_marks(Ack answer, bool after_push) noexcept {
  try {
    return marks()->review(answer, after_push);
  } catch (...) {
    return threw();
  }
}

bool LinkBase::defers_ending(const std::exception_ptr& error) noexcept {
  return marks()->defers_ending(error);
}
std::optional<std::exception_ptr> LinkBase::take_deferred_ending() noexcept {
  return marks()->take_deferred_ending();
}

void LinkBase::end_marks() noexcept {
  try {
    if (has_stage()) marks()->finish(extras_->error, phase_ == Phase::closing);
    if (const std::exception_ptr error = marks()->settle_commit()) blame(error);
  } catch (...) {
    blame(std::current_exception());
  }
}

void LinkBase::enlist(const Materializer& materializer) {
  extras().ticket = materializer.enlist(parts().stage, label());
  is_saved_ = true;
}

void LinkBase::note_bare_source() {
  if (is_saved_) extras_->ticket->slot.hosts_bare_source = true;
}

bool LinkBase::join_saves() noexcept {
  SaveTicket& ticket = *extras_->ticket;
  const AnyStagePointer stage = parts().stage;
  if (!ticket.slot.had_ended) {
    ticket.start(stage, this);
    return true;
  }
  ticket.saver->note_ended(ticket.slot);
  stage.table->destroy(stage.stage);
  phase_ = Phase::flushing;
  chain_->plain = false;
  return false;
}

bool LinkBase::stands_still(Ack demand, Ack& answer) noexcept {
  const SaveTicket& ticket = *extras_->ticket;
  if (!has_stage()) return false;
  answer = ticket.slot.is_at_its_end ? finish() : Ack::pause;
  if (ticket.slot.is_at_its_end) return true;
  if (!ticket.saver->pauses(ticket.slot)) return false;
  if (demand == Ack::more) ticket.saver->note_demand(ticket.slot);
  return true;
}

}  // namespace penstock::detail
