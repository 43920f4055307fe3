#pragma once

#include <penstock/format/detail/csv_row.hpp>

#include <functional>
#include <optional>
#include <string>

namespace penstock::detail {

/// Of the usual separators that `row` has, the first that cuts it into `width_at(separator)` fields, or
/// else simply the first.
char choose_separator(const CsvRow& row, const std::function<std::size_t(char)>& width_at);

/// The first row of a file. The next row shows whether it is the header, and which is its separator.
class FirstRow {
 public:
  /// What a save holds of it.
  struct Saved {
    std::string text;
    std::vector<format::Record::Extent> fields;
    bool has_quotes;
    std::uint64_t line;
    std::uint64_t title_line;
    bool empty_row_follows;
  };

  /// `title_line` is that of a title which was passed over, or zero.
  FirstRow(const CsvRow& row, format::Place place, std::uint64_t title_line);
  FirstRow(const Saved& saved, std::shared_ptr<const std::string> name);

  [[nodiscard]] Saved saved() const {
    return {text_, fields_, has_quotes_, place_.line, title_line_, empty_row_follows_};
  }
  [[nodiscard]] CsvRow row() const { return {text_, fields_, has_quotes_}; }
  [[nodiscard]] const format::Place& place() const { return place_; }
  void note_empty_row() { empty_row_follows_ = true; }

  /// What to cut the next row at. Nothing, if that row must help to choose.
  [[nodiscard]] std::optional<char> separator() const {
    return empty_row_follows_ && alone() ? std::nullopt : only_separator_;
  }
  /// A title is one field, with empty fields beside it or an empty row below, above a row of names.
  [[nodiscard]] bool is_title_above(const CsvRow& next) const;
  /// Ends a message about a record that does not fit, if this row may have been read wrongly as the header.
  [[nodiscard]] std::string doubt(const CsvRow& header, const CsvRow& next, char separator) const;

 private:
  [[nodiscard]] bool alone() const { return fields_.size() == 1; }

  std::string text_;
  std::vector<format::Record::Extent> fields_;
  bool has_quotes_;
  format::Place place_;
  std::uint64_t title_line_;
  std::optional<char> only_separator_;
  bool empty_row_follows_ = false;
};

/// Knows a header when it comes again, after a rotation or in joined files.
class HeaderRepeats {
 public:
  /// It matches no row.
  HeaderRepeats() = default;
  HeaderRepeats(const std::vector<std::string>& names, bool has_quotes);

  void persist(Archive& archive);

  /// Whether `row`, without its quotes, has the same names in any order and any case.
  [[nodiscard]] bool matches(const CsvRow& row) const {
    return row.fields.size() == sorted_.size() && may_match(row) && has_same_names(row);
  }

 private:
  [[nodiscard]] bool may_match(const CsvRow& row) const;
  [[nodiscard]] bool has_same_names(const CsvRow& row) const;

  std::vector<std::string> names_;
  std::vector<std::string> sorted_;  // in lower case
  ByteSet initials_{""};             // of the names, in lower case, with zero for an empty one
  bool has_quotes_ = false;
};

}  // namespace penstock::detail
