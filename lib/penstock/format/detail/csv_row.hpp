#pragma once

#include <penstock/format/record.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace penstock::detail {

/// The separators that need no option. Where two fit a file the earlier wins, as it is rarer in text.
inline constexpr std::array usual_separators{'\t', ';', ','};

/// One row of CSV, cut into fields. They keep their quotes until `unquote`.
struct CsvRow {
  [[nodiscard]] std::string_view field(std::size_t index) const {
    return {text.data() + fields[index].offset, fields[index].length};
  }
  [[nodiscard]] std::string_view trimmed(std::size_t index) const { return without_blanks(field(index)); }
  [[nodiscard]] std::vector<std::string> names() const;
  /// Whether the fields from `first` on have nothing but blanks.
  [[nodiscard]] bool blank(std::size_t first = 0) const {
    while (first < fields.size() && trimmed(first).empty()) ++first;
    return first == fields.size();
  }
  /// How many lines it takes in the file.
  [[nodiscard]] std::uint64_t lines() const;

  /// How many fields `separator` ends, in a row that was cut at all of the usual ones.
  [[nodiscard]] std::size_t count(char separator) const;
  /// Undoes the cuts at any other.
  void cut_only_at(char separator, const format::Place& place);

  /// Takes the quotes off, and moves the text to `room` if that changes it. With `may_be_text`, quotes that
  /// do not enclose their field stay in it. Throws `BadRecord` for quotes that cannot be trusted.
  void unquote(bool may_be_text, std::string& room, const format::Place& place);

  std::string_view text;
  std::vector<format::Record::Extent> fields;
  bool has_quotes = false;  // at the start of some field
};

}  // namespace penstock::detail
