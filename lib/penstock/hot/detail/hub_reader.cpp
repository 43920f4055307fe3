#include <penstock/hot/detail/hub_reader.hpp>

#include <penstock/core/engine/engine.hpp>

#include <algorithm>
#include <iterator>

namespace penstock::detail {

// Between elements, the oldest member stands for the island: as a rule it feeds those that came later.
HubPosition Lockstep::present() const {
  return emitting != nullptr ? emitting->next + 1 : members.front()->next;
}

HubReader::HubReader(std::shared_ptr<AnyHub> hub, const Clock& clock) : hub_(std::move(hub)) {
  const AnyHub::Change change{*hub_};
  next = hub_->admit(clock);
  hub_->hold(next);
}

void HubReader::start(Context& context) {
  context_ = &context;
  Lockstep::Members self{this};
  {
    const AnyHub::Change change{*hub_};
    const void* key = hub_->audience_ == Audience::apart ? static_cast<void*>(this) : context.chain().island;
    std::unique_ptr<Lockstep>& group = hub_->locksteps_[key];
    if (!group) {
      group = std::make_unique<Lockstep>();
      group->key = key;
      group->held = next;
    } else {
      hub_->release(std::max(group->held, next));
      group->held = std::min(group->held, next);
    }
    group_ = group.get();
  }

  Lockstep& group = *group_;
  if (group.members.size() == 1) {  // one that was alone may be in the middle of a long turn
    group.floor = group.members.front()->next;
    group.members.front()->limit = 0;
  }
  place_ = self.begin();
  group.members.splice(group.members.end(), self);
  if (group.members.size() == 1 || next < group.floor) {
    begin_round();
  } else if (next == group.floor) {
    ++group.at_floor;
  }
  if (group.members.size() > 1 && !std::exchange(group.suspected, true)) {
    context.chain().run->note_suspect(context.name() +
                                      " (its subscribers in one actor keep in step; give the one that "
                                      "waits a flow::buffer)");
  }
}

void HubReader::leave(const std::exception_ptr& cause) {
  if (std::exchange(left_, true)) return;
  if (group_ != nullptr) {
    if (group_->emitting == this) stop_emitting();
    const bool had_turn = group_->turn == place_;
    const auto after = group_->members.erase(place_);
    if (had_turn) group_->turn = after;
    if (!group_->members.empty() && next == group_->floor) {
      if (--group_->at_floor == 0) {
        begin_round();
      } else if (had_turn) {
        give_turn(after);
      }
    }
  }

  const AnyHub::Change change{*hub_};
  --hub_->subscribers_;
  hub_->want_elements_.remove(sleep_);
  if (hub_->audience_ == Audience::sole) hub_->end(cause);
  if (group_ == nullptr) {
    hub_->release(next);
  } else if (group_->members.empty()) {
    hub_->release(group_->held);
    hub_->locksteps_.erase(hub_->locksteps_.find(group_->key));
  } else {
    move_hold();
  }
}

HubReader::Turn HubReader::begin_turn(bool wanted) {
  Lockstep& group = *group_;
  if (context_->chain().run->draining()) hub_->wind_down();
  const bool has_turn = group.turn == place_;
  if (next != group.floor || (!has_turn && group.turn != group.members.end())) return Turn::wait;

  if (next >= group.known_tail) {
    keep_distance();
    const std::lock_guard lock{hub_->mutex_};
    group.known_tail = hub_->tail_;
    group.last_find = group.known_tail - next;
    if (next == group.known_tail) {
      if (hub_->closed()) return Turn::end;
      // Only here does the run wait for the outside, so one that is stuck on itself is reported.
      hub_->want_elements_.add(sleep_, context_->waker());
      hub_->must_announce_ = true;
      return Turn::wait;
    }
  }
  if (!wanted) {
    if (has_turn) give_turn(std::next(place_));
    return Turn::wait;
  }
  // At most half the buffer, so that the writers can fill one half while the other is read.
  const std::size_t most = group.members.size() == 1 ? (hub_->options_.buffer.value + 1) / 2 : 1;
  limit = std::min(group.known_tail, next + most);
  outer_emitting_ = std::exchange(group.emitting, this);
  return Turn::emit;
}

// Each look takes the lock from the writer, and a sleep costs it a wake. So a reader that is on the
// writer's heels lets it get ahead, unless another actor could use the thread.
void HubReader::keep_distance() const {
  using namespace std::chrono_literals;
  const std::size_t found = group_->last_find;
  if (found == 0 || found >= hub_->options_.buffer.value / 4) return;
  if (!context_->engine().executor().has_backlog()) spin_for(found > 16 ? 8us : 500ns);
}

void HubReader::finish_turn(HubPosition reached) {
  Lockstep& group = *group_;
  stop_emitting();
  const bool was_at_floor = std::exchange(next, reached) == group.floor;
  if (group.members.size() == 1 || (was_at_floor && --group.at_floor == 0)) {
    begin_round();
    const AnyHub::Change change{*hub_};
    move_hold();
  } else if (group.turn == place_) {
    give_turn(std::next(place_));
  }
}

void HubReader::stop_emitting() { group_->emitting = outer_emitting_; }

void HubReader::begin_round() {
  Lockstep& group = *group_;
  group.floor = std::ranges::min(group.members, {}, &HubReader::next)->next;
  group.at_floor = static_cast<std::size_t>(std::ranges::count(group.members, group.floor, &HubReader::next));
  give_turn(group.members.begin());
}

// This reader is not woken, as it is being polled or is about to be.
void HubReader::give_turn(Lockstep::Members::iterator from) {
  Lockstep& group = *group_;
  group.turn = std::ranges::find(from, group.members.end(), group.floor, &HubReader::next);
  const auto wake = [this](const HubReader* member) {
    if (member != this && member->next == group_->floor) member->context_->wake();
  };
  if (group.turn != group.members.end()) return wake(*group.turn);
  std::ranges::for_each(group.members, wake);  // they let their turn pass, and may have demand by now
}

// Under the lock.
void HubReader::move_hold() {
  hub_->hold(group_->floor);
  hub_->release(std::exchange(group_->held, group_->floor));
}

}  // namespace penstock::detail
