#include <penstock/runtime/run_queue.hpp>

#include <algorithm>
#include <mutex>
#include <utility>

namespace penstock::detail {

void RunQueue::push(Runnable& actor) {
  const std::lock_guard lock{mutex_};
  line_.add(actor);
  ++size_;
}

void RunQueue::push_to_slot(Runnable& actor) {
  const std::lock_guard lock{mutex_};
  if (Runnable* const before = std::exchange(slot_, &actor)) line_.add(*before);
  ++size_;
}

Runnable* RunQueue::pop(Runnable* unfinished, TimePoint now) {
  constexpr int most_turns_from_slot = 3;  // or two actors that wake each other would starve the rest

  if (unfinished == nullptr && size() == 0) return nullptr;
  turn_began_.store(now, std::memory_order_relaxed);
  if (unfinished != nullptr && size() == 0) return unfinished;

  const std::lock_guard lock{mutex_};
  Runnable* next = std::exchange(slot_, nullptr);
  if (next != nullptr && !line_.empty() && ++turns_from_slot_ > most_turns_from_slot) {
    line_.add(*std::exchange(next, nullptr));
  }
  if (unfinished != nullptr) line_.add(*unfinished);
  if (next == nullptr && !line_.empty()) {
    turns_from_slot_ = 0;
    next = &line_.pop();
  }
  if (next != nullptr && unfinished == nullptr) size_.store(size() - 1, std::memory_order_relaxed);
  return next;
}

bool RunQueue::steal_from(RunQueue& other, std::size_t count) {
  constexpr std::size_t most_at_once = 64;  // it bounds the time for which the other worker waits

  IntrusiveList<Runnable> stolen;
  std::unique_lock theirs{other.mutex_};
  count = std::min({count, most_at_once, other.size()});
  if (count == 0) return false;
  for (std::size_t i = 0; i < count; ++i) {
    stolen.add(other.line_.empty() ? *std::exchange(other.slot_, nullptr) : other.line_.pop());
  }
  other.size_ -= count;
  theirs.unlock();

  const std::lock_guard own{mutex_};
  line_.take_all(stolen);
  size_ += count;
  return true;
}

}  // namespace penstock::detail
