#pragma once

// What every hot source is made of: one bounded ring of numbered elements. Any number of writers
// append to it under a lock, and one that has it to itself needs none: see `BiasedLock`. Each reader holds
// a position, and reads from there on with no lock; the oldest hold decides how far the writers may
// go, and which elements are destroyed.

#include <penstock/core/channel/bounds.hpp>
#include <penstock/core/channel/ledger.hpp>
#include <penstock/core/context.hpp>
#include <penstock/core/elements.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/future.hpp>
#include <penstock/core/support/inline.hpp>
#include <penstock/core/support/spinning.hpp>
#include <penstock/hot/detail/biased_lock.hpp>
#include <penstock/hot/detail/sleepers.hpp>
#include <penstock/hot/options.hpp>

#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <utility>
#include <vector>

namespace penstock::detail {

/// Who reads a hub.
enum class Audience : unsigned char {
  live,     ///< each sees what comes after it joins, and with nobody there an element is gone
  apart,    ///< the same, but those of one island do not keep in step
  backlog,  ///< each begins at the oldest unread element, and with nobody there elements wait
  sole,     ///< one reader of the backlog, with which the hub closes
};

enum class HubWrite : unsigned char { done, full, closed };

class HubTap;
struct Locksteps;

/// The position from which each reader, or each group of them, has yet to read.
using Holds = std::multiset<HubPosition>;

inline constexpr std::size_t usual_hot_buffer = 4096;
inline constexpr std::size_t usual_hub_buffer = 1024;
inline constexpr std::size_t largest_hub = std::size_t{1} << 28;

/// Throws if a hub cannot be made with these.
void check_hub(const HotOptions& options);
/// The failure of a hub whose feeders were cut short.
std::exception_ptr ended_by_shutdown();

/// A hub, as far as it does not depend on the type of its elements.
class AnyHub : public std::enable_shared_from_this<AnyHub> {
 public:
  AnyHub(const AnyHub&) = delete;
  AnyHub& operator=(const AnyHub&) = delete;

  /// Takes no more. Readers get what it has, and then `error`, or completion if that is null.
  void close(const std::exception_ptr& error);
  /// Takes no more feeders, and closes when those that it has have ended.
  void wind_down();
  /// Says that a feeder is still to come, without which it would be cut short.
  void expect_feeder();
  /// Has no room until it has had `count` subscribers at once.
  void wait_for_subscribers(std::size_t count);

  /// Blocks until a write may be worth another try.
  void wait_for_room();

  [[nodiscard]] bool closed() const { return closed_.load(std::memory_order_relaxed); }
  /// Whether it has closed, and the calling stage's island is not still reading what came before.
  [[nodiscard]] bool over();
  [[nodiscard]] std::size_t subscribers();
  [[nodiscard]] bool has_unread();
  [[nodiscard]] bool has_room() const { return tail() < limit_.load(std::memory_order_relaxed); }

 protected:
  AnyHub(Audience audience, const HotOptions& options, Bounds bounds);
  virtual ~AnyHub();

  virtual void destroy(HubPosition from, HubPosition to) noexcept = 0;
  /// All that follows a write besides, when there is any. Releases the lock.
  void announce(std::unique_lock<BriefMutex>& lock, const Clock* clock);

  void book();
  /// Under the lock: keeps the tail where it is.
  void stop_the_writer() { bias_.withdraw(tail_); }
  [[nodiscard]] HubPosition tail() const { return tail_.load(std::memory_order_acquire); }

  // All that a writer with the bias touches is apart from what readers change.
  alignas(64) std::atomic<HubPosition> tail_{0};  // the next to be written
  std::size_t mask_ = 0;
  void* ring_ = nullptr;
  const Bounds bounds_;
  BiasedLock bias_;
  Ledger ledger_;  // only a writer adds to it, and the rest is done under the lock

  alignas(64) BriefMutex mutex_;
  bool must_announce_ = true;  // while this holds, no writer has the bias
  std::atomic<bool> closed_{false};
  std::atomic<HubPosition> limit_{0};  // there is room below this
  HubPosition first_ = 0;              // the oldest that is alive

 private:
  friend class HubFeeder;
  friend class HubReader;
  friend class HubTap;

  /// Holds the lock. When it goes it draws the consequences of what was changed, and wakes whoever
  /// they concern.
  class Change {
   public:
    explicit Change(AnyHub& hub) : Change(hub, std::unique_lock{hub.mutex_}) {}
    Change(AnyHub& hub, std::unique_lock<BriefMutex> lock) : hub_(hub), lock_(std::move(lock)) {}
    Change(const Change&) = delete;
    Change& operator=(const Change&) = delete;
    ~Change();

