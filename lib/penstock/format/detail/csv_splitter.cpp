#include <penstock/format/detail/csv_splitter.hpp>

#include <penstock/format/detail/utf8.hpp>

#include <algorithm>

namespace penstock::detail {

bool can_separate_csv(char c) { return c != '"' && c != '\n' && c != '\r'; }

void check_csv_separator(char separator) {
  require(can_separate_csv(separator), "a CSV separator cannot be a quote or a line ending");
}

void CsvSplitter::configure(std::optional<char> separator, bool quotes) {
  separator_ = separator;
  quotes_ = quotes;
  field_ends_ = ByteSet{"\r\n"};
  for (const char usual : usual_separators) field_ends_.add(separator.value_or(usual));
}

CsvRow* CsvSplitter::read(Bytes& chunk, const format::Place& place) {
  if (state_ == State::row_ended) begin_row();
  if (!chunk.empty() && std::exchange(after_cr_, false) && chunk.view().front() == '\n')
    chunk.remove_prefix(1);
  if (state_ == State::row_start) take_padding(chunk, place);

  // One byte more than there is room for shows whether the row ends there.
  const std::size_t room = max_length_ - std::min(held_.size(), max_length_);
  const std::string_view fresh = chunk.view().substr(0, std::min(room, chunk.size()) + 1);
  const std::size_t length = scan(fresh);
  if (length > room) {
    throw place.error("the record is longer than " + std::to_string(max_length_) +
                      " bytes (is a quote left open? if not, raise max_length)");
  }
  if (length == fresh.size()) {
    held_.append(fresh);
    chunk = {};
    return nullptr;
  }
  after_cr_ = fresh[length] == '\r';
  chunk.remove_prefix(length + 1);
  const std::string_view part = fresh.substr(0, length);
  row_.text = held_.empty() ? part : held_.append(part);
  state_ = State::row_ended;
  return &row_;
}

void CsvSplitter::persist(Archive& archive, Bytes& chunk) {
  persist_unread(archive, within_row() ? std::string_view{held_} : "", chunk);
  archive(after_cr_);
}

void CsvSplitter::begin_row() {
  state_ = State::row_start;
  row_.fields.clear();
  row_.has_quotes = false;
  held_.clear();
  field_offset_ = 0;
}

void CsvSplitter::take_padding(Bytes& chunk, const format::Place& place) {
  for (; !chunk.empty(); chunk.remove_prefix(1)) {
    const char c = chunk.view().front();
    if (c == utf8_mark[held_.size()]) {
      if ((held_ += c) == utf8_mark) held_.clear();
    } else if (!held_.empty()) {
      state_ = State::bare;
      return;
    } else if (place.line == 1 && (c == '\xFF' || c == '\xFE')) {
      throw place.error(std::string{"the text "} + has_utf16_mark);
    } else if (c != '\0' || separator_ == '\0') {
      state_ = State::field_start;
      return;
    }
  }
}

std::size_t CsvSplitter::scan(std::string_view fresh) {
  const std::size_t before = held_.size();
  for (std::size_t at = 0; at < fresh.size(); ++at) {
    if (state_ == State::field_start && fresh[at] > '"') state_ = State::bare;
    if (state_ == State::bare) {
      at = field_ends_.find(fresh, at);
    } else if (state_ == State::quoted) {
      row_.has_quotes = true;
      at = std::min(fresh.find('"', at), fresh.size());
    }
    if (at == fresh.size()) break;
    const char c = fresh[at];
    if (!field_ends_.has(c)) {
      state_ = state_after(c);
      continue;
    }
    row_.fields.push_back({field_offset_, before + at - field_offset_});
    field_offset_ = before + at + 1;
    state_ = State::field_start;
    if (c == '\n' || c == '\r') return at;
  }
  return fresh.size();
}

CsvSplitter::State CsvSplitter::state_after(char c) const {
  if (state_ == State::quoted) return State::quote_seen;
  if (c == '"' && quotes_) return State::quoted;
  return c == ' ' && state_ == State::field_start ? State::field_start : State::bare;
}

}  // namespace penstock::detail
