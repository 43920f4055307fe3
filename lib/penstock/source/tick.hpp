#pragma once

#include <penstock/core/operator.hpp>

#include <cstdint>
#include <optional>

namespace penstock::detail {

struct Tick : Stage<void, std::int64_t> {
  static constexpr bool only_paces = true;
  static constexpr bool follows_the_clock = true;
  static constexpr AtShutdown at_shutdown = AtShutdown::complete;
  static constexpr bool loses_nothing = true;
  Duration first;
  Duration interval;
  TimePoint due{};
  std::int64_t count = 0;
  bool has_started = false;

  void start(Context& context) {
    if (!std::exchange(has_started, true)) due = later(context.now(), first);
  }

  Ack ready(auto& next) {
    if (!next.wants() || !next.context().reached(due)) return Ack::pause;
    const Duration late = next.context().now() - due;
    due = later(due + (late - late % interval), interval);
    return next.push(count++);
  }

  void persist(Archive& archive) {
    archive(count, has_started);
    archive.time(due);
  }
};

}  // namespace penstock::detail

namespace penstock::source {

struct TickOptions {
  std::optional<Duration> initial_delay{};  ///< one interval, if not given
};

/// Counts from 0, one number for each `interval`. The ticks keep to a fixed grid, so they do not
/// drift. One that finds no demand waits for it, and those missed meanwhile are not made up for.
///
///     source::tick(10ms) | flow::take(3)   // 0 1 2
///
/// Emits          the next number, when it is due and wanted
/// Completes      when the runtime shuts down
/// Holds          nothing
/// Pekko          Source.tick
/// Rx             interval
inline auto tick(Duration interval, TickOptions options = {}, Where where = Where::current()) {
  require(interval > Duration::zero(), "source::tick needs an interval above zero");
  require(options.initial_delay.value_or(interval) >= Duration::zero(),
          "source::tick needs an initial delay that is not negative");
  return make<detail::Tick>({"source::tick", where}, options.initial_delay.value_or(interval), interval);
}

}  // namespace penstock::source
