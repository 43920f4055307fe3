#include <penstock/hot/windows.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/hot/event_time.hpp>

#include <algorithm>
#include <ctime>
#include <utility>

namespace penstock {

namespace {

/// The remainder, which is not negative.
Duration remainder_of(Duration time, Duration step) {
  const Duration rest = time % step;
  return rest < Duration::zero() ? rest + step : rest;
}

}  // namespace

TimeZone local_zone() {
  ::tzset();
  return [](std::chrono::sys_seconds moment) {
    const std::time_t time = std::chrono::system_clock::to_time_t(moment);
    std::tm local{};
    if (::localtime_r(&time, &local) == nullptr) throw Error{"the local time zone does not reach so far"};
    return std::chrono::seconds{local.tm_gmtoff};
  };
}

Windows Windows::sliding(Duration length, Duration step) {
  require(step > Duration::zero(), "windows need a length and a step above zero");
  require(step <= length, "a step longer than the window would lose the elements in between");
  return {length, step};
}

Windows Windows::days(TimeZone zone) {
  require(zone != nullptr, "Windows::days needs a time zone, and this function is empty");
  Windows windows = tumbling(std::chrono::days{1});
  windows.zone_ = std::move(zone);
  return windows;
}

Windows Windows::session(Duration gap) {
  require(gap > Duration::zero(), "a session needs a gap above zero");
  return {gap, Duration::zero()};
}

Windows Windows::with_offset(Duration offset) const {
  require(!are_sessions(), "a session begins with its first element, so it takes no offset");
  Windows windows = *this;
  windows.offset_ = remainder_of(offset_ - step_ + remainder_of(offset, step_), step_);
  return windows;
}

detail::Pane Windows::pane_at(TimePoint time) const {
  if (zone_) return day_at(time);
  const Duration latest_age = remainder_of(remainder_of(time.time_since_epoch(), step_) - offset_, step_);
  const Duration first_age = latest_age + (length_ - latest_age - Duration{1}) / step_ * step_;
  if (time < TimePoint::min() + first_age) detail::throw_time_does_not_fit(time.time_since_epoch());
  const TimePoint first_end = detail::later(time, length_ - first_age);
  // It lies between the nearest starts or ends of any windows.
  const Duration since_an_end = step_ - (length_ - first_age);
  return {.start = time - std::min(latest_age, since_an_end),
          .end = std::min(detail::later(time, step_ - latest_age), first_end),
          .first_start = time - first_age,
          .first_end = first_end};
}

detail::Pane Windows::day_at(TimePoint time) const {
  using std::chrono::days;
  auto day = std::chrono::floor<days>(calendar_time(time));
  while (start_of(day) > time) day -= days{1};
  while (start_of(day + days{1}) <= time) day += days{1};
  const TimePoint start = start_of(day);
  const TimePoint end = start_of(day + days{1});
  return {start, end, start, end};
}

// A time of day that comes twice counts the first time. One that is skipped comes as if it had not been.
TimePoint Windows::start_of(std::chrono::sys_days day) const {
  const auto whole = std::chrono::floor<std::chrono::seconds>(offset_);
  const std::chrono::sys_seconds on_the_wall = day + whole;
  const std::chrono::seconds before = zone_(on_the_wall - std::chrono::days{1});
  const std::chrono::seconds after = zone_(on_the_wall + std::chrono::days{1});
  const bool has_changed = zone_(on_the_wall - before) != before && zone_(on_the_wall - after) == after;
  return detail::later(event_time(on_the_wall - (has_changed ? after : before)), offset_ - whole);
}

}  // namespace penstock
