#include <penstock/core/awaited.hpp>

namespace penstock::detail {

void wake_when_ready(Outcome& outcome, const Context& context) {
  Callback::Owned wake = Callback::of([waker = context.waker()] { waker.wake(); });
  outcome.subscribe(wake);
}

}  // namespace penstock::detail
