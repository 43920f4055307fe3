#include <penstock/format/detail/access_fields.hpp>

#include <algorithm>
#include <cstring>

namespace penstock::detail {
namespace {

constexpr ByteSet ipv4_characters{"0123456789."};
constexpr ByteSet ipv6_characters{"0123456789abcdefABCDEF:."};
constexpr ByteSet name_characters{"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_"};

bool made_of(std::string_view word, const ByteSet& characters) {
  return !word.empty() && std::ranges::all_of(word, [&](char c) { return characters.has(c); });
}

std::string_view without_port(std::string_view word) {
  return has_port(word) ? word.substr(0, word.rfind(':')) : word;
}

bool is_ipv4(std::string_view word) { return !word.empty() && ipv4_length(word) == word.size(); }

bool is_ipv6(std::string_view word) {
  if (word.starts_with('[') && word.ends_with(']')) word = word.substr(1, word.size() - 2);
  word = word.substr(0, word.find('%'));
  // A time of day has colons too.
  return made_of(word, ipv6_characters) &&
         (word.find("::") != word.npos || std::ranges::count(word, ':') >= 6);
}

/// Of 10 digits for seconds, which may have decimals, 13 for milliseconds, or 16 for microseconds.
std::optional<CalendarTime> time_since_1970(std::string_view text) {
  const std::size_t digits = count_digits(text);
  if (digits != 10 && digits != 13 && digits != 16) return std::nullopt;
  const std::chrono::sys_seconds whole{
      std::chrono::seconds{*finite_number<std::int64_t>(text.substr(0, 10))}};
  text.remove_prefix(10);
  Duration fraction = take_fraction(text);
  if (digits == 13) fraction = std::chrono::milliseconds{digits_at(text, 0, 3)};
  if (digits == 16) fraction = std::chrono::microseconds{digits_at(text, 0, 6)};
  if (text.size() != digits - 10 || whole >= calendar_end) return std::nullopt;
  return whole + fraction;
}

}  // namespace

bool has_port(std::string_view word) {
  const std::size_t colon = word.rfind(':');
  if (colon == word.npos || !finite_number<std::uint16_t>(word.substr(colon + 1))) return false;
  return word.find(':') == colon || word[colon - 1] == ']';
}

bool is_address(std::string_view word) {
  if (is_ipv4(word)) return true;
  word = without_port(word);
  return is_ipv4(word) || is_ipv6(word) || word == "unix:";
}

bool is_host_name(std::string_view word) {
  word = without_port(word);
  return made_of(word, name_characters) && !made_of(word, ipv4_characters) && word != "-";
}

std::size_t list_length(std::string_view text) {
  std::size_t end = 0;
  while (end < text.size() && (text[end] != ' ' || (end > 0 && text[end - 1] == ','))) ++end;
  return end;
}

void read_client(std::string_view text, format::ApacheEntry& entry, const format::Place& place) {
  entry.client = text;
  if (is_ipv4(text)) return;
  if (const std::size_t comma = text.find(','); comma != text.npos) {
    entry.forwarded = text;
    entry.client = without_blanks(text.substr(0, comma));
  }
  if (is_address(entry.client) || is_host_name(entry.client) || entry.client == "-") return;
  throw place.error("the client " + quote_text(entry.client) + " is neither an address nor a host name");
}

bool is_displaced(const format::ApacheEntry& entry) {
  const bool has_identity = !entry.identity.empty() && !same_text(entry.identity, "-");
  if (has_identity && is_address(entry.identity)) return true;
  if (entry.user.size() < 3 || entry.user.find(' ') == entry.user.npos ||
      (!has_identity && is_address(entry.client)))
    return false;
  for (std::string_view rest = entry.user; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    if (word == "-" || is_address(word)) return true;
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  }
  return false;
}

CalendarTime LogTimeReader::read(std::string_view text, const format::Place& place) {
  if (CalendarTime time; read_usual(text, time)) return time;
  if (const auto time = time_since_1970(text)) return *time;
  constexpr std::size_t date_alone = 10;
  const auto time = text.size() > date_alone ? iso_time(text, std::nullopt) : std::nullopt;
  if (time && *time >= CalendarTime{}) return *time;
  throw place.error("the time " + quote_text(text) + " is not one such as 31/May/2024:23:59:00 +0200" +
                    calendar_years);
}

bool LogTimeReader::read_usual(std::string_view text, CalendarTime& time) {
  constexpr std::size_t date_length = 11, clock_length = 8, zone_length = 5;
  if (text.size() < date_length + 1 + clock_length + 1 + zone_length || text[date_length] != ':')
    return false;
  const std::string_view date{text.data(), date_length};
  const std::string_view clock{&text[date_length + 1], clock_length};
  const std::string_view zone{text.data() + text.size() - zone_length, zone_length};
  std::string_view between{clock.end(), zone.begin()};

  if (!midnight_ || std::memcmp(date.data(), date_.data(), date_length) != 0 ||
      std::memcmp(zone.data(), zone_.data(), zone_length) != 0) {
    date_ = date;
    zone_ = zone;
    const auto day = day_with_month_name(date, '/');
    const auto offset = utc_offset_of(zone);
    midnight_ = day && offset ? std::optional<std::chrono::sys_seconds>{*day - *offset} : std::nullopt;
  }
  const Duration fraction = between.size() > 1 ? take_fraction(between) : Duration::zero();
  const auto of_day = time_of_day(clock);
  if (!midnight_ || !of_day || !same_text(between, " ")) return false;
  time = *midnight_ + *of_day + fraction;
  return true;
}

}  // namespace penstock::detail
