#pragma once

#include <penstock/format/record.hpp>

#include <chrono>

namespace penstock::format {

/// One line of a W3C extended log. An absent value is `-`, as written. A string loses its quotes.
struct W3cEntry : Record {
  std::chrono::sys_time<Duration> time;  ///< from `date` and `time`; the `#Date` line gives what they lack
};

/// The parser of `format::w3c`, for `parse_lines`.
class W3cParser {
 public:
  /// Gives nothing for a directive.
  std::optional<W3cEntry> operator()(Bytes line, const Place& place);
  void persist(Archive& archive);

 private:
  void use_columns(std::vector<std::string> names, const Place& place);
  void read_directive(std::string_view line, const Place& place);
  std::chrono::sys_time<Duration> time_of(const Record& record);

  Record::Columns columns_;
  std::vector<Record::Extent> fields_;  // kept for its room
  std::optional<std::size_t> date_column_;
  std::optional<std::size_t> time_column_;
  std::optional<std::chrono::sys_time<Duration>> last_time_;
};

/// Reads a W3C extended log, as IIS and CloudFront write it. Each `#Fields` line names the columns of
/// the records after it. With no `date` field, a time more than two hours before the last is on the next
/// day. A bad record is a `BadRecord`, unless `skip_bad` is given.
///
///     source::single(Bytes{"#Fields: date time sc-status\n2024-05-01 10:00:00 404\n"}) | format::w3c() |
///         flow::map([](format::W3cEntry entry) { return entry.number<int>("sc-status"); })   // 404
///
/// Emits          a `W3cEntry` for each record
/// Backpressures  until the chunk's lines are used up
/// Completes      when upstream has, after the last line
/// Cancels        when downstream does
/// Holds          one chunk, and up to `max_length` of a line, with 16 bytes for each field
inline auto w3c(Options options = {}, Where where = Where::current()) {
  return detail::parse_lines({"format::w3c", where}, W3cParser{}, std::move(options));
}

}  // namespace penstock::format
