#include <penstock/core/marks/link_marks.hpp>

#include <penstock/core/channel/feed_line.hpp>
#include <penstock/core/checkpoint/errors.hpp>
#include <penstock/core/marks/acknowledgements.hpp>
#include <penstock/core/protocol/hosted_chain.hpp>
#include <penstock/core/protocol/link_base.hpp>

#include <algorithm>

namespace penstock::detail {

namespace {

/// How often a source that is never idle sends a mark.
constexpr Duration mark_interval = std::chrono::milliseconds{100};
/// How long a barrier waits for a source's mark to share a commit with.
constexpr Duration barrier_patience = std::chrono::milliseconds{10};

}  // namespace

LinkMarks::LinkMarks(LinkBase& link)
    : link_(link),
      table_(*link.parts().stage.table),
      stage_(link.parts().stage.stage),
      next_(link.parts().next),
      is_forgettable_(link.attributes() && link.attributes()->forgettable) {}

void LinkMarks::begin_acknowledging() {
  if (own_) return;
  own_ = std::make_shared<Acknowledgements>(link_);
  link_.has_marks_ = true;
  take(own_->probe(), nullptr);
}

void LinkMarks::take(Mark mark, const Chain* from) {
  mark.arrive_in(*link_.chain().run);
  if (!link_.has_stage()) return take_after_ending(std::move(mark));
  if (!admit(mark)) return;
  const bool from_inside = from != nullptr;
  if (mark.kind() == Mark::Kind::probe || is_forgettable_ || mark.source() == own_) {
    return release(std::move(mark), from_inside);
  }

  if (mark.is_overtaken() && needs_exact_place(mark)) return mark.pass_over();
  Waiting waiting{std::move(mark), from_inside, pushes_, nullptr};
  if (table_.clearance != nullptr) waiting.clearance = table_.clearance(stage_, from);
  if (is_clear(waiting)) return release(std::move(waiting.mark), from_inside);
  waiting_.push_back(std::move(waiting));
  link_.has_marks_ = true;
}

// Returns false if the run is refused.
bool LinkMarks::admit(const Mark& mark) {
  if (std::ranges::find(sources_, mark.source()) != sources_.end()) return true;
  const char* why = is_forgettable_ ? nullptr : table_.stops_marks;
  if (table_.needs_checkpoints && !is_forgettable_) {
    why =
        "keeps state that a crash would lose (run the stream with Checkpoints, or call forgettable() on this "
        "part)";
  }
  if (table_.closes_a_cycle)
    why = "closes a cycle, in which nothing is ever known to be safe (put the loop inside one stage)";
  if (why != nullptr) {
    link_.chain().run->abort(std::make_exception_ptr(
        CannotSave{link_.name() + " follows a source that acknowledges, but " + why}));
    return false;
  }
  std::erase_if(sources_, [](const auto& source) { return source->has_ended(); });
  sources_.push_back(mark.source());
  return true;
}

void LinkMarks::take_after_ending(Mark mark) {
  switch (ending_) {
    case Ending::is_dropped:
      return mark.drop(cause_);
    case Ending::goes_on:
      return pass_on(std::move(mark));
    case Ending::passes:
      return mark.pass();
  }
}

bool LinkMarks::holds_nothing() const {
  if (table_.clearance != nullptr) return !table_.clearance(stage_, nullptr);
  if (table_.backlog != nullptr) return table_.backlog(stage_) == 0;
  return table_.commit != nullptr || !(table_.holds_until_the_end || link_.holding());
}

bool LinkMarks::is_clear(const Waiting& waiting) const {
  if (table_.clearance != nullptr) return !waiting.clearance || waiting.clearance();
  if (waiting.from_inside) return table_.only_forwards || holds_nothing();
  return table_.backlog != nullptr ? table_.backlog(stage_) <= pushes_ - waiting.pushes : holds_nothing();
}

// A restart begins at a mark, so that must not be within something that the stage joins.
bool LinkMarks::needs_exact_place(const Mark& mark) const {
  return mark.kind() == Mark::Kind::position && table_.joins_inputs != nullptr && table_.joins_inputs(stage_);
}

// After a push. A mark that still waited then was not at the end of anything.
void LinkMarks::pass_over_waiting() {
  for (auto at = waiting_.begin(); at != waiting_.end();) {
    if (needs_exact_place(at->mark)) {
      at->mark.pass_over();
      at = waiting_.erase(at);
    } else {
      ++at;
    }
  }
}

void LinkMarks::release_cleared() {
  for (std::size_t i = 0; i < waiting_.size();) {
    if (is_clear(waiting_[i])) {
      Waiting cleared = std::move(waiting_[i]);
      waiting_.erase(waiting_.begin() + static_cast<std::ptrdiff_t>(i));
      if (table_.backlog != nullptr && table_.backlog(stage_) < pushes_ - cleared.pushes)
        cleared.mark.note_overtaken();
      release(std::move(cleared.mark), cleared.from_inside);
    } else if (table_.clearance != nullptr) {
      ++i;
    } else {
      break;
    }
  }
}

void LinkMarks::release(Mark mark, bool from_inside) {
  if (!from_inside) {
    if (table_.commit != nullptr && mark.kind() != Mark::Kind::probe) {
      uncommitted_.push_back(mark);
      link_.has_marks_ = true;
      link_.wake();
    }
    if (table_.copy_mark != nullptr && mark.source() != own_) table_.copy_mark(stage_, mark);
    link_.extras().feeds.for_each([&](FeedLine& feed) { feed.give_mark(mark); });
  }
  pass_on(std::move(mark));
}

void LinkMarks::pass_on(Mark mark) {
  if (link_.spilled_ && mark.kind() != Mark::Kind::probe) return behind_spill_.push(std::move(mark));
  if (next_ != nullptr) return next_->take_mark(std::move(mark), nullptr);
  Chain& chain = link_.chain();
  if (chain.depth == 0) return mark.pass();
  if (const Context* const host = static_cast<HostedChain&>(chain).host_stage()) {
    const_cast<LinkBase&>(static_cast<const LinkBase&>(*host)).take_mark(std::move(mark), &chain);
  }
}

void LinkMarks::pass_on_after_spill() {
  while (!link_.spilled_ && !behind_spill_.empty()) pass_on(behind_spill_.pop());
}

Ack LinkMarks::review(Ack answer, bool after_push) {
  if (!link_.has_stage()) return answer;
  pushes_ += after_push ? 1 : 0;
  if (after_push && table_.joins_inputs != nullptr) pass_over_waiting();
  release_cleared();
  if (!after_push) commit_if_due();
  if (own_) {
    if (const std::exception_ptr failure = own_->failure()) std::rethrow_exception(failure);
    send_if_due(answer);
  }
  note_if_busy();

  const bool is_counted = table_.backlog != nullptr || table_.clearance != nullptr;
  const bool drains = table_.drains_for_marks || (!is_counted && link_.uses_waker_);
  return drains && !waiting_.empty() ? std::max(answer, Ack::pause) : answer;
}

void LinkMarks::note_if_busy() {
  link_.has_marks_ =
      own_ || !waiting_.empty() || !uncommitted_.empty() || !commit_.empty() || deferred_ending_;
}

void LinkMarks::commit_if_due() {
  for (;;) {
    if (const std::exception_ptr error = settle_commit()) std::rethrow_exception(error);
    if (!commit_.empty() || uncommitted_.empty()) return;
    const auto is_barrier = [](const Mark& mark) { return mark.kind() == Mark::Kind::barrier; };
    if (!deferred_ending_ && std::ranges::all_of(uncommitted_, is_barrier)) {
      if (!commit_due_) commit_due_ = later(link_.now(), barrier_patience);
      if (link_.chain().time == nullptr && !link_.reached(*commit_due_)) return;
    }
    commit();
  }
}

std::exception_ptr LinkMarks::settle_commit() {
  if (commit_.poll(link_) == nullptr) return nullptr;
  std::exception_ptr error = commit_.take().error();
  for (Mark& mark : std::exchange(committing_, {})) error ? mark.drop(error) : mark.pass();
  return error;
}

void LinkMarks::commit() {
  commit_due_.reset();
  link_.enter();
  std::optional<Future<void>> done = table_.commit(stage_, link_);
  if (done) {
    committing_ = std::exchange(uncommitted_, {});
    commit_ = Awaited{*std::move(done)};
  } else {
    for (Mark& mark : std::exchange(uncommitted_, {})) mark.pass();
  }
}

bool LinkMarks::defers_ending(const std::exception_ptr& error) {
  if (uncommitted_.empty() && commit_.empty()) return false;
  deferred_ending_ = error;
  link_.has_marks_ = true;
  link_.wake();
  return true;
}

std::optional<std::exception_ptr> LinkMarks::take_deferred_ending() {
  if (!uncommitted_.empty() || !commit_.empty()) return std::nullopt;
  return std::exchange(deferred_ending_, std::nullopt);
}

void LinkMarks::send_if_due(Ack answer) {
  if (!own_->has_room()) return;
  const bool is_idle =
      answer == Ack::pause && link_.demand_ == Ack::more && !link_.chain().budget->interrupted();
  if (is_idle || is_urgent_) {
    is_urgent_ = false;
    if (send(false) || !own_->has_dropped()) return mark_due_.reset();
  }
  if (!mark_due_) mark_due_ = later(link_.now(), mark_interval);
  if (!link_.reached(*mark_due_)) return;
  mark_due_.reset();
  if (send(false)) return;
  if (auto again = own_->take_dropped()) take(own_->position(std::move(again)), nullptr);
}

bool LinkMarks::send(bool after_cancel) {
  link_.enter();
  Acknowledgements::Acknowledge acknowledge = table_.acknowledgement(stage_);
  if (!acknowledge) return false;
  take(own_->position(std::move(acknowledge), after_cancel), nullptr);
  return true;
}

void LinkMarks::leave_branch() {
  for (const auto& source : std::vector{sources_}) take(source->barrier(), nullptr);
}

void LinkMarks::finish(const std::exception_ptr& error, bool upstream_has_ended) {
  if (error) return cancel(error, false);
  if (own_) send(false);
  if (!upstream_has_ended && (!table_.is_source || table_.clearance != nullptr)) {
    if (holds_nothing()) ending_ = Ending::passes;
    leave_branch();
  }

  // What a stage has kept to the end is out now, unless shutdown has kept it from summing up.
  const bool is_all_out = upstream_has_ended && table_.clearance == nullptr &&
                          table_.joins_inputs == nullptr && !link_.cut_short();
  for (Waiting& waiting : std::exchange(waiting_, {})) {
    if (is_all_out || is_clear(waiting)) release(std::move(waiting.mark), waiting.from_inside);
  }
  if (commit_.empty() && !uncommitted_.empty()) commit();
  uncommitted_.clear();
  if (own_) own_->end();
  has_ended_ = true;
}

void LinkMarks::cancel(const std::exception_ptr& cause, bool by_downstream) noexcept {
  if (std::exchange(has_ended_, true)) return;
  cause_ = cause;
  try {
    if (!cause && by_downstream) {
      if (own_) send(true);
      if (table_.copy_mark == nullptr && table_.commit == nullptr && link_.extras().feeds.empty() &&
          !link_.spilled_ && holds_nothing()) {
        ending_ = Ending::goes_on;
      }
    }
  } catch (...) {
    link_.threw_at_end();
  }
  if (own_) own_->end();
  drop_all(cause);
}

void LinkMarks::drop_all(const std::exception_ptr& cause) noexcept {
  for (Waiting& waiting : waiting_) waiting.mark.drop(cause);
  waiting_.clear();
  while (!behind_spill_.empty()) behind_spill_.pop().drop(cause);
  for (Mark& mark : std::exchange(uncommitted_, {})) mark.drop(cause);
  for (Mark& mark : std::exchange(committing_, {})) mark.drop(cause);
  commit_ = {};
}

}  // namespace penstock::detail
