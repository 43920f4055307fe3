#include <penstock/format/detail/csv_parser.hpp>

#include <algorithm>

namespace penstock::detail {

using format::Record;

namespace {

bool can_separate_csv(char c) { return c != '"' && c != '\n' && c != '\r'; }

std::string_view trimmed(std::string_view row, Record::Extent field) {
  return without_blanks(row.substr(field.offset, field.length));
}

std::uint64_t line_endings_in(std::string_view row) {
  std::uint64_t count = 0;
  for (const char ending : {'\r', '\n'}) {
    for (std::size_t at = row.find(ending); at != row.npos; at = row.find(ending, at + 1)) {
      if (ending == '\r' || !row.substr(0, at).ends_with('\r')) ++count;
    }
  }
  return count;
}

}  // namespace

void check_csv_separator(char separator) {
  require(can_separate_csv(separator), "a CSV separator cannot be a quote or a line ending");
}

CsvParser::CsvParser(format::CsvOptions options)
    : options_(std::move(options)), place_{std::make_shared<const std::string>(options_.name), 1} {
  require(options_.max_length.value > 0, "format::csv needs a max_length above zero");
  if (options_.separator) check_csv_separator(*options_.separator);
  use_separator(options_.separator);
  if (!options_.columns.empty()) columns_ = std::make_shared<const Columns>(std::move(options_.columns));
}

std::optional<Record> CsvParser::read(Bytes& chunk) {
  if (state_ == State::mark) take_mark(chunk);
  if (!chunk.empty() && std::exchange(after_cr_, false) && chunk.view().front() == '\n')
    chunk.remove_prefix(1);

  // One byte more than there is room for shows whether the row ends there.
  const std::size_t room = options_.max_length.value - std::min(held_.size(), options_.max_length.value);
  const std::string_view fresh = chunk.view().substr(0, std::min(room, chunk.size()) + 1);
  const std::size_t length = scan(fresh);
  if (length > room) {
    throw place_.error("the record is longer than " + std::to_string(options_.max_length.value) +
                       " bytes (is a quote left open? if not, raise max_length)");
  }
  if (length == fresh.size()) {
    held_.append(fresh);
    chunk = {};
    return std::nullopt;
  }
  after_cr_ = fresh[length] == '\r';
  chunk.remove_prefix(length + 1);
  const std::string_view part = fresh.substr(0, length);
  return end_row(held_.empty() ? part : held_.append(part));
}

std::optional<Record> CsvParser::finish() {
  // An open quote may have swallowed any number of records, so it is not one to skip.
  if (state_ == State::quoted) throw place_.error("a quote is never closed");
  if (state_ == State::mark) state_ = State::bare;
  Bytes newline{"\n"};
  return read(newline);
}

void CsvParser::take_mark(Bytes& chunk) {
  for (; !chunk.empty(); chunk.remove_prefix(1)) {
    const char c = chunk.view().front();
    if (held_.empty() && (c == '\xFF' || c == '\xFE')) {
      throw place_.error("the text starts with the byte-order mark of UTF-16 (save it as UTF-8)");
    }
    if (c != utf8_mark[held_.size()]) {
      state_ = held_.empty() ? State::field_start : State::bare;
      return;
    }
    if ((held_ += c) == utf8_mark) held_.clear();
  }
}

std::size_t CsvParser::scan(std::string_view fresh) {
  const std::size_t before = held_.size();
  for (std::size_t at = 0; at < fresh.size(); ++at) {
    if (state_ == State::field_start && fresh[at] > '"') state_ = State::bare;
    if (state_ == State::bare) {
      at = field_ends_.find(fresh, at);
    } else if (state_ == State::quoted) {
      at = std::min(fresh.find('"', at), fresh.size());
    }
    if (at == fresh.size()) break;
    const char c = fresh[at];
    if (!field_ends_.has(c)) {
      take_within_field(c, before + at);
      continue;
    }
    if (state_ == State::bare || state_ == State::field_start) field_.length = before + at - field_.offset;
    fields_.push_back(field_);
    field_.offset = before + at + 1;
    state_ = State::field_start;
    if (c == '\n' || c == '\r') return at;
    if (!separator_) use_separator(c);
  }
  return fresh.size();
}

void CsvParser::take_within_field(char c, std::size_t offset) {
  if (state_ == State::quoted) {
    field_.length = offset - field_.offset;
    state_ = State::quote_seen;
  } else if (state_ == State::field_start && c == '"') {
    field_.offset = offset + 1;
    state_ = State::quoted;
    has_quotes_ = true;
  } else if (state_ == State::field_start) {
    if (c != ' ') state_ = State::bare;
  } else if (state_ == State::quote_seen && c == '"') {
    if (escaped_.empty() || escaped_.back() != fields_.size()) escaped_.push_back(fields_.size());
    state_ = State::quoted;
  } else {
    stray_text_ = stray_text_ || c != ' ';
    state_ = State::closed;
  }
}

void CsvParser::use_separator(std::optional<char> separator) {
  separator_ = separator;
  field_ends_ = ByteSet{separator ? "\r\n" : "\r\n,;\t"};
  if (separator) field_ends_.add(*separator);
}

std::optional<Record> CsvParser::end_row(std::string_view row) {
  const std::uint64_t lines = 1 + (has_quotes_ ? line_endings_in(row) : 0);
  if (!escaped_.empty()) row = unescape(row);
  std::optional<Record> record;
  if (passes_over(row)) {
    if (!started_) use_separator(options_.separator);  // such a row does not choose it
  } else {
    try {
      if (stray_text_)
        throw place_.error(R"(text follows a closing quote (write a quote inside a field as ""))");
      if (columns_) {
        record.emplace(columns_, row, fields_, place_);
      } else {
        read_header(row);
      }
      if (!separator_) use_separator(',');
      started_ = true;
    } catch (const BadRecord& bad) {
      skip_or_throw(bad, columns_ ? options_.skip_bad : std::nullopt);
    }
  }
  place_.line += lines;
  held_.clear();
  fields_.clear();
  escaped_.clear();
  field_ = {};
  has_quotes_ = stray_text_ = false;
  return record;
}

std::string_view CsvParser::unescape(std::string_view row) {
  if (held_.empty()) held_ = row;
  for (const std::size_t index : escaped_) {
    auto& [offset, length] = fields_[index];
    char* const text = held_.data() + offset;
    std::size_t kept = 0;
    for (std::size_t at = 0; at < length; at += text[at] == '"' ? 2 : 1) text[kept++] = text[at];
    length = kept;
  }
  return held_;
}

bool CsvParser::passes_over(std::string_view row) {
  if (place_.line <= options_.skip_lines.value) return true;
  if (has_quotes_) return false;
  // A spreadsheet may name its separator, and DOS tools end a file with Ctrl-Z.
  if (!started_ && row.size() == 5 && row.starts_with("sep=") && can_separate_csv(row.back())) {
    if (!options_.separator) options_.separator = row.back();
    return true;
  }
  if (row == "\x1A") return true;
  if (options_.keep_empty_rows && columns_ && fields_.size() > 1) return false;
  return std::ranges::all_of(fields_, [&](Record::Extent field) { return trimmed(row, field).empty(); });
}

void CsvParser::read_header(std::string_view row) {
  std::vector<std::string> names;
  names.reserve(fields_.size());
  for (const Record::Extent field : fields_) names.emplace_back(trimmed(row, field));
  std::string doubt;
  if (std::ranges::count_if(names, [](const std::string& name) { return !name.empty(); }) < 2) {
    doubt = " (if line " + std::to_string(place_.line) + " is a title, set skip_lines" +
            (names.size() == 1 ? "; if it has another separator, set separator)" : ")");
  }
  columns_ = std::make_shared<const Columns>(std::move(names), std::move(doubt));
}

}  // namespace penstock::detail
