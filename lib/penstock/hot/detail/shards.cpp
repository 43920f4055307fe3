#include <penstock/hot/detail/shards.hpp>

namespace penstock::detail {

void Routing::start(Context& context, std::size_t shards) {
  time_ = context.chain().time;
  marked_.resize(shards);
  if (time_ == nullptr) return;
  hold.start(context);
  follower_.start(static_cast<EventClock&>(*context.chain().time), context);
  follower_.has_mark = true;  // which starts the shards' clocks
  if (lockstep_) lockstep_->router = context.passive_waker();
}

void Routing::end() const {
  if (!lockstep_) return;
  lockstep_->has_ended = true;
  lockstep_->receiver.wake();
}

// A wake of its own would keep a clock from moving, so there it waits for the end of the pacer's burst.
void Routing::note_news(const Context& context) {
  has_news_ = true;
  time_ == nullptr || lockstep_ ? context.wake() : follower_.ask_for_mark();
}

void Routing::review(Context& context, bool is_blocked) {
  const bool is_told = std::exchange(follower_.has_mark, false);
  const auto alarm_is_due = [&](TimePoint alarm) {
    return alarm != TimePoint::max() && alarm > mark_.time && context.reached(alarm);
  };
  const bool is_due = lockstep_ ? has_news_ || mark_ == Moment{} || alarm_is_due(lockstep_->alarm)
                                : is_told || time_ == nullptr;
  if (!is_due && !is_blocked) return;
  has_news_ = false;
  const Moment now{time_ != nullptr ? time_->present : TimePoint{}, count_};
  if (std::exchange(mark_, now) == now || !lockstep_) return;
  lockstep_->asked = now;
  lockstep_->receiver.wake();
}

std::optional<Moment> Routing::take_mark(std::size_t shard) {
  return std::exchange(marked_[shard], mark_) != mark_ ? std::optional{mark_} : std::nullopt;
}

}  // namespace penstock::detail
