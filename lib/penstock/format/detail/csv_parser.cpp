#include <penstock/format/detail/csv_parser.hpp>

namespace penstock::detail {

using format::Record;

void check_csv_separator(char separator) {
  require(separator != '"' && separator != '\n' && separator != '\r',
          "a CSV separator cannot be a quote or a line ending");
}

CsvParser::CsvParser(format::CsvOptions options)
    : options_(std::move(options)), place_{std::make_shared<const std::string>(options_.name), 1} {
  if (options_.separator) check_csv_separator(*options_.separator);
  if (!options_.columns.empty())
    columns_ = std::make_shared<const std::vector<std::string>>(options_.columns);
}

std::optional<Record> CsvParser::read(Bytes& chunk) {
  std::size_t used = 0;
  bool ended = false;
  while (!ended && used < chunk.size()) {
    const char c = chunk.view()[used++];
    if (c == '\r' || (c == '\n' && previous_ != '\r')) ++line_;
    previous_ = c;
    ended = take(c);
    if (text_.size() + fields_.size() > options_.max_length.value + (ended ? 1 : 0)) {
      throw place_.error("the record is longer than " + std::to_string(options_.max_length.value) +
                         " bytes (is a quote left open? if not, raise max_length)");
    }
  }
  chunk.remove_prefix(used);
  return ended ? end_row() : std::nullopt;
}

std::optional<Record> CsvParser::finish() {
  // An open quote may have swallowed any number of records, so it is not one to skip.
  if (state_ == State::quoted) throw place_.error("a quote is never closed");
  end_field();
  return end_row();
}

bool CsvParser::take(char c) {
  switch (state_) {
    case State::mark:
      return take_mark(c);
    case State::quoted:
      if (c == '"') {
        state_ = State::quote_seen;
      } else {
        text_ += c;
      }
      return false;
    case State::field_start:
    case State::quote_seen:
      if (c != '"') break;
      if (state_ == State::quote_seen) text_ += c;
      state_ = State::quoted;
      has_quotes_ = true;
      return false;
    case State::bare:
      break;
  }
  return take_unquoted(c);
}

bool CsvParser::take_unquoted(char c) {
  const bool ends_row = c == '\n' || c == '\r';  // the LF of a CRLF ends a blank row
  if (ends_row || is_separator(c)) {
    end_field();
    return ends_row;
  }
  if (state_ == State::quote_seen) {
    if (c == ' ') return false;
    fault_ = R"(text follows a closing quote (write a quote inside a field as ""))";
  }
  state_ = State::bare;
  text_ += c;
  return false;
}

bool CsvParser::take_mark(char c) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  if (text_.empty() && (c == '\xFF' || c == '\xFE')) {
    throw place_.error("the text starts with the byte-order mark of UTF-16 (save it as UTF-8)");
  }
  if (c != mark[text_.size()]) {
    state_ = text_.empty() ? State::field_start : State::bare;
    return take(c);
  }
  text_ += c;
  if (text_ == mark) text_.clear();
  return false;
}

bool CsvParser::is_separator(char c) {
  if (!options_.separator && (c == ',' || c == ';' || c == '\t')) options_.separator = c;
  return c == options_.separator;
}

void CsvParser::end_field() {
  const std::size_t offset = fields_.empty() ? 0 : fields_.back().offset + fields_.back().length;
  fields_.push_back({offset, text_.size() - offset});
  state_ = State::field_start;
}

std::optional<Record> CsvParser::end_row() {
  const format::Place place = place_;
  place_.line = line_;
  const char* const fault = std::exchange(fault_, nullptr);
  const bool bare = !std::exchange(has_quotes_, false) && fields_.size() == 1;
  std::optional<Record> record;
  if (bare && (without_blanks(text_).empty() || text_ == "\x1A")) {
    // A blank line.
  } else if (!columns_) {
    if (fault != nullptr) throw place.error(fault);
    read_header(text_, fields_);
  } else {
    try {
      if (fault != nullptr) throw place.error(fault);
      record.emplace(columns_, Bytes::copy_of(text_), fields_, place);
    } catch (const BadRecord& bad) {
      skip_or_throw(bad, options_.skip_bad);
    }
  }
  if (columns_ && !options_.separator && (record || options_.columns.empty())) options_.separator = ',';
  text_.clear();
  fields_.clear();
  return record;
}

void CsvParser::read_header(const std::string& text, const std::vector<Record::Extent>& fields) {
  if (text == "sep=" && fields.size() == 2) return;  // how a spreadsheet names its separator
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const auto [offset, length] : fields) {
    names.emplace_back(without_blanks(std::string_view{text}.substr(offset, length)));
  }
  columns_ = std::make_shared<const std::vector<std::string>>(std::move(names));
}

}  // namespace penstock::detail
