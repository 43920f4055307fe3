#pragma once

// The pieces of a date and a time in a log.

#include <penstock/core/support/inline.hpp>

#include <chrono>
#include <optional>
#include <string_view>

namespace penstock::detail {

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

inline std::optional<std::chrono::sys_days> calendar_day(int year, int month, int day) {
  if (year < 1970 || year > 2200 || month < 1 || day < 1) return std::nullopt;
  const auto date = std::chrono::year{year} / month / day;
  return date.ok() ? std::optional{std::chrono::sys_days{date}} : std::nullopt;
}

/// Of `HH:MM` or `HH:MM:SS`.
inline std::optional<std::chrono::seconds> time_of_day(std::string_view text) {
  const int hour = digits_at(text, 0, 2);
  const int minute = digits_at(text, 3, 2);
  const int second = text.size() == 5 ? 0 : text.size() == 8 && text[5] == ':' ? digits_at(text, 6, 2) : -1;
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 60 || text[2] != ':') {
    return std::nullopt;
  }
  return std::chrono::seconds{(hour * 60 + minute) * 60 + second};
}

}  // namespace penstock::detail
