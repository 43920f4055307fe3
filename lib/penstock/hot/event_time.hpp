#pragma once

// What a playback and the event-time operators share: the time of an event, and the fate of a late one.

#include <penstock/core/blueprint/needs.hpp>
#include <penstock/core/clock.hpp>
#include <penstock/core/dated_time.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/format/tally.hpp>

#include <chrono>
#include <concepts>
#include <functional>
#include <optional>
#include <ratio>
#include <type_traits>
#include <utility>

namespace penstock {

namespace detail {
[[noreturn]] void throw_time_does_not_fit(std::chrono::duration<double> since_epoch);
}

/// A time since any epoch, as a time on a stream's clock. That reaches 292 years each way, so from 1678 to
/// 2261. A time beyond it is an `Error`.
template <class Rep, class Period>
constexpr TimePoint event_time(std::chrono::duration<Rep, Period> since_epoch) {
  using Tick = std::ratio_divide<Period, Duration::period>;
  if constexpr (std::integral<Rep>) {
    // The count is taken apart, since it may overflow on the way where a tick is no whole nanosecond.
    const auto whole = since_epoch.count() / Tick::den;
    const std::chrono::duration<decltype(whole), Period> rest{since_epoch.count() % Tick::den};
    constexpr Duration::rep most = Duration::max().count() / Tick::num - (Tick::den == 1 ? 0 : 1);
    if (std::cmp_greater(whole, most) || std::cmp_less(whole, -most)) [[unlikely]] {
      detail::throw_time_does_not_fit(since_epoch);
    }
    return TimePoint{Duration{static_cast<Duration::rep>(whole) * Tick::num} +
                     std::chrono::round<Duration>(rest)};
  } else {
    const std::chrono::duration<std::common_type_t<Rep, double>, Period> precise = since_epoch;
    if (!(precise > Duration::min() && precise < Duration::max())) [[unlikely]] {
      detail::throw_time_does_not_fit(since_epoch);
    }
    return TimePoint{std::chrono::round<Duration>(precise)};
  }
}
template <class AnyClock, class Length>
constexpr TimePoint event_time(std::chrono::time_point<AnyClock, Length> time) {
  return event_time(time.time_since_epoch());
}
/// By its date, so that the windows of a live runtime can be played back.
constexpr TimePoint event_time(const DatedTime& time) { return event_time(calendar_time(time)); }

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
  /// A late event is counted, and passed on out of order.
  static Late pass(Tally tally) { return {std::move(tally), true}; }
  /// A late event is counted, and dropped.
  static Late skip(Tally tally) { return {std::move(tally), false}; }

  /// Deals with an event that is late `by` so much, and returns whether it goes on.
  [[nodiscard]] bool admit(Duration by) const;

 private:
  Late(Tally tally, bool passes) : tally_(std::move(tally)), passes_(passes) {}

  std::optional<Tally> tally_;
  bool passes_ = false;
};

}  // namespace penstock

#define PENSTOCK_NEED_TIME(op, name, ...)                                                            \
  PENSTOCK_NEED_FUNCTION(op, name, "(element)", __VA_ARGS__)                                         \
  PENSTOCK_NEED(op ": " name " must return a time point, a DatedTime or a duration since the epoch", \
                TimeOf<__VA_ARGS__>)
