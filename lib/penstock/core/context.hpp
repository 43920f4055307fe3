#pragma once

#include <penstock/core/ack.hpp>
#include <penstock/core/clock.hpp>
#include <penstock/core/label.hpp>
#include <penstock/core/protocol/chain.hpp>
#include <penstock/core/scheduler/run.hpp>
#include <penstock/core/scheduler/thread_state.hpp>
#include <penstock/core/waker.hpp>

#include <cstdint>
#include <exception>
#include <memory>
#include <string>

namespace penstock {

class Engine;

namespace detail {
class FeedLine;
class LinkMarks;
class Spill;
struct SaveTicket;
}  // namespace detail

/// What a running stage can ask of its stream. It is given to `start`, stays valid until the stage
/// has ended, and is for the stage's own hooks only: other threads use a `Waker`.
class Context {
 public:
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  Context& operator=(Context&&) = delete;

  /// Has `ready` called again soon.
  void wake() const { chain_->wake(); }
  /// For a thread or a callback that the stage waits for.
  [[nodiscard]] Waker waker() const {
    if (!uses_waker_ && chain_->time != nullptr) note_outside_work();
    uses_waker_ = true;
    return chain_->waker(Waker::Kind::outside);
  }
  /// For another stage of the same run, or a control that may never be used. Unlike `waker`, it
  /// does not keep a stuck run from being reported as deadlocked.
  [[nodiscard]] Waker passive_waker() const { return chain_->waker(Waker::Kind::passive); }

  /// The time on the stream's clock.
  [[nodiscard]] TimePoint now() const {
    return chain_->time != nullptr ? chain_->time->present : clock_time();
  }
  /// The time of the element that is being pushed. It is later than `now()` only for a stage that
  /// `takes_disorder`.
  [[nodiscard]] TimePoint element_time() const {
    return chain_->time != nullptr ? chain_->time->present + chain_->time->ahead : clock_time();
  }
  /// Whether the clock, once upstream has ended, goes on to each deadline with no real time passing.
  [[nodiscard]] bool time_runs_out() const { return chain_->time != nullptr && chain_->time->is_scope; }
  /// Whether the clock is real time.
  [[nodiscard]] bool on_calendar() const;
  /// On real time, what to add to `now()` to get the system clock's time. Otherwise zero.
  [[nodiscard]] Duration calendar_offset() const;
  /// Whether `deadline` has come. If not, `ready` is called again by then, and should ask again.
  [[nodiscard]] bool reached(TimePoint deadline);

  /// For a loop that may run long: false when it must return, and go on in the next `ready`.
  [[nodiscard]] bool keep_going(std::uint32_t steps = 1) const {
    chain_->budget->spend(steps);
    return has_time();
  }
  /// The same, without counting a step.
  [[nodiscard]] PENSTOCK_INLINE bool has_time() const {
    if (detail::likely(!chain_->budget->interrupted())) return true;
    wake();
    return false;
  }

  /// What the supervision around the stage says about `error`. An exception that leaves `push` is
  /// put to it anyway; ask for those raised elsewhere.
  [[nodiscard]] Directive supervise(const std::exception_ptr& error) const;
  [[nodiscard]] bool supervised() const {
    return extras_ && extras_->attributes && extras_->attributes->decider;
  }

  /// Whether shutdown has begun, and a source with this policy must stop now. The adapter asks for
  /// a source's own `at_shutdown`; one that carries on can ask between its rounds.
  [[nodiscard]] bool shutting_down(AtShutdown policy) const {
    return chain_->run->draining() && shutting_down(policy, {}, false);
  }
  /// The same during shutdown, for a source inside the stage that has no chain of its own.
  [[nodiscard]] bool shutting_down(AtShutdown policy, detail::Drain inner, bool bounded) const noexcept;

  /// How shutdown treats sources in the stage, by what is downstream in its chain.
  [[nodiscard]] detail::Drain drain() const {
    return outlasts_ ? detail::Drain::outlasting() : detail::Drain{};
  }
  /// Whether shutdown has begun, for a source that then takes no more from the outside, and emits what it
  /// has.
  [[nodiscard]] bool stops_accepting() const { return chain_->run->stops_accepting(); }
  /// Whether upstream has completed only because shutdown stopped a source that had more. A stage that sums
  /// its input up then emits nothing.
  [[nodiscard]] bool cut_short() const { return chain_->cut_short || chain_->run->is_saved_for_good(); }

  /// For a source that acknowledges: has that done soon for what it has emitted, and not only at the
  /// interval.
  void mark_soon() const;
  /// Whether the stage is part of the saves of a run with `Checkpoints`.
  [[nodiscard]] bool is_saved() const { return is_saved_; }

  /// To be held by work on another thread for as long as it may call user code.
  [[nodiscard]] detail::Lease lease() const { return detail::Lease{*chain_->run, remains()}; }
  /// What is to be held by all that the stage sets going elsewhere.
  [[nodiscard]] std::shared_ptr<detail::Remains> remains() const {
    return extras_ && extras_->remains ? extras_->remains : chain_->remains();
  }
  [[nodiscard]] Engine& engine() const { return chain_->run->engine(); }
  /// Such as `flow::map "parse" at sensors.cpp:42`.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] const detail::Label& label() const { return *label_; }

  [[nodiscard]] detail::Chain& chain() const { return *chain_; }
  [[nodiscard]] bool downstream_keeps_views() const { return downstream_keeps_views_; }
  /// Whether an inspector is to hear of the stages that it makes.
  [[nodiscard]] bool is_observed() const { return is_observed_; }
  [[nodiscard]] std::shared_ptr<const Attributes> attributes() const {
    return extras_ ? extras_->attributes : nullptr;
  }

 protected:
  /// What most stages never need.
  struct Extras {
    Extras();
    ~Extras();
    std::shared_ptr<const Attributes> attributes;
    std::exception_ptr error;  // what downstream will be told
    detail::Alarm alarm;
    std::unique_ptr<detail::Spill> spill;
    std::unique_ptr<detail::LinkMarks> marks;
    std::shared_ptr<detail::SaveTicket> ticket;
    detail::IntrusiveList<detail::FeedLine> feeds;  // that the stage writes to
    std::shared_ptr<detail::Remains> remains;       // if a stage further down its chain waits for it to go
  };

  Context(const detail::Label& label, const std::shared_ptr<const Attributes>& attributes);
  Context(Context&&) noexcept = default;
  ~Context() = default;

  /// Says that this thread is now in the stage's own code.
  PENSTOCK_INLINE void enter() const { detail::own_thread.enter(label_); }
  [[nodiscard]] detail::Clock& clock() const;
  Extras& extras();
  void cancel_alarm() noexcept;

  struct DeleteExtras {
    void operator()(Extras* extras) const noexcept;  // out of line, as every link has this call
  };

  detail::Chain* chain_ = nullptr;
  std::unique_ptr<Extras, DeleteExtras> extras_;

 private:
  [[gnu::noinline]] void adopt(const std::shared_ptr<const Attributes>& attributes);

  [[nodiscard]] TimePoint clock_time() const;
  void note_outside_work() const;

  const detail::Label* label_;

 protected:
  mutable bool uses_waker_ : 1 = false;
  bool downstream_keeps_views_ : 1 = false;
  bool is_observed_ : 1 = false;
  bool outlasts_ : 1 = false;
  bool is_saved_ : 1 = false;
};

/// The number of the actor that is running the calling stage; 0 outside any stage.
std::uint64_t current_actor();

}  // namespace penstock