   private:
    void wake_and_unlock();

    AnyHub& hub_;
    std::unique_lock<BriefMutex> lock_;
  };

  // These are called under the lock.
  void move_hold(Holds::iterator& hold, HubPosition position);
  /// Counts a subscriber, and returns where it begins.
  HubPosition admit(const Clock& clock);
  void end(const std::exception_ptr& error);
  void review();
  [[nodiscard]] bool worth_a_write() const { return has_room() || closed(); }
  /// Whether elements are gone once the subscribers of the moment have had them.
  [[nodiscard]] bool forgets() const { return audience_ < Audience::backlog; }

  const Audience audience_;
  const HotOptions options_;
  Holds holds_;
  HubPosition unread_ = 0;  // the oldest that someone has yet to read
  std::vector<TimePoint> stamps_;
  const std::unique_ptr<Locksteps> locksteps_;
  IntrusiveList<HubTap> taps_;
  std::size_t subscribers_ = 0;
  std::size_t awaited_subscribers_ = 0;
  std::size_t feeders_ = 0;
  bool winding_down_ = false;
  bool cut_short_ = false;
  std::exception_ptr failure_;

  Sleepers want_elements_;
  Sleepers want_room_;
  Sleepers missed_room_;  // they were woken for room that another took, and so go first
  Sleepers watch_for_closing_;
  Sleepers due_;  // to be woken once the lock is free
  std::optional<Promise<void>> room_for_threads_;
};

template <Element T>
class Hub final : public AnyHub {
 public:
  /// The ring, for a reader to keep in registers.
  struct Slots {
    T* ring;
    std::size_t mask;
    T& operator[](HubPosition position) const { return ring[position & mask]; }
  };

  Hub(Audience audience, const HotOptions& options, std::size_t usual_buffer = usual_hot_buffer)
      : AnyHub(audience, options, Bounds::of(options.buffer, usual_buffer, sizeof(T))) {
    ring_ = std::allocator<T>{}.allocate(mask_ + 1);
  }
  ~Hub() override {
    destroy(first_, tail());
    std::allocator<T>{}.deallocate(slots().ring, mask_ + 1);
  }

  /// Moves from `element` only if the answer is `done`. `clock` is that of the writing stream, if any.
  PENSTOCK_INLINE HubWrite write(T& element, const Clock* clock) {
    bool is_time_to_book = false;
    const auto build = [&](HubPosition position) { is_time_to_book = store(position, element); };
    if (bias_.write(tail_, build)) [[likely]] {
      if (is_time_to_book) book();
      return HubWrite::done;
    }
    return write_under_lock(element, clock);
  }

  /// Moves out the elements from `position` on. For the sole reader of a hub that has closed.
  void take_rest(HubPosition position, Fifo<T>& into) {
    for (; position != tail(); ++position) into.push(std::move(slots()[position]));
  }

  [[nodiscard]] Slots slots() const { return {static_cast<T*>(ring_), mask_}; }

  /// A copy of the newest element. For a hub that replays, and has been written to.
  [[nodiscard]] T newest() {
    const std::lock_guard lock{mutex_};
    return slots()[tail() - 1];
  }

 private:
  /// Returns whether it is time to book the weight of what has been stored.
  PENSTOCK_INLINE bool store(HubPosition position, T& element) {
    const T& stored = *std::construct_at(&slots()[position], std::move(element));
    return Weighed<T> && bounds_.in_bytes && ledger_.add(stored);
  }

  [[gnu::noinline]] HubWrite write_under_lock(T& element, const Clock* clock) {
    std::unique_lock lock{mutex_};
    bias_.note_locked_write();
    stop_the_writer();
    if (!has_room()) return closed() ? HubWrite::closed : HubWrite::full;
    const HubPosition position = tail();
    const bool is_time_to_book = store(position, element);
    tail_.store(position + 1, std::memory_order_release);
    if (is_time_to_book) ledger_.book(position + 1);
    if (must_announce_ || is_time_to_book) {
      announce(lock, clock);
    } else {
      bias_.earn(limit_.load(std::memory_order_relaxed));
    }
    return HubWrite::done;
  }

  void destroy(HubPosition from, HubPosition to) noexcept override {
    if constexpr (!std::is_trivially_destructible_v<T>) {
      for (; from != to; ++from) std::destroy_at(&slots()[from]);
    }
  }
};

}  // namespace penstock::detail
