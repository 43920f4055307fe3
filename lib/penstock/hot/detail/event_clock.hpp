#pragma once

#include <penstock/core/scheduler/alarms.hpp>

#include <atomic>

namespace penstock::detail {

/// The clock of a playback. Any thread may read it; only the playback's own stage moves it.
class EventClock final : public Alarms {
 public:
  [[nodiscard]] TimePoint now() const override { return now_.load(std::memory_order_relaxed); }
  void cancel(Alarm alarm) override {
    Alarms::cancel(alarm);
    changed_ = true;
  }

  void start_at(TimePoint time) { now_ = time; }
  /// Does nothing if `time` has passed. No alarm may be due by then.
  void move_to(TimePoint time) {
    if (time > now()) now_.store(time, std::memory_order_relaxed);
  }

  /// As `earliest`, but with no lock unless that has changed.
  TimePoint next_alarm() {
    if (changed_.load(std::memory_order_relaxed) && changed_.exchange(false)) next_ = earliest();
    return next_;
  }
  void ring_next_alarm() {
    move_to(next_);
    ring(now());
    changed_ = true;
  }

 private:
  void on_earlier_alarm() override { changed_ = true; }

  std::atomic<TimePoint> now_{};
  std::atomic<bool> changed_{false};
  TimePoint next_ = TimePoint::max();
};

}  // namespace penstock::detail
