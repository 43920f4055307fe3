#include <penstock/hot/detail/hub_tap.hpp>

namespace penstock::detail {

void HubTap::attach(const Clock& clock) {
  const AnyHub::Change change{*hub_};
  hub_->stop_the_writer();
  hub_->taps_.add(*this);
  for (HubPosition position = hub_->admit(clock); position != hub_->tail(); ++position) offer(position);
  if (hub_->closed()) close(hub_->failure_);
}

void HubTap::detach() {
  const AnyHub::Change change{*hub_};
  if (!hub_->taps_.has(*this)) return;
  hub_->taps_.remove(*this);
  --hub_->subscribers_;
}

}  // namespace penstock::detail
