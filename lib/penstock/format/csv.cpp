#include <penstock/format/csv.hpp>

#include <algorithm>

namespace penstock::detail {

CsvWriter::CsvWriter(std::vector<std::string> columns, const format::CsvWriteOptions& options)
    : columns_(std::move(columns)), options_(options) {
  require(!columns_.empty(), "format::to_csv needs at least one column");
  check_csv_separator(options.separator);
}

void CsvWriter::begin() {
  line_.clear();
  count_ = 0;
}

void CsvWriter::add(std::string_view field) {
  if (count_++ != 0) line_ += options_.separator;
  // Quotes also keep a reader from taking another character for the separator, or the row for a blank line.
  const auto special = [this](char c) {
    return c == options_.separator || c == '"' || c == ',' || c == ';' || static_cast<unsigned char>(c) < ' ';
  };
  if (std::ranges::none_of(field, special) && (columns_.size() > 1 || !without_blanks(field).empty())) {
    line_ += field;
    return;
  }
  line_ += '"';
  for (const char c : field) line_.append(c == '"' ? 2 : 1, c);
  line_ += '"';
}

Bytes CsvWriter::end() {
  if (count_ != columns_.size()) {
    throw BadRecord{"format::to_csv has " + std::to_string(columns_.size()) + " " +
                    (columns_.size() == 1 ? "column" : "columns") + ", but was given a row of " +
                    std::to_string(count_)};
  }
  return Bytes::copy_of(line_.append(options_.crlf ? "\r\n" : "\n"));
}

}  // namespace penstock::detail
