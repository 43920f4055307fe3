#pragma once

#include <penstock/core/scheduler/alarms.hpp>
#include <penstock/core/support/intrusive_list.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

namespace penstock {
class Context;
}

namespace penstock::detail {

class Saver;

/// A clock that events move: that of a playback, or of a `TimeScope`. Its *pacer* moves it only while the
/// stages that read it are at rest, so each sees an event at the event's time.
///
/// Any thread may use it as a `Clock`. The rest is for its pacer and its stages, which take turns.
class EventClock : public Alarms, public EventTime {
 public:
  /// Keeps the time from moving while it is set.
  class Hold {
   public:
    Hold() = default;
    Hold(const Hold& /*other*/) {}
    Hold& operator=(const Hold&) = delete;
    ~Hold() { set(false); }

    /// It does nothing unless the stage is on event time, or in a live scope.
    void start(const Context& context);
    void set(bool holds) {
      if (holds != holds_ && clock_ != nullptr) change(holds);
    }

   private:
    void change(bool holds);

    EventClock* clock_ = nullptr;
    bool holds_ = false;
  };

  /// A stage that passes the time on to another clock. It is woken with a *time mark*: when the pacer has
  /// moved on, and has nothing more for the moment.
  class Follower : public Listed<Follower> {
   public:
    Follower() = default;
    Follower(const Follower& /*other*/) : Follower() {}
    Follower& operator=(const Follower&) = delete;
    ~Follower();

    void start(EventClock& clock, const Context& context);
    /// Has a mark come soon, even if the time does not move.
    void ask_for_mark() {
      if (!clock_->mark_wanted_) clock_->want_mark();
    }

    bool has_mark = false;

   private:
    friend EventClock;

    EventClock* clock_ = nullptr;
    Waker waker_;
  };

  [[nodiscard]] TimePoint now() const override { return shown_.load(std::memory_order_relaxed); }
  void cancel(Alarm alarm) override;
  [[nodiscard]] EventClock* as_event_clock() final { return this; }

  void start_at(TimePoint time) {
    present = time;
    shown_.store(time, std::memory_order_relaxed);
  }
  /// Does nothing if `time` has passed. No alarm may be due by then.
  void move_to(TimePoint time) {
    if (time > present) start_at(time);
  }

  /// As `earliest`, but with no lock unless that has changed.
  TimePoint next_alarm() {
    if (changed_.load(std::memory_order_relaxed) && changed_.exchange(false)) next_ = earliest();
    return next_;
  }
  void ring_next_alarm();

  [[nodiscard]] bool is_held() const { return holds_.load(std::memory_order_relaxed) != 0; }
  [[nodiscard]] bool wants_mark() const { return mark_wanted_; }
  [[nodiscard]] bool has_followers();
  /// Wakes the followers, and returns whether there are any.
  bool send_mark();

  std::shared_ptr<Saver> saver;  ///< of a playback with checkpoints

 protected:
  /// Something has happened that its pacer must take into account.
  virtual void disturb() {}
  virtual void want_mark() { mark_wanted_ = true; }

 private:
  void on_earlier_alarm() final;

  std::atomic<TimePoint> shown_{};
  std::atomic<bool> changed_{false};
  TimePoint next_ = TimePoint::max();
  std::atomic<std::uint32_t> holds_{0};
  std::mutex followers_mutex_;  // the queries of a playback that is being aborted end on any thread
  IntrusiveList<Follower> followers_;
  bool mark_wanted_ = false;
};

}  // namespace penstock::detail
