#pragma once

// The fields of an access log, whatever its layout. Each `read_` function throws `BadRecord` for a bad one.

#include <penstock/format/apache_entry.hpp>
#include <penstock/format/detail/calendar.hpp>
#include <penstock/format/parse.hpp>

#include <string>
#include <string_view>

namespace penstock::detail {

/// The length of the digits and three dots that `text` starts with, or zero.
inline std::size_t ipv4_length(std::string_view text) {
  std::size_t length = 0;
  int dots = 0;
  for (; length < text.size() && text[length] >= '.' && text[length] <= '9' && text[length] != '/';
       ++length) {
    dots += text[length] == '.' ? 1 : 0;
  }
  return dots == 3 ? length : 0;
}

/// Whether it is written as an address of IPv4 or IPv6 is, with or without a port.
bool is_address(std::string_view word);
/// Whether it is a name such as `example.com`, with or without a port.
bool is_host_name(std::string_view word);
/// Whether it ends as `example.com:443` and `[::1]:443` do.
bool has_port(std::string_view word);

/// The length of the list, such as `a, b`, that `text` starts with.
std::size_t list_length(std::string_view text);

/// `text` is a client, or a forwarded list that begins with it.
void read_client(std::string_view text, format::ApacheEntry& entry, const format::Place& place);

PENSTOCK_INLINE inline void read_request(std::string_view text, format::ApacheEntry& entry) {
  const char* const start = text.data();
  entry.request = {start, text.size()};
  std::size_t first = 0;
  while (first < text.size() && text[first] != ' ') ++first;
  if (first == text.size()) return;
  std::size_t last = text.size() - 1;
  while (text[last] != ' ') --last;
  entry.method = {start, first};
  entry.target = {start + first + 1, (last == first ? text.size() : last) - first - 1};
  if (last != first) entry.protocol = {start + last + 1, text.size() - last - 1};
}

PENSTOCK_INLINE inline int read_status(std::string_view text, const format::Place& place) {
  const int status = text.size() == 3 ? digits_at(text, 0, 3) : -1;
  if (status < 0) throw place.error("the status " + quote_text(text) + " is not three digits");
  return status;
}

PENSTOCK_INLINE inline std::uint64_t read_size(std::string_view text, const format::Place& place) {
  const int small = !text.empty() && text.size() <= 9 ? digits_at(text, 0, text.size()) : -1;
  if (small >= 0) return static_cast<std::uint64_t>(small);
  const auto size = same_text(text, "-") ? std::uint64_t{0} : finite_number<std::uint64_t>(text);
  if (!size) throw place.error("the size " + quote_text(text) + " is not a number");
  return *size;
}

/// Whether words before the client have pushed it, or the identity, into the fields that follow.
bool is_displaced(const format::ApacheEntry& entry);

/// Apache writes `""` for an empty name.
inline std::string_view user_name(std::string_view text) {
  return same_text(text, "\"\"") ? text.substr(1, 0) : text;
}

/// Reads `31/May/2024:23:59:00 +0200`, ISO 8601, or seconds, milliseconds or microseconds since 1970.
class LogTimeReader {
 public:
  CalendarTime read(std::string_view text, const format::Place& place);
  /// Reads only the first of those, and returns whether it could.
  bool read_usual(std::string_view text, CalendarTime& time);

 private:
  // The last date and zone, which the next line is likely to share, and when that day began.
  std::string date_;
  std::string zone_;
  std::optional<std::chrono::sys_seconds> midnight_;
};

}  // namespace penstock::detail
