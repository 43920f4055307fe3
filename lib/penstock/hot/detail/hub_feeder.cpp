#include <penstock/hot/detail/hub_feeder.hpp>

namespace penstock::detail {

HubFeeder::HubFeeder(std::shared_ptr<AnyHub> hub, Role role) : hub_(std::move(hub)), role_(role) {
  const std::lock_guard lock{hub_->mutex_};
  feeding_ = !hub_->winding_down_;
  if (feeding_) ++hub_->feeders_;
}

HubFeeder::~HubFeeder() {
  if (feeding_) end(ended_by_shutdown());
}

Ack HubFeeder::ready(const Context& context) {
  if (watching_ && !waiting_ && hub_->has_room()) return Ack::more;
  std::unique_lock lock{hub_->mutex_};
  if (!feeding_ || hub_->closed()) return Ack::stop;
  if (!std::exchange(watching_, true)) hub_->watch_for_closing_.add(closing_, context.passive_waker());
  if (!hub_->has_room()) {
    (std::exchange(waiting_, true) ? hub_->missed_room_ : hub_->want_room_).add(room_, context.waker());
    return Ack::pause;
  }
  if (std::exchange(waiting_, false)) {
    room_.leave();
    const AnyHub::Change wakes_the_next{*hub_, std::move(lock)};
  }
  return Ack::more;
}

std::exception_ptr HubFeeder::refusal() const {
  const std::lock_guard lock{hub_->mutex_};
  if (hub_->failure_) return hub_->failure_;
  return std::make_exception_ptr(Cancelled{"the hub or subject that this stream feeds takes no more"});
}

void HubFeeder::end(const std::exception_ptr& cause) {
  if (!std::exchange(feeding_, false)) return;
  const bool aborted = holds<Aborted>(cause);
  const AnyHub::Change change{*hub_};
  room_.leave();
  closing_.leave();
  --hub_->feeders_;
  // The ending of a merge hub's producer is its own, whatever it is.
  if (aborted && hub_->audience_ != Audience::sole) hub_->cut_short_ = true;
  if (role_ == ends_the_hub) hub_->end(cause);
}

std::exception_ptr true_ending(const Context& context, const std::exception_ptr& cause) {
  return !cause && context.chain().run->cut_short() ? ended_by_shutdown() : cause;
}

}  // namespace penstock::detail
