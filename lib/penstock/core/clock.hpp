#pragma once

#include <penstock/core/waker.hpp>

#include <chrono>
#include <compare>
#include <cstdint>
#include <optional>

namespace penstock {

using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::time_point<std::chrono::steady_clock, Duration>;

namespace detail {

/// `from + delay`, or the end of time where that would overflow.
constexpr TimePoint later(TimePoint from, Duration delay) {
  return delay > Duration::zero() && from > TimePoint::max() - delay ? TimePoint::max() : from + delay;
}

/// A wake that a clock owes.
struct Alarm {
  TimePoint when{};
  std::uint64_t serial = 0;  ///< 0 for no alarm

  friend auto operator<=>(const Alarm&, const Alarm&) = default;
};

class EventClock;

/// What the stages read of a clock that events move.
struct alignas(16) EventTime {  // the two times are stored as one, which must not span two cache lines
  TimePoint present{};
  Duration ahead{};  ///< how much later the element that is being pushed is, where they are not sorted
  bool is_scope = false;
};

/// The time of a stream: real in a `Runtime`, virtual in a test.
class Clock {
 public:
  virtual ~Clock() = default;

  [[nodiscard]] virtual TimePoint now() const = 0;
  virtual Alarm set(TimePoint when, Waker waker) = 0;
  /// Does nothing if the alarm has already gone off.
  virtual void cancel(Alarm alarm) = 0;
  /// Whether it has yet to go off. A clock that cannot tell says yes.
  [[nodiscard]] virtual bool is_pending(Alarm /*alarm*/) const { return true; }

  /// For real time: what to add to `now()` to get the system clock's time.
  [[nodiscard]] virtual std::optional<Duration> calendar_offset() const { return std::nullopt; }
  /// Itself, if events move it.
  [[nodiscard]] virtual detail::EventClock* as_event_clock() { return nullptr; }
};

}  // namespace detail

}  // namespace penstock
