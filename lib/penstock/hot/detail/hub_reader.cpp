#include <penstock/hot/detail/hub_reader.hpp>

#include <penstock/core/scheduler/engine.hpp>
#include <penstock/hot/detail/lockstep.hpp>

#include <algorithm>

namespace penstock::detail {

HubReader::HubReader(std::shared_ptr<AnyHub> hub, const Clock& clock) : hub_(std::move(hub)) {
  const AnyHub::Change change{*hub_};
  hold_ = hub_->holds_.insert(0);  // first, as only this can fail
  next = hub_->admit(clock);
  hub_->move_hold(hold_, next);
}

void HubReader::start(Context& context) {
  context_ = &context;
  Run& run = *context.chain().run;
  bool has_company = false;  // in its run
  {
    const AnyHub::Change change{*hub_};
    const Lockstep::Key key{
        &run, hub_->audience_ == Audience::apart ? static_cast<void*>(this) : context.chain().island};
    has_company = hub_->locksteps_->find_in(&run, [](const Lockstep& /*any*/) { return true; }) != nullptr;
    group_ = &(*hub_->locksteps_)[key];
    if (group_->members.empty()) {
      group_->key = key;
      group_->hold = hold_;
    } else {
      if (next < *group_->hold) std::swap(hold_, group_->hold);
      hub_->holds_.erase(hold_);
    }
  }

  Lockstep& group = *group_;
  if (group.members.has_one()) {  // it may be in the middle of a long turn
    group.floor = group.members.oldest()->next;
    group.members.oldest()->last_until = 0;
    if (group.emitting != nullptr) context.chain().budget->interrupt();
  }
  group.members.add(*this);
  if (group.members.has_one() || next < group.floor) {
    begin_round();
  } else if (next == group.floor) {
    ++group.at_floor;
  }
  if (has_company && !std::exchange(group.suspected, true)) {
    run.note_suspect(context.name() +
                     " (its subscribers wait for one that does not read; give that one a flow::buffer)");
    run.note_blocked();
  }
}

void HubReader::leave(const std::exception_ptr& cause) {
  if (std::exchange(left_, true)) return;
  if (group_ != nullptr) {
    if (group_->emitting == this) stop_emitting();
    const bool had_turn = group_->turn == this;
    HubReader* const follower = newer;
    group_->members.remove(*this);
    if (had_turn) group_->turn = follower;
    if (!group_->members.empty() && next == group_->floor) {
      if (--group_->at_floor == 0) {
        begin_round();
      } else if (had_turn) {
        give_turn(follower);
      }
    }
  }

  const AnyHub::Change change{*hub_};
  --hub_->subscribers_;
  sleep_.leave();
  if (hub_->audience_ == Audience::sole) hub_->end(cause);
  if (group_ == nullptr) {
    hub_->holds_.erase(hold_);
  } else if (group_->members.empty()) {
    hub_->holds_.erase(group_->hold);
    hub_->locksteps_->erase(hub_->locksteps_->find(group_->key));
  } else {
    move_hold();
  }
}

HubReader::Turn HubReader::begin_turn(bool wanted) {
  Lockstep& group = *group_;
  wants_ = wanted;
  if (context_->stops_accepting()) hub_->wind_down();
  const bool has_turn = group.turn == this;
  if (next != group.floor || (!has_turn && group.turn != nullptr)) return Turn::wait;

  if (next >= group.known_tail) {
    if (const Turn turn = look(); turn != Turn::emit) return turn;
  }
  if (!wanted) {
    if (has_turn) give_turn(newer);
    catch_hold_up();
    return Turn::wait;
  }
  limit = group.members.has_one() ? end_of_batch(next) : next + 1;
  outer_emitting_ = std::exchange(group.emitting, this);
  return Turn::emit;
}

Supply HubReader::supply() const {
  if (group_ == nullptr || left_) return {};
  // Its holder may be destroying an element, and that may wait for the islands that the caller has locked.
  const std::unique_lock lock{hub_->mutex_, std::try_to_lock};
  if (!lock) {
    context_->chain().run->note_change();
    return {};
  }
  if (!wants_) return {.is_all_it_waits_for = next != hub_->tail()};
  const Lockstep* const slowest = held_up_by();
  if (slowest == nullptr) return {};
  for (const HubReader* member = slowest->members.oldest(); member != nullptr; member = member->newer) {
    if (member->next == slowest->floor)
      return {.writer = member->context_, .wanted = true, .is_all_it_waits_for = true};
  }
  return {};
}

// Under the lock. That is its own group if it is ahead of the others there, or else one that keeps the hub
// full.
const Lockstep* HubReader::held_up_by() const {
  if (next != group_->floor) return group_;
  const bool is_full = !hub_->worth_a_write() && hub_->awaited_subscribers_ == 0;
  if (!is_full || next != hub_->tail() || next == hub_->unread_) return nullptr;
  return hub_->locksteps_->find_in(group_->key.first,
                                   [this](const Lockstep& other) { return other.floor == hub_->unread_; });
}

// At most half the buffer, so that the writers can fill one half while the other is read.
HubPosition HubReader::end_of_batch(HubPosition from) const {
  return std::min(group_->known_tail, from + (hub_->bounds_.elements + 1) / 2);
}

HubReader::Turn HubReader::look() {
  Lockstep& group = *group_;
  keep_distance();
  const std::lock_guard lock{hub_->mutex_};
  if (hub_->tail() == next) hub_->stop_the_writer();
  group.known_tail = hub_->tail();
  group.last_find = hub_->has_room() ? group.known_tail - next : 0;
  see_who_follows();
  if (next != group.known_tail) return Turn::emit;
  if (hub_->closed()) return Turn::end;
  // Only here does the run wait for the outside, so one that is stuck on itself is reported.
  hub_->want_elements_.add(sleep_, context_->waker());
  hub_->must_announce_ = true;
  return Turn::wait;
}

// Each look takes cache lines from the writer, and a sleep costs it a wake. So a reader that is on the
// writer's heels lets it get ahead. It leaves the thread to a waiting actor, unless that costs a fence.
void HubReader::keep_distance() const {
  using namespace std::chrono_literals;
  constexpr int most_spins = 3;

  const std::size_t found = group_->last_find;
  if (found == 0 || (found >= hub_->bounds_.elements / 4 && hub_->tail() != next)) return;
  for (int spins = 0; spins < most_spins && hub_->has_room(); ++spins) {
    if (context_->engine().executor().has_backlog() && !hub_->bias_.is_elsewhere()) return;
    spin_for(found > 16 ? 2us : 500ns);
    if (hub_->tail() != next) return;
  }
}

void HubReader::finish_turn(HubPosition reached) {
  Lockstep& group = *group_;
  stop_emitting();
  const bool was_at_floor = std::exchange(next, reached) == group.floor;
  if (group.members.has_one() || (was_at_floor && --group.at_floor == 0)) {
    begin_round();
    // Rounds of one element each take the lock once for a batch of them.
    if (group.members.has_one() || group.floor >= end_of_batch(*group.hold)) catch_hold_up();
  } else if (group.turn == this) {
    give_turn(newer);
  }
}

void HubReader::stop_emitting() { group_->emitting = outer_emitting_; }

void HubReader::begin_round() {
  Lockstep& group = *group_;
  group.floor = group.members.oldest()->next;
  group.at_floor = 0;
  for (const HubReader* member = group.members.oldest(); member != nullptr; member = member->newer) {
    if (member->next < group.floor) group.at_floor = 0;
    group.floor = std::min(group.floor, member->next);
    if (member->next == group.floor) ++group.at_floor;
  }
  give_turn(group.members.oldest());
}

// This reader is not woken, as it is being polled or is about to be.
void HubReader::give_turn(HubReader* from) {
  Lockstep& group = *group_;
  while (from != nullptr && from->next != group.floor) from = from->newer;
  group.turn = from;
  const auto wake = [this](const HubReader* member) {
    if (member != this && member->next == group_->floor) member->context_->wake();
  };
  if (group.turn != nullptr) return wake(group.turn);
  // They let their turn pass, and may have demand by now.
  for (const HubReader* member = group.members.oldest(); member != nullptr; member = member->newer)
    wake(member);
}

void HubReader::catch_hold_up() {
  if (*group_->hold == group_->floor) return;
  const AnyHub::Change change{*hub_};
  move_hold();
}

// Under the lock.
void HubReader::move_hold() {
  hub_->move_hold(group_->hold, group_->floor);
  see_who_follows();
}

// Under the lock. With no backlog or replay, a newcomer begins at the tail or ahead of another's hold,
// unless this island makes it: `admit` sees to that.
void HubReader::see_who_follows() {
  const Lockstep& group = *group_;
  const Holds& holds = hub_->holds_;
  const bool keeps_the_past = hub_->audience_ == Audience::backlog || hub_->options_.replay.value > 0;
  const bool hindmost = group.members.has_one() && holds.begin() == group.hold;
  const HubPosition others = holds.size() > 1 ? *std::next(holds.begin()) : group.known_tail;
  group.members.oldest()->last_until = hindmost && !keeps_the_past ? std::min(group.known_tail, others) : 0;
}

}  // namespace penstock::detail
