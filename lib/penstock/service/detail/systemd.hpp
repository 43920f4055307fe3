#pragma once

#include <penstock/core/clock.hpp>

#include <optional>

/// What a service tells systemd. Outside systemd, each does nothing.
namespace penstock::detail::systemd {

void ready();
void reloading();
/// Also asks for `time` more to stop in.
void stopping(Duration time);
void alive();
/// How often `alive` should be called, if the unit has a watchdog.
std::optional<Duration> watchdog_interval();

}  // namespace penstock::detail::systemd
