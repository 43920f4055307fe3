#include <penstock/core/awaited.hpp>

namespace penstock::detail {

Subscription wake_when_ready(std::shared_ptr<Outcome> outcome, const Context& context) {
  Callback::Owned wake = Callback::of([waker = context.waker()] { waker.wake(); });
  return {std::move(outcome), wake};
}

}  // namespace penstock::detail
