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
  Count skip_lines = 0;                ///< at the start, such as a title above the header
  bool keep_empty_rows = false;        ///< whether a row of separators alone is a record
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
  enum class State : unsigned char {
    mark,         // at the start of the text, where a byte-order mark may be
    field_start,  // or after spaces there
    bare,
    quoted,
    quote_seen,  // which closes the field, unless another follows
    closed
  };

  void take_mark(Bytes& chunk);
  /// Notes where the fields are, and returns how much of `fresh` comes before the row's line ending.
  std::size_t scan(std::string_view fresh);
  /// For a byte that does not end its field. Within quotes it is given only quotes.
  void take_within_field(char c, std::size_t offset);
  void use_separator(std::optional<char> separator);

  std::optional<format::Record> end_row(std::string_view row);
  /// Makes each doubled quote a single one.
  std::string_view unescape(std::string_view row);
  /// Whether the row is neither the header nor a record.
  bool passes_over(std::string_view row);
  void read_header(std::string_view row);

  format::CsvOptions options_;
  format::Record::Columns columns_;
  std::optional<char> separator_;
  ByteSet field_ends_{""};
  bool started_ = false;   // there has been a header or a record
  bool after_cr_ = false;  // so an LF is the rest of that line ending

  // Of the row that is being read:
  format::Place place_;
  State state_ = State::mark;
  std::string held_;  // its start, from earlier chunks
  std::vector<format::Record::Extent> fields_;
  format::Record::Extent field_{};    // the one that has not ended
  std::vector<std::size_t> escaped_;  // which fields have doubled quotes
  bool has_quotes_ = false;
  bool stray_text_ = false;  // after a closing quote
};

}  // namespace detail
}  // namespace penstock
