#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/support/recycler.hpp>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>

namespace penstock::detail {

/// The part of a clock that keeps its alarms in order. The derived class says what time it is.
class Alarms : public Clock {
 public:
  Alarm set(TimePoint when, Waker waker) override;
  void cancel(Alarm alarm) override;
  [[nodiscard]] bool is_pending(Alarm alarm) const override;

  /// When the next alarm is due; `TimePoint::max()` if there is none.
  [[nodiscard]] TimePoint earliest() const { return earliest_; }

  /// Sets off every alarm that is due at `time`. It is for one thread at a time.
  void ring(TimePoint time);

 protected:
  Alarms();
  ~Alarms() override;

  /// Wakes the chain of the earliest alarm, which stays set.
  void wake_earliest() const;
  /// Called when a new alarm is the earliest.
  virtual void on_earlier_alarm() {}

 private:
  void note_earliest();

  mutable std::mutex mutex_;
  std::atomic<TimePoint> earliest_{TimePoint::max()};
  std::uint64_t ringing_ = 0;  // the serial of the last to have been taken out, whose wake may be on its way
  std::map<Alarm, Waker, std::less<>, Recycling<std::pair<const Alarm, Waker>>> pending_;
  std::uint64_t serial_ = 0;
};

}  // namespace penstock::detail
