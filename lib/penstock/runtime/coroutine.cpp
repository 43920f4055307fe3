#include <penstock/runtime/coroutine.hpp>

namespace penstock::detail {

void CoroutineControl::cancel() {
  std::unique_lock lock{mutex_};
  cancelled_ = true;
  const auto awaited = awaited_.lock();
  lock.unlock();
  if (awaited) Trampoline::call([awaited] { awaited->cancel(); });
}

void CoroutineControl::add_needs(Needs& needs) {
  const std::lock_guard lock{mutex_};
  needs.emplace_back() = awaited_.lock();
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
