#pragma once

#include <penstock/core/ack.hpp>
#include <penstock/core/scheduler/budget.hpp>
#include <penstock/core/support/intrusive_list.hpp>
#include <penstock/core/waker.hpp>

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <utility>

namespace penstock {

/// What `Runtime::shutdown` does to a source, or to the sources inside an `Inner`.
enum class AtShutdown : unsigned char {
  cut_short,  ///< it stops with elements left, so the results of its run are `Aborted`
  complete,   ///< it had no end of its own, so stopping it completes it
  carry_on,   ///< its elements count as already in flight
};

namespace detail {

class Chain;
class Island;
class Run;
class TimeScope;
struct EventTime;

/// What a `Waker` points to. It outlives its chain.
struct WakeCell : Listed<WakeCell> {
  std::shared_ptr<Island> island;
  Chain* chain = nullptr;               // used on the island only
  std::shared_ptr<WakeCell> posted{};   // itself, while it is in the island's inbox; under the island's lock
  std::atomic<int> outside{0};          // how many of its wakers are of that kind
  std::atomic<bool> is_watched{false};  // the last of those is to wake the chain as it goes
};

/// Lives for as long as something that a chain has set going elsewhere does: an actor behind a boundary,
/// or work on another thread. Its going wakes the stage that waits for that.
struct Remains {
  explicit Remains(std::shared_ptr<Remains> around) : outer(std::move(around)) {}
  Remains(const Remains&) = delete;
  Remains& operator=(const Remains&) = delete;
  ~Remains() { waker.wake(); }

  std::shared_ptr<Remains> outer;
  Waker waker;
};

/// How shutdown treats the sources of a chain, beyond their own `at_shutdown`.
struct Drain {
  AtShutdown finite = AtShutdown::cut_short;  ///< stands for `cut_short`
  bool outlasts = false;                      ///< those with no end of their own go on, as a side input

  static Drain outlasting() { return {AtShutdown::carry_on, true}; }
  [[nodiscard]] Drain within(const Drain& outer) const {
    return {finite > outer.finite ? finite : outer.finite, outlasts || outer.outlasts};
  }
  /// An endless source that is in flight goes on if a stage will end it, as in `tick | take(1)` in a
  /// `flat_map`.
  [[nodiscard]] Drain if_bounded(bool bounded) const {
    return {finite, outlasts || (bounded && finite == AtShutdown::carry_on)};
  }
};

/// Which clock the stages of a chain read.
struct ChainClock {
  std::shared_ptr<TimeScope> scope{};
  bool is_event_time = false;  ///< the scope's, or without one the playback's
};

/// What the stages from one source to one end have in common.
class Chain {
 public:
  Chain() = default;
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;

  /// Has the chain asked `ready()` again. Only for its own island; others use a `Waker`.
  virtual void wake() noexcept = 0;
  /// The chain of the stage that hosts it; null if its island drives it.
  [[nodiscard]] virtual Chain* host() const { return nullptr; }
  /// What is to be held by all that it sets going elsewhere. Null if nobody could wait for that.
  virtual std::shared_ptr<Remains> remains() { return remains_; }

  /// Null unless it is on a clock of its own, or is a shard's.
  [[nodiscard]] virtual std::shared_ptr<TimeScope> scope() const { return host()->scope(); }

  Waker waker(Waker::Kind kind);
  /// Whether a waker from `Context::waker` exists.
  [[nodiscard]] bool waits_for_outside() const { return cell_ && cell_->outside.load() > 0; }
  /// The same, and if so the chain is woken when the last has gone. That is later than its last `wake`.
  [[nodiscard]] bool watch_outside_work() const {
    if (!waits_for_outside()) return false;
    cell_->is_watched = true;
    return waits_for_outside();
  }
  /// Its own `drain`, within those of the chains around it.
  [[nodiscard]] Drain effective_drain() const;
  /// Shutdown has stopped a source of its elements that had more.
  void mark_cut_short();
  void make_punctual() { is_punctual = awaits_first = true; }
  /// From now on its timers may end it.
  void note_first_offered() {
    if (std::exchange(awaits_first, false)) wake();
  }

  static constexpr std::uint16_t no_bit = 0x8000;  ///< of the links for which none is left; always active

  Island* island = nullptr;
  Run* run = nullptr;
  Budget* budget = nullptr;
  EventTime* time = nullptr;  ///< null unless its clock is an `EventClock`
  std::exception_ptr cause;   ///< of the latest `stop`; null if nothing went wrong
  std::uint16_t depth = 0;    ///< how many `Inner`s it is inside
  std::uint16_t active =
      no_bit;                  ///< a bit for each link that takes arrivals and is on the stack; see `Entry`
  std::uint8_t entrances = 0;  ///< how many of those links have started
  bool attended = true;        ///< its last link can take an element now, without an `Entry` into its host
  bool plain = true;           ///< no link after the first acts when it is asked `ready`
  bool ended = false;          ///< set by the last link
  bool cut_short = false;
  bool upstream_outlasts = false;  ///< for the links that have yet to start
  bool bounded = false;            ///< a stage ends it, after a count or a time
  bool is_punctual = false;   ///< its feeder lets its timers go off first, so what it is given is not late
  bool awaits_first = false;  ///< it is punctual, and has yet to be offered the element that it was made for
  Drain drain;

 protected:
  ~Chain() { forget_wakers(); }

  void forget_wakers() {
    if (!cell_) return;
    cell_->chain = nullptr;
    cell_.reset();
  }

  std::shared_ptr<Remains> remains_;

 private:
  std::shared_ptr<WakeCell> cell_;
};

/// The last link of a chain.
class ChainEnd {
 public:
  void start(Chain& chain) noexcept { chain_ = &chain; }
  static Ack ready() noexcept { return Ack::more; }
  void close(const std::exception_ptr& /*error*/) noexcept { chain_->ended = true; }

 private:
  Chain* chain_ = nullptr;
};

}  // namespace detail
}  // namespace penstock
