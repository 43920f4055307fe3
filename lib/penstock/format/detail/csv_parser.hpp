#pragma once

#include <penstock/format/record.hpp>

#include <optional>
#include <string>
#include <vector>

namespace penstock {

namespace format {

struct CsvOptions {
  std::string name{};                              ///< of the input, for messages
  std::optional<Tally> skip_bad{};                 ///< if given, a bad record is counted there and skipped
  Count max_length = framing::default_max_length;  ///< of a record; a longer one fails even so
  std::optional<char> separator{};     ///< by default the first comma, semicolon or tab of the first row
  std::vector<std::string> columns{};  ///< for an input that has no header
};

}  // namespace format

namespace detail {

void check_csv_separator(char separator);

/// Reads CSV from chunks that may end anywhere. What it throws ends the input.
class CsvParser {
 public:
  explicit CsvParser(format::CsvOptions options);

  /// Takes from `chunk` up to the end of one row. Gives nothing unless that was a good record.
  std::optional<format::Record> read(Bytes& chunk);
  /// The last record, if it has no newline.
  std::optional<format::Record> finish();

 private:
  enum class State : unsigned char { mark, field_start, bare, quoted, quote_seen };

  /// Each returns whether the row has ended.
  bool take(char c);
  bool take_unquoted(char c);
  bool take_mark(char c);

  bool is_separator(char c);
  void end_field();
  std::optional<format::Record> end_row();
  void read_header(const std::string& text, const std::vector<format::Record::Extent>& fields);

  format::CsvOptions options_;
  format::Record::Columns columns_;
  format::Place place_;  // of the row
  std::uint64_t line_ = 1;
  State state_ = State::mark;
  char previous_ = 0;
  std::string text_;  // the row's fields, unquoted
  std::vector<format::Record::Extent> fields_;
  bool has_quotes_ = false;
  const char* fault_ = nullptr;
};

}  // namespace detail
}  // namespace penstock
