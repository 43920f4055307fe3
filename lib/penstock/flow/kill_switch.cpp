#include <penstock/flow/kill_switch.hpp>

namespace penstock::detail {

void SwitchState::trip(const std::exception_ptr& error) {
  const std::lock_guard lock{mutex_};
  if (tripped()) return;
  error_ = error;
  tripped_.store(true, std::memory_order_release);
  for (const Waker& waker : watchers_) waker.wake();
}

SwitchState::Ticket SwitchState::watch(Waker waker) {
  const std::lock_guard lock{mutex_};
  return watchers_.insert(watchers_.end(), std::move(waker));
}

void SwitchState::unwatch(Ticket ticket) {
  const std::lock_guard lock{mutex_};
  watchers_.erase(ticket);
}

}  // namespace penstock::detail
