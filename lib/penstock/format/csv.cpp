#include <penstock/format/csv.hpp>

#include <algorithm>

namespace penstock::detail {

CsvWriter::CsvWriter(std::vector<std::string> columns, const format::CsvWriteOptions& options)
    : columns_(std::move(columns)), options_(options) {
  require(!columns_.empty(), "format::to_csv needs at least one column");
  check_csv_separator(options.separator);
  special_.add(options.separator);
  for (char control = 0; control < ' '; ++control) special_.add(control);
}

void CsvWriter::begin() {
  line_.clear();
  count_ = 0;
}

// Quotes also keep a reader from taking the start of a file for a byte-order mark or a `sep=` line.
bool CsvWriter::needs_quotes(std::string_view field) const {
  if (special_.find(field) < field.size()) return true;
  if (count_ != 0 || field.empty()) return false;
  return field.starts_with(utf8_mark) || static_cast<unsigned char>(field.front()) >= 0xFE ||
         field.starts_with("sep=");
}

void CsvWriter::add(std::string_view field) {
  if (count_ != 0) line_ += options_.separator;
  if (needs_quotes(field)) {
    line_ += '"';
    for (std::size_t at = 0; (at = field.find('"')) != field.npos; field.remove_prefix(at + 1)) {
      line_.append(field.substr(0, at + 1)) += '"';
    }
    line_.append(field) += '"';
  } else {
    line_ += field;
  }
  ++count_;
}

Bytes CsvWriter::end() {
  if (count_ != columns_.size()) {
    throw BadRecord{"format::to_csv has " + so_many(columns_.size(), "column") + ", but was given a row of " +
                    std::to_string(count_)};
  }
  // A reader would pass over an empty row that had no quotes.
  if (std::ranges::all_of(line_, [this](char c) { return c == ' ' || c == options_.separator; })) {
    line_.insert(std::min(line_.find(options_.separator), line_.size()), 1, '"').insert(0, 1, '"');
  }
  return copy_bytes(line_.append(options_.crlf ? "\r\n" : "\n"));
}

}  // namespace penstock::detail
