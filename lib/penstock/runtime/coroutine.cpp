#include <penstock/runtime/coroutine.hpp>

namespace penstock::detail {

void CoroutineControl::cancel() {
  std::unique_lock lock{mutex_};
  cancelled_ = true;
  const auto awaited = awaited_.lock();
  lock.unlock();
  if (awaited) awaited->cancel();
}

void CoroutineControl::before_waiting() {
  std::unique_lock lock{mutex_};
  const auto awaited = awaited_.lock();
  lock.unlock();
  if (awaited) awaited->before_waiting();
}

void CoroutineControl::await(const Outcome& outcome) {
  std::unique_lock lock{mutex_};
  awaited_ = outcome.producer;
  if (!cancelled_) return;
  lock.unlock();
  cancel();
}

void CoroutineControl::throw_if_cancelled() {
  const std::lock_guard lock{mutex_};
  awaited_.reset();
  if (cancelled_) throw Cancelled{"the coroutine was cancelled"};
}

}  // namespace penstock::detail
