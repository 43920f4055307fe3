#pragma once

#include <penstock/core/clock.hpp>

#include <compare>
#include <cstdint>
#include <optional>

namespace penstock::detail {

/// A place in a stream: its time, and how many elements have come up to there. What a timer emits is at the
/// timer's time, before the elements of that time.
struct Moment {
  TimePoint time = TimePoint::min();
  std::uint64_t count = 0;

  friend auto operator<=>(const Moment&, const Moment&) = default;
};

/// An element on its way from one clock to another. Without a value it is a *time mark*, which says that
/// nothing up to its moment is still to come.
template <class T>
struct Timed {
  Moment moment;
  /// For an element, `EventTime::ahead`. For a mark that leaves a scope, how long until its next alarm.
  Duration ahead{};
  std::optional<T> value{};
};

}  // namespace penstock::detail
