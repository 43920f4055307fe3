#include <penstock/format/detail/csv_header.hpp>

#include <algorithm>

namespace penstock::detail {
namespace {

std::size_t count_filled(const CsvRow& row) {
  std::size_t filled = 0;
  for (std::size_t index = 0; index < row.fields.size(); ++index)
    filled += row.trimmed(index).empty() ? 0 : 1;
  return filled;
}

/// Whether it has several fields of text, and no number.
bool could_be_header(const CsvRow& row) {
  for (std::size_t index = 0; index < row.fields.size(); ++index) {
    std::string_view field = row.trimmed(index);
    if (take_prefix(field, "\"") && field.ends_with('"')) field.remove_suffix(1);
    if (is_number(field)) return false;
  }
  return count_filled(row) >= 2;
}

std::vector<std::string> sorted_in_lower_case(std::vector<std::string> names) {
  for (std::string& name : names) name = lower_case(name);
  std::ranges::sort(names);
  return names;
}

char initial_of(std::string_view name) { return name.empty() ? '\0' : lower_case(name.front()); }

/// Whether it has another separator, and tabs only beside that, as in `a,<TAB>b`.
bool tabs_are_padding(const CsvRow& row) {
  for (std::size_t index = 1; index < row.fields.size(); ++index) {
    const bool at_tab = row.text[row.fields[index].offset - 1] == '\t';
    if (at_tab && !row.trimmed(index - 1).empty() && !row.trimmed(index).empty()) return false;
  }
  return row.count('\t') + 1 < row.fields.size();
}

}  // namespace

char choose_separator(const CsvRow& row, const std::function<std::size_t(char)>& width_at) {
  std::optional<char> first;
  for (const char separator : usual_separators) {
    if (row.count(separator) == 0 || (separator == '\t' && tabs_are_padding(row))) continue;
    if (row.count(separator) + 1 == width_at(separator)) return separator;
    if (!first) first = separator;
  }
  return first.value_or(',');
}

FirstRow::FirstRow(const CsvRow& row, format::Place place, std::uint64_t title_line)
    : text_(row.text),
      fields_(row.fields),
      has_quotes_(row.has_quotes),
      place_(std::move(place)),
      title_line_(title_line) {
  const char first = alone() ? ',' : text_[fields_[1].offset - 1];
  if (row.count(first) + 1 == fields_.size()) only_separator_ = first;
}

FirstRow::FirstRow(const Saved& saved, std::shared_ptr<const std::string> name)
    : FirstRow({saved.text, saved.fields, saved.has_quotes}, {std::move(name), saved.line},
               saved.title_line) {
  empty_row_follows_ = saved.empty_row_follows;
}

bool FirstRow::is_title_above(const CsvRow& next) const {
  return (!alone() || empty_row_follows_) && row().blank(1) && could_be_header(next);
}

std::string FirstRow::doubt(const CsvRow& header, const CsvRow& next, char separator) const {
  if (title_line_ != 0) {
    return " (line " + std::to_string(title_line_) +
           " was taken for a title; if it is the header, set columns and skip_lines)";
  }
  std::string advice;
  if (count_filled(header) < std::max<std::size_t>(header.fields.size(), 2) || could_be_header(next)) {
    advice = "if line " + std::to_string(place_.line) + " is a title, set skip_lines";
  }
  if (alone()) {
    advice += could_be_header(next) ? "; if it has another separator, set separator"
                                    : "; if it has another separator or decimal commas, set separator";
  } else if (!only_separator_) {
    const std::string name = separator == '\t' ? "a tab" : quote_text({&separator, 1});
    advice += (advice.empty() ? "" : "; ") + ("if its separator is not " + name + ", set separator");
  }
  return advice.empty() ? "" : " (" + advice + ")";
}

HeaderRepeats::HeaderRepeats(const std::vector<std::string>& names, bool has_quotes)
    : names_(names), has_quotes_(has_quotes) {
  // Under a header such as `0,1`, the same numbers are data.
  if (std::ranges::all_of(names, [](const std::string& name) { return name.empty() || is_number(name); }))
    return;
  sorted_ = sorted_in_lower_case(names);
  for (const std::string& name : names) initials_.add(initial_of(name));
}

void HeaderRepeats::persist(Archive& archive) {
  archive(names_, has_quotes_);
  if (archive.restoring()) *this = HeaderRepeats{names_, has_quotes_};
}

bool HeaderRepeats::may_match(const CsvRow& row) const {
  for (std::size_t index = 0; index < row.fields.size(); ++index) {
    if (!initials_.has(initial_of(row.trimmed(index)))) return false;
  }
  return true;
}

bool HeaderRepeats::has_same_names(const CsvRow& row) const {
  // One name could well be data, so it must be written exactly as the header was.
  if (names_.size() == 1) return row.trimmed(0) == names_.front() && row.has_quotes == has_quotes_;
  return sorted_in_lower_case(row.names()) == sorted_;
}

}  // namespace penstock::detail
