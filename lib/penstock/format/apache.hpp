#pragma once

#include <penstock/format/apache_entry.hpp>
#include <penstock/format/log_format.hpp>
#include <penstock/format/parse.hpp>

#include <optional>

namespace penstock::format {

/// The parser of `format::apache`, for `parse_lines`.
class ApacheParser {
 public:
  static constexpr bool stateless = true;  // what it keeps only saves time

  ApacheParser() = default;
  explicit ApacheParser(LogFormat layout) : layout_(std::move(layout)) {}

  std::optional<ApacheEntry> operator()(Bytes line, const Place& place);

 private:
  std::optional<LogFormat> layout_;
  detail::LogTimeReader times_;
};

/// Reads an access log of Apache or nginx, in the combined or the common format. A line may start with a
/// virtual host, and its client may be a forwarded list. Fields after the user agent are left in `line`.
/// Any other extra word is a `BadRecord`, unless `skip_bad` is given. For another layout, give a
/// `format::LogFormat` before the options.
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

/// The same, for lines that the server wrote by `layout`.
inline auto apache(LogFormat layout, Options options = {}, Where where = Where::current()) {
  return detail::parse_lines({"format::apache", where}, ApacheParser{std::move(layout)}, std::move(options));
}

}  // namespace penstock::format
