#pragma once

// What every hot source is made of: one bounded ring of numbered elements. Any number of writers
// append to it under a lock. Each reader holds a position, and reads from there on with no lock;
// the oldest hold decides how far the writers may go, and which elements are destroyed.

#include <penstock/core/context.hpp>
#include <penstock/core/elements.hpp>
#include <penstock/core/engine/patience.hpp>
#include <penstock/core/future.hpp>
#include <penstock/core/inline.hpp>
#include <penstock/hot/detail/sleepers.hpp>
#include <penstock/hot/options.hpp>

#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

namespace penstock::detail {

/// The number of an element in a hub. Not `std::uint64_t`, which would alias many a stage's state.
using HubPosition = unsigned long long;

/// Who reads a hub.
enum class Audience : unsigned char {
  live,     ///< each sees what comes after it joins, and with nobody there an element is gone
  apart,    ///< the same, but those of one island do not keep in step
  backlog,  ///< each begins at the oldest unread element, and with nobody there elements wait
  sole,     ///< one reader of the backlog, with which the hub closes
};

enum class HubWrite : unsigned char { done, full, closed };

class HubTap;
struct Lockstep;

/// Throws if a hub cannot be made with these.
void check_hub(const HotOptions& options);

/// A hub, as far as it does not depend on the type of its elements.
class AnyHub {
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

 protected:
  AnyHub(Audience audience, const HotOptions& options);
  virtual ~AnyHub();

  virtual void destroy(HubPosition from, HubPosition to) noexcept = 0;
  /// All that follows a write besides, when there is any. Releases the lock.
  void announce(std::unique_lock<BriefMutex>& lock, const Clock* clock);

  // What a write touches comes first.
  BriefMutex mutex_;
  bool must_announce_ = true;
  std::atomic<bool> closed_{false};
  HubPosition tail_ = 0;   // the next to be written
  HubPosition limit_ = 0;  // there is room below this
  HubPosition first_ = 0;  // the oldest that is alive
  std::size_t mask_ = 0;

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

    DueWakes due;

   private:
    AnyHub& hub_;
    std::unique_lock<BriefMutex> lock_;
  };

  /// How many readers are at one position.
  struct Hold {
    HubPosition position;
    std::size_t readers;
  };

  // These are called under the lock.
  void hold(HubPosition position);
  void release(HubPosition position);
  /// Counts a subscriber, and returns where it begins.
  HubPosition admit(const Clock& clock);
  void end(const std::exception_ptr& error);
  void review(DueWakes& due);
  [[nodiscard]] bool worth_a_write() const { return tail_ < limit_ || closed(); }

  const Audience audience_;
  const HotOptions options_;
  std::vector<Hold> holds_;  // oldest first
  HubPosition unread_ = 0;   // the oldest that someone has yet to read
  std::vector<TimePoint> stamps_;
  std::unordered_map<const void*, std::unique_ptr<Lockstep>> locksteps_;  // by island
  std::vector<HubTap*> taps_;
  std::size_t subscribers_ = 0;
  std::size_t awaited_subscribers_ = 0;
  std::size_t feeders_ = 0;
  bool winding_down_ = false;
  bool cut_short_ = false;
  std::exception_ptr failure_;

  Sleepers want_elements_;
  Sleepers want_room_;
  Sleepers watch_for_closing_;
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

  Hub(Audience audience, const HotOptions& options)
      : AnyHub(audience, options), ring_(std::allocator<T>{}.allocate(mask_ + 1)) {}
  ~Hub() override {
    destroy(first_, tail_);
    std::allocator<T>{}.deallocate(ring_, mask_ + 1);
  }

  /// Moves from `element` only if the answer is `done`. `clock` is that of the writing stream, if any.
  PENSTOCK_INLINE HubWrite write(T& element, const Clock* clock) {
    std::unique_lock lock{mutex_};
    const HubPosition position = tail_;
    if (position >= limit_) [[unlikely]] {
      return closed() ? HubWrite::closed : HubWrite::full;
    }
    std::construct_at(&slots()[position], std::move(element));
    tail_ = position + 1;
    if (must_announce_) [[unlikely]] {
      announce(lock, clock);
    }
    return HubWrite::done;
  }

  [[nodiscard]] Slots slots() const { return {ring_, mask_}; }

  /// A copy of the newest element. For a hub that replays, and has been written to.
  [[nodiscard]] T newest() {
    const std::lock_guard lock{mutex_};
    return slots()[tail_ - 1];
  }

 private:
  void destroy(HubPosition from, HubPosition to) noexcept override {
    if constexpr (!std::is_trivially_destructible_v<T>) {
      for (; from != to; ++from) std::destroy_at(&slots()[from]);
    }
  }

  T* ring_;
};

/// A stream's right to write to a hub.
class HubFeeder {
 public:
  enum Role : bool { one_of_many, ends_the_hub };

  HubFeeder(std::shared_ptr<AnyHub> hub, Role role);
  HubFeeder(const HubFeeder&) = delete;
  HubFeeder& operator=(const HubFeeder&) = delete;
  ~HubFeeder();

  /// `more` if there is room, `stop` if there never will be. The stage is woken when that changes.
  Ack ready(const Context& context);
  /// Why `ready` answered `stop`.
  [[nodiscard]] std::exception_ptr refusal() const;
  /// The stream has ended with `cause`, or has completed if that is null.
  void end(const std::exception_ptr& cause);

 private:
  std::shared_ptr<AnyHub> hub_;
  Role role_;
  bool feeding_ = false;
  Sleepers::Place room_;
  Sleepers::Place closing_;
};

/// How a stream has ended, given what its last stage was told: shutdown may have cut it short.
std::exception_ptr true_ending(const Context& context, const std::exception_ptr& cause);

/// A subscriber that holds no position, and so holds nobody back: each element is offered to it as it
/// is written.
class HubTap {
 public:
  HubTap(const HubTap&) = delete;
  HubTap& operator=(const HubTap&) = delete;

  /// Called under the hub's lock.
  virtual void offer(HubPosition position) noexcept = 0;

 protected:
  explicit HubTap(std::shared_ptr<AnyHub> hub) : hub_(std::move(hub)) {}
  ~HubTap() = default;

  void attach(const Clock& clock);
  void detach();
  /// Takes the hub's lock, after telling it of a shutdown.
  [[nodiscard]] std::unique_lock<BriefMutex> lock(const Context& context) const;
  /// Under the lock: the hub's ending if it has closed. If not, the stage is woken by the next element.
  std::optional<std::exception_ptr> ending_or_sleep(const Context& context);

 private:
  std::shared_ptr<AnyHub> hub_;
  Sleepers::Place sleep_;
};

}  // namespace penstock::detail
