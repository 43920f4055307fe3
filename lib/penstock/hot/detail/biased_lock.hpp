#pragma once

#include <penstock/core/support/fence.hpp>
#include <penstock/core/support/inline.hpp>
#include <penstock/core/support/one_copy.hpp>

#include <atomic>
#include <cstdint>
#include <forward_list>

namespace penstock::detail {

/// The number of an element in a hub. Not `std::uint64_t`, which would alias many a stage's state.
using HubPosition = unsigned long long;

/// Lets a thread that has had a hub to itself for a while write with no lock and no fence. Whoever
/// needs the writes to stop takes the hub's lock and withdraws the bias, and pays for both sides.
///
/// Why the memory orders are enough, on ARM too:
/// - The writer raises `writing` and then reads `limit`; `withdraw` zeroes `limit` and then reads
///   `writing`. `fence_all_threads` stands between the two steps on both sides, so either the writer
///   finds no room or its write is waited for. Lowering `writing` releases that write to `withdraw`.
/// - `limit` is released and acquired, so a slot's last element is destroyed before the next is built.
/// - The tail is released, for the readers. It is acquired as well, since a new thread may get the
///   address, and so the permit, of one that has ended.
/// - Each thread has its own permit, so one that has yet to notice a withdrawal disturbs no other.
class BiasedLock {
 public:
  /// Calls `build(tail)` and advances `tail`, if this thread has the bias and there is room.
  PENSTOCK_INLINE bool write(std::atomic<HubPosition>& tail, auto build) {
    Permit* const permit = permit_.load(std::memory_order_acquire);
    if (permit == nullptr || permit->thread != &thread_tag) return false;
    const Writing writing{permit->writing};
    const HubPosition limit = permit->limit.load(std::memory_order_acquire);
    const HubPosition position = tail.load(std::memory_order_acquire);
    if (position >= limit) [[unlikely]] {
      return false;
    }
    build(position);
    tail.store(position + 1, std::memory_order_release);
    return true;
  }

  /// Whether another thread has it, so that withdrawing it would cost a fence. It is only a hint.
  [[nodiscard]] bool is_elsewhere() const {
    const Permit* const permit = permit_.load(std::memory_order_acquire);
    return permit != nullptr && permit->thread != &thread_tag;
  }

  // The rest is called under the hub's lock.

  void note_locked_write() { fence_policy_.note_fenced_write(); }
  /// Counts a write by this thread that needed nothing of the lock. Enough in a row earn the bias.
  void earn(HubPosition limit) {
    if (earner_ != &thread_tag) streak_ = 0;
    earner_ = &thread_tag;
    if (++streak_ >= price_) grant(limit);
  }
  void break_streak() { streak_ = 0; }
  void set_limit(HubPosition limit) {
    if (granted()) permit_.load(std::memory_order_relaxed)->limit.store(limit, std::memory_order_release);
  }
  /// After this, `tail` moves only under the lock.
  void withdraw(const std::atomic<HubPosition>& tail) {
    if (granted()) take_back(tail);
  }

 private:
  PENSTOCK_ONE_COPY static inline constinit thread_local char thread_tag = 0;  // only its address is used

  struct alignas(64) Permit {
    const void* thread = &thread_tag;
    std::atomic<HubPosition> limit{0};
    std::atomic<bool> writing{false};
  };

  class Writing {
   public:
    PENSTOCK_INLINE explicit Writing(std::atomic<bool>& flag) : flag_(flag) {
      flag_.store(true, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    Writing(const Writing&) = delete;
    Writing& operator=(const Writing&) = delete;
    PENSTOCK_INLINE ~Writing() { flag_.store(false, std::memory_order_release); }

   private:
    std::atomic<bool>& flag_;
  };

  static constexpr std::uint32_t lowest_price = 64;

  [[nodiscard]] bool granted() const { return permit_.load(std::memory_order_relaxed) != nullptr; }
  void grant(HubPosition limit);
  void take_back(const std::atomic<HubPosition>& tail) noexcept;

  std::atomic<Permit*> permit_{nullptr};
  const void* earner_ = nullptr;
  std::uint32_t streak_ = 0;
  std::uint32_t price_ = lowest_price;  // it rises while biases are too short to be worth their fence
  HubPosition fenced_at_ = 0;
  std::forward_list<Permit> permits_;
  FencePolicy fence_policy_;
};

}  // namespace penstock::detail
