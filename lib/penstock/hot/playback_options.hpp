#pragma once

#include <penstock/core/count.hpp>
#include <penstock/hot/event_time.hpp>

#include <limits>
#include <optional>

namespace penstock {

struct PlaybackOptions {
  /// The `speed` at which a playback never waits for real time.
  static constexpr double flat_out = std::numeric_limits<double>::infinity();

  double speed = flat_out;           ///< as a multiple of real time
  std::optional<TimePoint> start{};  ///< where the clock starts; by default at the first event
  Count buffer = 1024;               ///< how many events a query may fall behind before the playback waits
};

struct InputOptions {
  Duration disorder{};  ///< how much older than one before it an event may be, as for `flow::reorder`
  Late late{};          ///< one that passes is seen at the clock's time, which never goes back
  /// For a live input: how long its silence holds the other inputs and the clock back.
  Duration idle = Duration::max();
};

}  // namespace penstock
