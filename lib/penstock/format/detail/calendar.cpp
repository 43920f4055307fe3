#include <penstock/format/detail/calendar.hpp>

#include <penstock/format/detail/text.hpp>

#include <array>
#include <stdexcept>

namespace penstock::detail {
namespace {

/// Takes `count` digits from the front of `text`, and gives their value, or -1 if they are not there.
PENSTOCK_INLINE inline int take_digits(std::string_view& text, std::size_t count) {
  const int value = digits_at(text, 0, count);
  if (value >= 0) text.remove_prefix(count);
  return value;
}

/// Of `2024-05-31` or `20240531`.
std::optional<std::chrono::sys_days> take_iso_date(std::string_view& text) {
  const int year = take_digits(text, 4);
  const bool dashes = take_prefix(text, "-");
  const int month = take_digits(text, 2);
  if (take_prefix(text, "-") != dashes) return std::nullopt;
  return calendar_day(year, month, take_digits(text, 2), 1700);
}

/// Of `23:59`, `23:59:00` or `23:59:00.25`, or the same without colons.
std::optional<Duration> take_iso_time_of_day(std::string_view& text) {
  const int hour = take_digits(text, 2);
  const bool colons = take_prefix(text, ":");
  const int minute = take_digits(text, 2);
  const bool has_seconds = colons ? take_prefix(text, ":") : count_digits(text) > 0;
  const auto whole = time_of_day(hour, minute, has_seconds ? take_digits(text, 2) : 0);
  if (!whole) return std::nullopt;
  return *whole + (has_seconds ? take_fraction(text) : Duration::zero());
}

/// Writes the last `count` digits of `value`.
void put_digits(char* out, std::size_t count, std::uint64_t value) {
  for (; count > 0; value /= 10) out[--count] = static_cast<char>('0' + value % 10);
}

}  // namespace

std::optional<std::chrono::sys_days> day_with_month_name(std::string_view text, char mark) {
  constexpr std::string_view months = "JanFebMarAprMayJunJulAugSepOctNovDec";
  if (text.size() != 11 || text[2] != mark || text[6] != mark) return std::nullopt;
  const std::size_t name = months.find(text.substr(3, 3));
  if (name == months.npos || name % 3 != 0) return std::nullopt;
  return calendar_day(digits_at(text, 7, 4), static_cast<int>(name / 3) + 1, digits_at(text, 0, 2));
}

Duration take_fraction(std::string_view& text) {
  if (!text.starts_with('.') && !text.starts_with(',')) return {};
  const std::string_view decimals = text.substr(1, count_digits(text.substr(1)));
  if (decimals.empty()) return {};
  text.remove_prefix(1 + decimals.size());
  Duration::rep nanoseconds = 0;
  for (std::size_t place = 0; place < 9; ++place) {
    nanoseconds = nanoseconds * 10 + (place < decimals.size() ? decimals[place] - '0' : 0);
  }
  return Duration{nanoseconds};
}

UtcOffset utc_offset_of(std::string_view text) {
  if (same_text(text, "Z") || same_text(text, "z") || same_text(text, "UTC")) return std::chrono::minutes{0};
  const bool west = take_prefix(text, "-");
  if (!west && !take_prefix(text, "+")) return std::nullopt;
  const int hours = take_digits(text, 2);
  const int minutes = take_prefix(text, ":") || !text.empty() ? take_digits(text, 2) : 0;
  if (!text.empty() || !time_of_day(hours, minutes, 0)) return std::nullopt;
  return std::chrono::minutes{(west ? -1 : 1) * (hours * 60 + minutes)};
}

std::optional<CalendarTime> iso_time(std::string_view text, UtcOffset assumed) {
  const auto day = take_iso_date(text);
  if (!day) return std::nullopt;
  if (text.empty()) return *day - assumed.value_or(std::chrono::minutes{0});
  if (!take_prefix(text, "T") && !take_prefix(text, " ") && !take_prefix(text, "t")) return std::nullopt;
  const auto time = take_iso_time_of_day(text);
  const UtcOffset offset = text.empty() ? assumed : utc_offset_of(without_blanks(text));
  if (!time || !offset) return std::nullopt;
  return *day + *time - *offset;
}

const char* why_not_iso_time(std::string_view text) {
  return iso_time(text, std::chrono::minutes{0})
             ? "which names no time zone (give time() its offset from UTC, such as 0h)"
             : "which is not an ISO 8601 time such as 2024-05-31T23:59:00Z, from 1700 to 2200";
}

void append_iso_date(std::string& text, std::chrono::sys_seconds time) {
  using namespace std::chrono;
  if (time < sys_days{year{0} / 1 / 1} || time >= sys_days{year{10'000} / 1 / 1}) {
    throw std::out_of_range{"ISO 8601 cannot write a time outside the years 0 to 9999"};
  }
  const year_month_day date{floor<days>(time)};
  auto written = std::to_array("YYYY-MM-DD");
  put_digits(&written[0], 4, static_cast<std::uint64_t>(int{date.year()}));
  put_digits(&written[5], 2, unsigned{date.month()});
  put_digits(&written[8], 2, unsigned{date.day()});
  text.append(written.data(), written.size() - 1);
}

void append_iso_time(std::string& text, std::chrono::sys_seconds time, Duration fraction) {
  append_iso_date(text, time);
  const auto seconds =
      static_cast<std::uint64_t>((time - std::chrono::floor<std::chrono::days>(time)).count());
  const auto nanoseconds = static_cast<std::uint64_t>(fraction.count());
  auto written = std::to_array("Thh:mm:ss.nnnnnnnnn");
  put_digits(&written[1], 2, seconds / 3600);
  put_digits(&written[4], 2, seconds / 60 % 60);
  put_digits(&written[7], 2, seconds % 60);
  put_digits(&written[10], 9, nanoseconds);
  std::string_view needed{written.data(), written.size() - 1};
  while (needed.ends_with("000")) needed.remove_suffix(3);
  if (needed.ends_with('.')) needed.remove_suffix(1);
  text.append(needed) += 'Z';
}

}  // namespace penstock::detail
