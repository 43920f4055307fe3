#include <penstock/format/detail/csv_row.hpp>

#include <penstock/format/detail/formula.hpp>

#include <algorithm>

namespace penstock::detail {
namespace {

bool has_line_ending(std::string_view text) {
  return text.find('\n') != text.npos || text.find('\r') != text.npos;
}

}  // namespace

std::vector<std::string> CsvRow::names() const {
  std::vector<std::string> all;
  all.reserve(fields.size());
  for (std::size_t index = 0; index < fields.size(); ++index) all.emplace_back(trimmed(index));
  return all;
}

std::uint64_t CsvRow::lines() const {
  std::uint64_t count = 1;
  if (!has_quotes) return count;
  for (const char ending : {'\r', '\n'}) {
    for (std::size_t at = text.find(ending); at != text.npos; at = text.find(ending, at + 1)) {
      if (ending == '\r' || !text.substr(0, at).ends_with('\r')) ++count;
    }
  }
  return count;
}

std::size_t CsvRow::count(char separator) const {
  return static_cast<std::size_t>(std::count_if(
      fields.begin() + 1, fields.end(), [&](auto next) { return text[next.offset - 1] == separator; }));
}

void CsvRow::cut_only_at(char separator, const format::Place& place) {
  std::size_t last = 0;
  for (std::size_t index = 1; index < fields.size(); ++index) {
    if (text[fields[index].offset - 1] == separator) {
      fields[++last] = fields[index];
    } else if (has_line_ending(field(index))) {
      throw place.error("where the row ends depends on which is the separator (set separator)");
    } else {
      fields[last].length += 1 + fields[index].length;
    }
  }
  fields.resize(last + 1);
}

void CsvRow::unquote(bool may_be_text, std::string& room, const format::Place& place) {
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const std::string_view raw = field(index);
    const std::size_t open = raw.find_first_not_of(' ');
    if (open == raw.npos || raw[open] != '"') continue;

    const auto [close, doubled] = closing_quote(raw, open);
    const bool encloses = close != raw.npos && raw.find_first_not_of(' ', close + 1) == raw.npos;
    if (may_be_text) {
      const bool has_tab = raw.find('\t') != raw.npos;
      if (has_tab && has_line_ending(raw)) throw place.error("quotes enclose both tabs and line endings");
      if (!encloses && !has_tab && !has_line_ending(raw)) continue;
    }
    if (!encloses) throw place.error(R"(text follows a closing quote (write a quote inside a field as ""))");

    auto& [offset, length] = fields[index];
    offset += open + 1;
    length = close - open - 1;
    if (doubled) {
      if (text.data() != room.data()) text = room = text;
      length = undouble_quotes(room.data() + offset, length);
    }
    if (field(index).starts_with('\'') && looks_like_formula(field(index))) {
      ++offset;
      --length;
    }
  }
}

}  // namespace penstock::detail
