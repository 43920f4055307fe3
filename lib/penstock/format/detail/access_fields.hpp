#pragma once

// The fields of an access log, whatever its layout. Each `read_` function throws `BadRecord` for a bad one.

#include <penstock/format/apache_entry.hpp>
#include <penstock/format/detail/calendar.hpp>
#include <penstock/format/parse.hpp>

#include <string>
#include <string_view>

namespace penstock::detail {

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
void read_request(std::string_view text, format::ApacheEntry& entry);
int read_status(std::string_view text, const format::Place& place);
std::uint64_t read_size(std::string_view text, const format::Place& place);

/// Whether words before the client have pushed it, or the identity, into the fields that follow.
bool is_displaced(const format::ApacheEntry& entry);

/// Apache writes `""` for an empty name.
inline std::string_view user_name(std::string_view text) { return text == "\"\"" ? text.substr(1, 0) : text; }

/// Reads `31/May/2024:23:59:00 +0200`, ISO 8601, or seconds, milliseconds or microseconds since 1970.
class LogTimeReader {
 public:
  CalendarTime read(std::string_view text, const format::Place& place);

 private:
  std::optional<CalendarTime> usual_time(std::string_view text);

  // The last date and zone, which the next line is likely to share, and when that day began.
  std::string date_;
  std::string zone_;
  std::optional<std::chrono::sys_seconds> midnight_;
};

}  // namespace penstock::detail
