#include <penstock/hot/detail/biased_lock.hpp>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace penstock::detail {

void BiasedLock::grant(HubPosition limit) {
  constexpr std::ptrdiff_t most_permits = 256;

  if (!fence_policy_.allows_unfenced_writes()) return break_streak();
  auto permit = std::ranges::find(permits_, &thread_tag, &Permit::thread);
  if (permit == permits_.end()) {
    if (std::ranges::distance(permits_) == most_permits) return break_streak();
    permit = permits_.emplace_after(permits_.before_begin());
  }
  permit_.store(&*permit, std::memory_order_release);
  set_limit(limit);
}

void BiasedLock::take_back(const std::atomic<HubPosition>& tail) noexcept {
  constexpr HubPosition worth_a_fence = 1024;  // writes without the lock
  constexpr std::uint32_t highest_price = 16384;

  Permit& permit = *permit_.load(std::memory_order_relaxed);
  permit_.store(nullptr, std::memory_order_relaxed);
  permit.limit.store(0, std::memory_order_relaxed);
  if (permit.thread == &thread_tag) return;
  fence_policy_.fence();
  // A write that outlasts the fence has lost its core, perhaps to this thread.
  while (permit.writing.load(std::memory_order_acquire))
    std::this_thread::sleep_for(std::chrono::microseconds{20});
  const HubPosition now = tail.load(std::memory_order_relaxed);
  const bool paid = now - std::exchange(fenced_at_, now) >= price_ + worth_a_fence;
  price_ = paid ? std::max(price_ / 2, lowest_price) : std::min(price_ * 2, highest_price);
  break_streak();
}

}  // namespace penstock::detail
