#include <penstock/hot/detail/hub_tap.hpp>

namespace penstock::detail {

void HubTap::attach(const Clock& clock) {
  const AnyHub::Change change{*hub_};
  hub_->stop_the_writer();
  hub_->taps_.push_back(this);
  for (HubPosition position = hub_->admit(clock); position != hub_->tail(); ++position) offer(position);
}

void HubTap::detach() {
  const AnyHub::Change change{*hub_};
  sleep_.leave();
  hub_->subscribers_ -= std::erase(hub_->taps_, this);
}

std::unique_lock<BriefMutex> HubTap::lock(const Context& context) const {
  if (context.chain().run->draining()) hub_->wind_down();
  return std::unique_lock{hub_->mutex_};
}

std::optional<std::exception_ptr> HubTap::ending_or_sleep(const Context& context) {
  if (hub_->closed()) return hub_->failure_;
  hub_->want_elements_.add(sleep_, context.waker());
  return std::nullopt;
}

}  // namespace penstock::detail
