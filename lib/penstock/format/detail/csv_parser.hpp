#pragma once

#include <penstock/format/detail/csv_header.hpp>
#include <penstock/format/detail/csv_splitter.hpp>

#include <optional>
#include <string>
#include <vector>

namespace penstock {

namespace format {

struct CsvOptions {
  std::string name{};                              ///< of the input, for messages
  std::optional<Tally> skip_bad{};                 ///< if given, a bad record is counted there and skipped
  Count max_length = framing::default_max_length;  ///< of a record; a longer one fails even so
  std::optional<char> separator{};     ///< by default a tab, a semicolon or a comma, as the first rows show
  std::vector<std::string> columns{};  ///< for an input that has no header
  Count skip_lines = 0;                ///< at the start, such as notes above the header
  bool keep_empty_rows = false;        ///< whether a row of separators alone is a record
  std::optional<char> decimal_mark{};  ///< a point or a comma; by default each number must show which
  std::optional<bool>
      quotes{};  ///< whether quotes enclose fields; by default they do, but may be text among tabs
  /// Whether a row of the columns' names is a header, and no record. By default it is, unless there is only
  /// one column.
  std::optional<bool> header_repeats{};
};

}  // namespace format

namespace detail {

/// Reads CSV from chunks that may end anywhere. What it throws ends the input.
class CsvParser {
 public:
  explicit CsvParser(format::CsvOptions options);

  /// Takes from `chunk` up to the end of one row. Gives nothing unless that was a good record.
  std::optional<format::Record> read(Bytes& chunk);
  /// The last record, if it has no newline.
  std::optional<format::Record> finish();

  [[nodiscard]] bool needs_header() const { return options_.columns.empty(); }
  [[nodiscard]] bool within_row() const { return splitter_.within_row(); }
  void forget_row() { splitter_.forget_row(); }
  /// `chunk` is what has yet to be read.
  void persist(Archive& archive, Bytes& chunk);

 private:
  /// Whether the row is neither a header nor a record.
  bool passes_over(const CsvRow& row);
  /// Takes a row while the columns are not known. Returns whether it is the first record.
  bool find_columns(CsvRow& row);
  void read_header(CsvRow& next);
  void use_columns(std::vector<std::string> names, std::string doubt);
  void configure_splitter();

  std::optional<format::Record> record_of(CsvRow& row, std::uint64_t lines);
  void unquote(CsvRow& row, const format::Place& place);
  [[nodiscard]] bool quotes_may_be_text() const;

  format::CsvOptions options_;
  Skipped skipped_;
  CsvSplitter splitter_;
  format::Place place_;  // of the row that is being read
  std::string room_;     // for a row with doubled quotes

  std::optional<FirstRow> first_row_;  // until the next row has come
  std::string title_;
  char separator_ = ',';  // once the columns are known
  format::Record::Columns columns_;
  HeaderRepeats repeats_;
};

}  // namespace detail
}  // namespace penstock
