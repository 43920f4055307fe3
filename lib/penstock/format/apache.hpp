#pragma once

#include <penstock/format/parse.hpp>

#include <chrono>
#include <cstdint>
#include <string_view>

namespace penstock::format {

/// One line of an access log. The views are of `line`, so they are valid while any copy of the entry
/// is. They are as written: with the server's escapes, and `-` for an absent value.
struct ApacheEntry {
  Bytes line;
  std::chrono::sys_seconds time;  ///< in UTC
  int status = 0;
  std::uint64_t size = 0;  ///< 0 for `-`
  std::string_view client, identity, user;
  std::string_view request;
  std::string_view method, target, protocol;  ///< the words of `request`; empty if it has only one
  std::string_view referrer, agent;           ///< empty in the common format
};

/// The parser of `format::apache`, for `parse_lines`.
class ApacheParser {
 public:
  std::optional<ApacheEntry> operator()(Bytes line, const Place& place);

 private:
  std::chrono::sys_seconds read_time(std::string_view text, const Place& place);

  std::string last_stamp_;  // whose day the next line is likely to share
  std::optional<std::chrono::sys_seconds> midnight_;
};

/// Reads an access log of Apache or nginx, in the combined or the common format. A virtual host's
/// `HOST:PORT` at the start of a line, and further fields at its end, are left in `line`. A bad record
/// is a `BadRecord`, unless `skip_bad` is given.
///
///     source::single(Bytes{R"(::1 - - [01/May/2024:10:00:00 +0000] "GET /a HTTP/1.1" 200 5 "-" "curl")"}) |
///         format::apache() |
///         flow::map([](format::ApacheEntry entry) { return std::string{entry.target}; })   // /a
///
/// Emits          an `ApacheEntry` for each line
/// Backpressures  until the chunk's lines are used up
/// Completes      when upstream has, after the last line
/// Cancels        when downstream does
/// Holds          one chunk, and up to `max_length` of a line
inline auto apache(Options options = {}, Where where = Where::current()) {
  return detail::parse_lines({"format::apache", where}, ApacheParser{}, std::move(options));
}

}  // namespace penstock::format
