#pragma once

// What a playback and the event-time operators share: the time of an event, and the fate of a late one.

#include <penstock/core/clock.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/format/tally.hpp>

#include <chrono>
#include <functional>
#include <optional>
#include <utility>

namespace penstock {

/// A time since any epoch, as a time on a stream's clock.
template <class Rep, class Period>
constexpr TimePoint event_time(std::chrono::duration<Rep, Period> since_epoch) {
  return TimePoint{std::chrono::round<Duration>(since_epoch)};
}
template <class AnyClock, class Length>
constexpr TimePoint event_time(std::chrono::time_point<AnyClock, Length> time) {
  return event_time(time.time_since_epoch());
}

/// The way back, for a playback whose events have calendar times.
constexpr std::chrono::sys_time<Duration> calendar_time(TimePoint time) {
  return std::chrono::sys_time<Duration>{time.time_since_epoch()};
}

/// A function or a member that gives the time of a `T`, as a `std::chrono` time point or duration.
template <class F, class T>
concept TimeOf = requires(F& f, const T& event) { event_time(std::invoke(f, event)); };

/// An event came after its time had passed.
struct LateEvent : Error {
  using Error::Error;
};

/// What becomes of an event that comes after its time has passed. By default it is a `LateEvent`.
class Late {
 public:
  Late() = default;
  /// It is counted, and passed on out of order.
  static Late pass(Tally tally) { return {std::move(tally), true}; }
  /// It is counted, and dropped.
  static Late skip(Tally tally) { return {std::move(tally), false}; }

  /// Deals with an event that is late `by` so much, and returns whether it goes on.
  [[nodiscard]] bool admit(Duration by) const;

 private:
  Late(Tally tally, bool passes) : tally_(std::move(tally)), passes_(passes) {}

  std::optional<Tally> tally_;
  bool passes_ = false;
};

}  // namespace penstock
