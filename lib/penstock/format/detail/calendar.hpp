#pragma once

// Dates and times as text.

#include <penstock/core/clock.hpp>
#include <penstock/core/support/inline.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace penstock::detail {

using CalendarTime = std::chrono::sys_time<Duration>;
using UtcOffset = std::optional<std::chrono::minutes>;

/// The value of `count` digits from `at`, or -1 if they are not all there.
PENSTOCK_INLINE inline int digits_at(std::string_view text, std::size_t at, std::size_t count) {
  if (at + count > text.size()) return -1;
  int value = 0;
  for (const char c : std::string_view{text.data() + at, count}) {
    if (c < '0' || c > '9') return -1;
    value = value * 10 + (c - '0');
  }
  return value;
}

// Only years that a stream's clock can count in nanoseconds.
inline constexpr std::chrono::sys_days calendar_end = std::chrono::year{2201} / 1 / 1;
inline constexpr const char* calendar_years = ", from 1970 to 2200";

inline std::optional<std::chrono::sys_days> calendar_day(int year, int month, int day,
                                                         int first_year = 1970) {
  if (year < first_year || year > 2200 || month < 1 || day < 1) return std::nullopt;
  const auto date = std::chrono::year{year} / month / day;
  return date.ok() ? std::optional{std::chrono::sys_days{date}} : std::nullopt;
}

/// Of `31-May-2024`, with `mark` in place of the dashes.
std::optional<std::chrono::sys_days> day_with_month_name(std::string_view text, char mark);

inline std::optional<std::chrono::seconds> time_of_day(int hour, int minute, int second) {
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 60) return std::nullopt;
  return std::chrono::seconds{(hour * 60 + minute) * 60 + second};
}

/// Of `HH:MM` or `HH:MM:SS`.
inline std::optional<std::chrono::seconds> time_of_day(std::string_view text) {
  const int second = text.size() == 5 ? 0 : text.size() == 8 && text[5] == ':' ? digits_at(text, 6, 2) : -1;
  if (second < 0 || text[2] != ':') return std::nullopt;
  return time_of_day(digits_at(text, 0, 2), digits_at(text, 3, 2), second);
}

/// Takes a fraction of a second, such as `.25` or `,25`, from the front of `text`. Zero if none is there.
Duration take_fraction(std::string_view& text);

/// Of `Z`, `UTC`, `+02`, `+0200` or `+02:00`.
UtcOffset utc_offset_of(std::string_view text);

/// Of ISO 8601, from the year 1700. `assumed` is for a text with no offset, and a date alone needs none.
std::optional<CalendarTime> iso_time(std::string_view text, UtcOffset assumed);
/// The end of a sentence about a text that `iso_time` refused.
const char* why_not_iso_time(std::string_view text);

/// Such as `2024-05-31`. Throws `std::out_of_range` unless the year has four digits.
void append_iso_date(std::string& text, std::chrono::sys_seconds time);
/// Such as `2024-05-31T23:59:00.250Z`, with no more groups of three decimals than `fraction` needs.
void append_iso_time(std::string& text, std::chrono::sys_seconds time, Duration fraction);

}  // namespace penstock::detail
