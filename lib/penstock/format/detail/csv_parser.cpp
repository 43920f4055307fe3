#include <penstock/format/detail/csv_parser.hpp>

namespace penstock::detail {
namespace {

constexpr const char* quotes_advice = " (if quotes are text in this file, set quotes = false; if not, true)";

/// The separator that a spreadsheet names in a line such as `sep=;`.
std::optional<char> separator_named_by(std::string_view line) {
  const bool names_one = line.size() == 5 && line.starts_with("sep=") && can_separate_csv(line.back());
  return names_one ? std::optional{line.back()} : std::nullopt;
}

struct SavedColumns {
  std::vector<std::string> names;
  std::string doubt;
  Notation::Seen first_seen;
};

}  // namespace

CsvParser::CsvParser(format::CsvOptions options)
    : options_(std::move(options)),
      skipped_(options_.skip_bad),
      splitter_(options_.max_length.value),
      place_{std::make_shared<const std::string>(options_.name), 1} {
  require(options_.max_length.value > 0, "format::csv needs a max_length above zero");
  if (options_.separator) check_csv_separator(*options_.separator);
  check_decimal_mark(options_.decimal_mark);
  configure_splitter();
}

std::optional<format::Record> CsvParser::read(Bytes& chunk) {
  CsvRow* const row = splitter_.read(chunk, place_);
  if (row == nullptr) return std::nullopt;
  const std::uint64_t lines = row->lines();
  const bool starting = columns_ == nullptr;
  const bool is_record = !passes_over(*row) && (!starting || find_columns(*row));
  auto record = is_record ? record_of(*row, lines) : std::nullopt;
  // With no header, only a row that fits settles the separator.
  if (starting && !options_.columns.empty() && row->fields.size() != options_.columns.size())
    columns_.reset();
  place_.line += lines;
  if (starting) configure_splitter();
  return record;
}

std::optional<format::Record> CsvParser::finish() {
  // An open quote may have swallowed any number of records, so it is not one to skip.
  if (splitter_.within_quotes()) {
    const bool may_be_tabs = splitter_.separator().value_or('\t') == '\t' && !options_.quotes;
    throw place_.error(std::string{"a quote is never closed"} + (may_be_tabs ? quotes_advice : ""));
  }
  Bytes newline{"\n"};
  return read(newline);
}

void CsvParser::persist(Archive& archive, Bytes& chunk) {
  auto first_row = first_row_ ? std::optional{first_row_->saved()} : std::nullopt;
  std::optional<SavedColumns> columns;
  if (columns_) columns = {columns_->names(), columns_->doubt(), columns_->notation().first_seen()};
  archive(place_.line, options_.separator, separator_, title_, first_row, columns);
  splitter_.persist(archive, chunk);
  repeats_.persist(archive);
  skipped_.persist(archive);
  if (!archive.restoring()) return;

  if (first_row) first_row_.emplace(*first_row, place_.name);
  if (columns) {
    use_columns(std::move(columns->names), std::move(columns->doubt));
    columns_->notation().recall(columns->first_seen);
  }
  configure_splitter();
}

bool CsvParser::passes_over(const CsvRow& row) {
  if (place_.line <= options_.skip_lines.value) return true;
  if (const auto named = separator_named_by(row.text)) {
    if (columns_ || first_row_) return named == splitter_.separator();
    if (!options_.separator) options_.separator = named;
    return true;
  }
  // DOS tools end a file with Ctrl-Z.
  if (same_text(row.text, "\x1A") || (!title_.empty() && row.text == title_)) return true;
  if (!row.blank()) return false;
  if (first_row_) first_row_->note_empty_row();
  const bool below_header = columns_ || first_row_ || !options_.columns.empty();
  return !(options_.keep_empty_rows && below_header && row.fields.size() > 1);
}

bool CsvParser::find_columns(CsvRow& row) {
  if (!options_.columns.empty()) {
    const auto width = [&](char /*separator*/) { return options_.columns.size(); };
    separator_ = options_.separator.value_or(choose_separator(row, width));
    row.cut_only_at(separator_, place_);
    repeats_ = HeaderRepeats{options_.columns, false};
    use_columns(options_.columns, "");
    return true;
  }
  if (first_row_ && !first_row_->is_title_above(row)) {
    read_header(row);
    return true;
  }
  check_text(row.text, place_);
  if (first_row_) title_ = first_row_->row().text;
  first_row_ = FirstRow{row, place_, first_row_ ? first_row_->place().line : 0};
  return false;
}

void CsvParser::read_header(CsvRow& next) {
  CsvRow header = first_row_->row();
  const auto width = [&](char separator) { return next.count(separator) + 1; };
  separator_ = options_.separator.value_or(choose_separator(header, width));
  header.cut_only_at(separator_, first_row_->place());
  next.cut_only_at(separator_, place_);
  std::string doubt = first_row_->doubt(header, next, separator_);
  try {
    unquote(header, first_row_->place());
  } catch (const BadRecord& bad) {
    throw BadRecord{bad.what() + doubt};
  }
  repeats_ = HeaderRepeats{header.names(), header.has_quotes};
  use_columns(header.names(), std::move(doubt));
  first_row_.reset();
}

void CsvParser::use_columns(std::vector<std::string> names, std::string doubt) {
  const DecimalMark mark{options_.decimal_mark, usual_decimal_mark(separator_)};
  columns_ = std::make_shared<const Columns>(std::move(names), std::move(doubt), mark);
}

void CsvParser::configure_splitter() {
  std::optional<char> separator = options_.separator;
  if (!separator && first_row_) separator = first_row_->separator();
  if (columns_) separator = separator_;
  splitter_.configure(separator, options_.quotes.value_or(true) && place_.line > options_.skip_lines.value);
}

std::optional<format::Record> CsvParser::record_of(CsvRow& row, std::uint64_t lines) try {
  check_text(row.text, place_);
  unquote(row, place_);
  if (options_.header_repeats.value_or(row.fields.size() > 1) && repeats_.matches(row)) {
    if (row.fields.size() > 1) use_columns(row.names(), "");  // which may be in another order
    return std::nullopt;
  }
  return std::optional<format::Record>{std::in_place, columns_, row.text, row.fields, place_};
} catch (const BadRecord& bad) {
  if (row.has_quotes && quotes_may_be_text() && is_utf8(row.text)) {
    const std::string message = bad.what() + std::string{quotes_advice};
    // A stray quote may have joined any number of records, so they are not one to skip.
    if (lines != 1) throw BadRecord{message};
    skipped_.add_or_throw(BadRecord{message});
  } else {
    skipped_.add_or_throw(bad);
  }
  return std::nullopt;
}

void CsvParser::unquote(CsvRow& row, const format::Place& place) {
  if (row.has_quotes) row.unquote(quotes_may_be_text(), room_, place);
}

// A spreadsheet quotes fields among tabs, but most other programs do not.
bool CsvParser::quotes_may_be_text() const { return separator_ == '\t' && !options_.quotes; }

}  // namespace penstock::detail
