#include <penstock/core/codec/codec.hpp>
#include <penstock/flow/timestamp.hpp>
#include <penstock/hot/event_time.hpp>
#include <penstock/hot/window_by_time.hpp>
#include <support/stream_test.hpp>

#include <cstdlib>

namespace penstock::calendar_test {
namespace {

using namespace std::chrono;

constexpr sys_days new_year{2027y / 1 / 1};

Flow<int, Window<std::size_t>> counts(const Windows& windows) {
  return flow::window_by_time(windows, agg::count());
}

TEST(Calendar, ALiveWindowBeginsOnTheMinuteAndKnowsItsDate) {
  Runtime rt;
  const auto before = system_clock::now();
  const auto steady_before = steady_clock::now();
  const auto window = (ints({1}) | counts(Windows::tumbling(1min)) | sink::first()).run(rt).get();
  const auto stamped = (ints({1}) | flow::timestamp() | sink::first()).run(rt).get();
  const auto after = system_clock::now() + 1ms;

  EXPECT_EQ(calendar_time(window.start).time_since_epoch() % 1min, 0s);
  EXPECT_EQ(calendar_time(window.start + 1min), calendar_time(window.end));
  EXPECT_TRUE(calendar_time(window.start) <= after && before - 1ms < calendar_time(window.end));
  EXPECT_TRUE(window.start <= steady_clock::now() && steady_before < window.end);
  EXPECT_TRUE(before - 1ms <= calendar_time(stamped.second) && calendar_time(stamped.second) <= after);
}

TEST(Calendar, ATimestampKeepsItsDateOnTheWire) {
  for (const DatedTime time : {DatedTime{TimePoint{5s}}, DatedTime{TimePoint{5s}, 9h}}) {
    detail::Reader in{Bytes{detail::encode(Window<int>{time, time, {}, 1})}};
    const auto window = detail::read<Window<int>>(in);
    EXPECT_EQ(window.end, time);
    EXPECT_EQ(calendar_time(window.end), calendar_time(time));
  }
}

/// Where the window that is open at a time of the stream's clock ends, on that clock and by the calendar.
struct Ending {
  TimePoint inner;
  const detail::WindowClock& clock;

  [[nodiscard]] Duration on_stream() const { return clock.to_stream(inner).time_since_epoch(); }
  [[nodiscard]] auto date() const { return calendar_time(clock.stamp(inner)); }
};

TEST(Calendar, WindowsFollowTheSystemClockAsItIsStepped) {
  const Windows by_minute = Windows::tumbling(1min);
  detail::WindowClock clock{1min};
  const auto open_at = [&](Duration now, sys_seconds date) {
    clock.set(TimePoint{now}, date.time_since_epoch() - now);
    return Ending{clock.pane_at(by_minute, clock.from_stream(TimePoint{now})).first_end, clock};
  };

  const Ending at_boot = open_at(5s, sys_seconds{5s});
  const Ending once_set = open_at(10s, new_year + 20s);
  EXPECT_LE(at_boot.on_stream(), 10s);
  EXPECT_EQ(once_set.on_stream(), 50s);
  EXPECT_EQ(once_set.date(), new_year + 1min);

  const Ending set_back = open_at(15s, new_year - 1h + 15s);
  EXPECT_EQ(set_back.inner, once_set.inner);
  EXPECT_EQ(set_back.on_stream(), 60s);
  EXPECT_EQ(set_back.date(), new_year - 59min);
}

std::pair<sys_seconds, Duration> day_of(const Windows& windows, sys_seconds time) {
  const detail::Pane day = windows.pane_at(event_time(time));
  return {floor<seconds>(calendar_time(day.start)), day.end - day.start};
}

TEST(Calendar, ADayFollowsItsZoneWhenTheClocksChangeAtMidnight) {
  const auto changing = [](hours from, hours to, sys_seconds when) {
    return Windows::days([=](sys_seconds time) { return time < when ? from : to; });
  };
  using Day = std::pair<sys_seconds, Duration>;
  // From 00:00 to 01:00, from 01:00 to 00:00, and from 00:00 to 23:00.
  EXPECT_EQ(day_of(changing(-3h, -2h, new_year + 3h), new_year + 9h), Day(new_year + 3h, 23h));
  EXPECT_EQ(day_of(changing(-4h, -5h, new_year + 5h), new_year + 9h), Day(new_year + 4h, 25h));
  EXPECT_EQ(day_of(changing(-2h, -3h, new_year + 2h), new_year + 150min), Day(new_year - 22h, 25h));
  EXPECT_EQ(day_of(changing(13h, 13h, new_year).with_offset(6h), new_year - 8h), Day(new_year - 31h, 24h));
}

TEST(Calendar, DaysAreThoseOfTheProcessByDefault) {
  const char* const outer = std::getenv("TZ");
  const std::optional<std::string> saved =
      outer != nullptr ? std::optional<std::string>{outer} : std::nullopt;
  ::setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  constexpr sys_days spring{2027y / 3 / 28};
  const auto [start, length] = day_of(Windows::days(), spring + 12h);
  saved ? ::setenv("TZ", saved->c_str(), 1) : ::unsetenv("TZ");
  ::tzset();
  EXPECT_EQ(start, spring - 1h);
  EXPECT_EQ(length, 23h);
}

}  // namespace
}  // namespace penstock::calendar_test
