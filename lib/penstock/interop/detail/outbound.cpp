#include <penstock/interop/detail/outbound.hpp>

#include <penstock/core/log.hpp>

#include <algorithm>
#include <stdexcept>

namespace penstock::detail {

void StreamSubscription::request(std::int64_t count) noexcept {
  const std::lock_guard lock{mutex_};
  if (cancelled_) return;
  if (count < 1) {
    return stop(std::make_exception_ptr(std::invalid_argument{"a request must be above zero (rule 3.9)"}));
  }
  if (demand_ == 0) waker_.wake();
  demand_ += std::min(count, reactive::unbounded - demand_);
}

void StreamSubscription::cancel() noexcept {
  const std::lock_guard lock{mutex_};
  cancelled_ = true;
  stop(nullptr);
}

void StreamSubscription::set_waker(Waker waker) {
  const std::lock_guard lock{mutex_};
  waker_ = std::move(waker);
}

void StreamSubscription::subscriber_threw(const std::exception_ptr& error) {
  {
    const std::lock_guard lock{mutex_};
    cancelled_ = true;
    stop(error);
  }
  log_message("a subscriber threw, and is taken to have cancelled (rule 2.13): " + describe(error));
}

void StreamSubscription::stop(const std::exception_ptr& breach) {
  if (stopped()) return;
  breach_ = breach;
  stopped_.store(true, std::memory_order_release);
  waker_.wake();
}

bool StreamSubscription::record_ending(const std::exception_ptr& error) {
  if (std::exchange(ended_, true)) return false;
  error_ = error;
  waker_ = {};
  if (error && !stopped() && !holds<Aborted>(error) && !holds<Cancelled>(error)) {
    unread_.emplace("stream failed, and no subscriber was told: " + describe(error));
  }
  return true;
}

}  // namespace penstock::detail
