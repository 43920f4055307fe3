#include <penstock/format/detail/csv_writer.hpp>

#include <penstock/format/detail/csv_splitter.hpp>
#include <penstock/format/detail/formula.hpp>
#include <penstock/format/detail/utf8.hpp>

#include <algorithm>

namespace penstock::detail {

CsvWriter::CsvWriter(std::vector<std::string> columns, const format::CsvWriteOptions& options)
    : columns_(std::move(columns)),
      options_(options),
      decimal_mark_(options.decimal_mark.value_or(usual_decimal_mark(options.separator))) {
  require(!columns_.empty(), "format::to_csv needs at least one column");
  check_csv_separator(options.separator);
  check_decimal_mark(options.decimal_mark);
  special_.add(options.separator);
  for (char control = 0; control < ' '; ++control) special_.add(control);
}

Bytes CsvWriter::header() {
  begin();
  in_header_ = true;
  for (const std::string& name : columns_) add_text(name);
  return Bytes::heading(std::string{end()});
}

void CsvWriter::begin() {
  line_.clear();
  count_ = 0;
  in_header_ = false;
}

void CsvWriter::add_text(std::string_view text) {
  if (options_.guard_formulas && looks_like_formula(text)) {
    append(field_.assign("'").append(text), true);
  } else {
    append(text, needs_quotes(text));
  }
}

void CsvWriter::add_number(std::span<char> digits) {
  if (decimal_mark_ != '.') std::ranges::replace(digits, '.', decimal_mark_);
  const std::string_view number{digits.data(), digits.size()};
  append(number, std::ranges::find(number, options_.separator) != number.end());
}

void CsvWriter::add_date(std::chrono::sys_days date) {
  field_.clear();
  append_iso_date(field_, date);
  append(field_, field_.find(options_.separator) != field_.npos);
}

void CsvWriter::add_time(std::chrono::sys_seconds time, Duration fraction) {
  field_.clear();
  append_iso_time(field_, time, fraction);
  append(field_, field_.find(options_.separator) != field_.npos);
}

// Quotes also keep a reader from taking a row for a byte-order mark, a `sep=` line or a header of one name.
bool CsvWriter::needs_quotes(std::string_view field) const {
  if (special_.find(field) < field.size()) return true;
  if (count_ != 0 || field.empty()) return false;
  if (columns_.size() == 1 && !in_header_ && without_blanks(field) == columns_.front()) return true;
  return field.starts_with(utf8_mark) || field.starts_with("sep=");
}

void CsvWriter::append(std::string_view field, bool quoted) {
  if (count_++ != 0) line_ += options_.separator;
  if (!quoted) {
    line_ += field;
    return;
  }
  line_ += '"';
  for (std::size_t at = 0; (at = field.find('"')) != field.npos; field.remove_prefix(at + 1)) {
    line_.append(field.substr(0, at + 1)) += '"';
  }
  line_.append(field) += '"';
}

std::string_view CsvWriter::end() {
  if (count_ != columns_.size()) {
    throw BadRecord{"format::to_csv has " + so_many(columns_.size(), "column") + ", but was given a row of " +
                    std::to_string(count_)};
  }
  // A reader would pass over an empty row that had no quotes.
  if (std::ranges::all_of(line_, [this](char c) { return c == ' ' || c == options_.separator; })) {
    line_.insert(std::min(line_.find(options_.separator), line_.size()), 1, '"').insert(0, 1, '"');
  }
  if (options_.crlf) line_ += '\r';
  return line_ += '\n';
}

}  // namespace penstock::detail
