#include <penstock/flow/kill_switch.hpp>

namespace penstock {

KillSwitch::KillSwitch() : state_(std::make_shared<detail::SwitchState>()) {}

namespace detail {

void SwitchState::trip(const std::exception_ptr& error) {
  const std::lock_guard lock{mutex_};
  if (tripped()) return;
  error_ = error;
  tripped_.store(true, std::memory_order_release);
  watchers_.for_each([](const Watcher& watcher) { watcher.waker.wake(); });
}

void SwitchState::watch(Watcher& watcher, const Context& context) {
  watcher.waker = context.passive_waker();
  const std::lock_guard lock{mutex_};
  watchers_.add(watcher);
}

void SwitchState::unwatch(Watcher& watcher) {
  const std::lock_guard lock{mutex_};
  watchers_.remove(watcher);
}

}  // namespace detail
}  // namespace penstock
