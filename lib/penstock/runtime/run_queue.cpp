#include <penstock/runtime/run_queue.hpp>

namespace penstock::detail {

RunQueue::RunQueue() = default;
RunQueue::~RunQueue() = default;

void RunQueue::reserve_place() {
  constexpr std::size_t for_others = 32;  // CAF's own actors, and the user's
  if (places_.fetch_add(1, std::memory_order_relaxed) + for_others < room_.load(std::memory_order_relaxed))
    return;
  const std::lock_guard lock{mutex_};
  actors_.reserve(places_ + for_others);
  room_ = actors_.capacity();
}

void RunQueue::push(void* actor) {
  std::unique_lock lock{mutex_};
  actors_.push(actor);
  size_.store(actors_.size(), std::memory_order_relaxed);
  const bool wake_one = sleepers_ > 0 && actors_.size() > (spinner_ ? 1U : 0U);
  lock.unlock();
  if (wake_one) pushed_.notify_one();
}

void RunQueue::push_back_own(void* actor) {
  const std::lock_guard lock{mutex_};
  actors_.push(actor);
  size_.store(actors_.size(), std::memory_order_relaxed);
}

void* RunQueue::pop() {
  std::unique_lock lock{mutex_};
  const auto sleep = [&] {
    ++sleepers_;
    pushed_.wait(lock, [this] { return !actors_.empty(); });
    --sleepers_;
  };
  while (actors_.empty()) {
    if (std::exchange(spinner_, true)) {
      sleep();
      break;
    }
    const auto stop_spinning = [&] {
      lock.lock();
      spinner_ = false;
    };
    lock.unlock();
    spin_policy_.wait([this] { return !empty(); },
                      [&] {
                        stop_spinning();
                        sleep();
                      });
    if (!lock.owns_lock()) stop_spinning();
  }
  return take();
}

void* RunQueue::try_pop() {
  const std::lock_guard lock{mutex_};
  return actors_.empty() ? nullptr : take();
}

void* RunQueue::take() {
  size_.store(actors_.size() - 1, std::memory_order_relaxed);
  return actors_.pop();
}

}  // namespace penstock::detail
