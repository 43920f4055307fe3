#pragma once

#include <penstock/core/context.hpp>
#include <penstock/core/time/event_clock.hpp>
#include <penstock/core/time/timed.hpp>

#include <cstdint>
#include <memory>
#include <vector>

namespace penstock {
class Archive;
}

namespace penstock::detail {

class LinkBase;

/// Some chains of one island that have a clock of their own, such as those of a flow in `on_event_time`. It
/// counts those that are woken, and so knows when they are at rest. Its pacer is a stage outside it.
///
/// The chains of a *live* scope read their runtime's clock. It only tells which element their output is for.
class TimeScope final : public EventClock {
 public:
  TimeScope() { is_scope = true; }

  [[nodiscard]] TimePoint now() const override { return present; }

  /// How far its input has got. The clock is further only if the flow has refused input until a later time.
  [[nodiscard]] Moment moment() const { return moment_; }

  // For the pacer.
  void start_pacing(const Context& pacer);
  [[nodiscard]] bool has_begun() const { return has_begun_; }
  /// A restored one begins as its pacer starts.
  void persist(Archive& archive);
  /// Sets the clock, and lets the chains start.
  void begin(TimePoint time);
  /// Moves to an element's moment if nothing can be in the way, given that the island has no unread news.
  PENSTOCK_INLINE bool hop_to(Moment moment, Duration element_ahead) {
    if (moment.time >= horizon_) return false;
    moment_ = moment;
    present = moment.time;
    ahead = element_ahead;
    return true;
  }
  /// Moves towards `moment`, from alarm to alarm. Returns true once it is there and at rest. Until then the
  /// pacer is woken for each step.
  bool advance_to(Moment moment);
  /// After that, for an element of that time.
  void arrive(Moment moment, Duration element_ahead) {
    moment_ = moment;
    ahead = element_ahead;
  }
  /// The flow is at rest and takes no input, so only a later time can help.
  void run_ahead();
  /// The input has ended. From now on the clock goes from alarm to alarm.
  void stop_pacing() noexcept;

  // For the island.
  /// Returns false if the chain is not to be polled yet. It is then woken when the scope begins.
  bool note_woken(Chain& chain);
  void note_polling();
  void note_polled(Chain& chain);

  // For the links that take an outside waker.
  void add_worker(const LinkBase& link);
  void remove_worker(const LinkBase& link) noexcept;

  bool takes_parallel_actor = false;  ///< even in a playback

 private:
  void disturb() override { horizon_ = TimePoint::min(); }
  void want_mark() override;
  [[nodiscard]] bool is_at_rest() const;
  void ring_as_input();

  bool has_begun_ = false;
  bool pacer_waits_ = false;
  bool has_ended_ = false;
  bool resumes_ = false;
  std::uint32_t woken_ = 0;               // with those of the scopes inside it
  TimePoint horizon_ = TimePoint::min();  // it is at rest, and no alarm is due before this
  Moment moment_;
  const Context* pacer_ = nullptr;
  std::shared_ptr<TimeScope> outer_;
  std::vector<Chain*> waiting_to_begin_;
  std::vector<const LinkBase*> workers_;
};

}  // namespace penstock::detail
