#include <penstock/format/w3c.hpp>

#include <penstock/format/detail/calendar.hpp>

#include <algorithm>

namespace penstock::format {
namespace {

using namespace std::chrono_literals;
using detail::digits_at;
using detail::quote_text;
using Extents = std::vector<Record::Extent>;

/// In a line with tabs, only they divide the fields. A quoted field loses its outer quotes. Returns which
/// fields have doubled quotes within those.
std::vector<std::size_t> split(std::string_view line, bool quotes, Extents& fields) {
  const char separator = line.find('\t') == line.npos ? ' ' : '\t';
  std::vector<std::size_t> with_doubled;
  fields.clear();
  for (std::size_t at = 0; at < line.size();) {
    if (quotes && line[at] == '"') {
      const auto [close, doubled] = detail::closing_quote(line, at);
      if (close != line.npos && (close + 1 == line.size() || line[close + 1] == separator)) {
        if (doubled) with_doubled.push_back(fields.size());
        fields.push_back({at + 1, close - at - 1});
        at = close + 2;
        continue;
      }
    }
    const std::size_t end = std::min(line.find(separator, at), line.size());
    if (end > at || separator == '\t') fields.push_back({at, end - at});
    at = end + 1;
  }
  return with_doubled;
}

std::chrono::sys_days read_date(std::string_view text, const Place& place) {
  const auto day = detail::calendar_day(digits_at(text, 0, 4), digits_at(text, 5, 2), digits_at(text, 8, 2));
  if (day && text.size() == 10 && text[4] == '-' && text[7] == '-') return *day;
  if (const auto named = detail::day_with_month_name(text, '-')) return *named;
  throw place.error("the date " + quote_text(text) + " is not one such as 2024-05-31" +
                    detail::calendar_years);
}

Duration read_time(std::string_view text, const Place& place) {
  const std::size_t point = std::min(text.find('.'), text.size());
  const auto whole = detail::time_of_day(text.substr(0, point));
  std::string_view rest = text.substr(point);
  const Duration fraction = detail::take_fraction(rest);
  if (whole && (rest.empty() || rest == ".")) return *whole + fraction;
  throw place.error("the time " + quote_text(text) + " is not one such as 23:59:00");
}

}  // namespace

std::optional<W3cEntry> W3cParser::operator()(Bytes line, const Place& place) {
  std::string_view text = detail::without_blanks(line);
  if (text.starts_with('#')) {
    read_directive(text, place);
    return std::nullopt;
  }
  if (!columns_) throw place.error("a record comes before any #Fields line (is this a W3C log?)");
  // IIS quotes nothing, so a quote that a client sent can look like the start of a string.
  auto with_doubled = split(text, true, fields_);
  if (fields_.size() < columns_->size()) with_doubled = split(text, false, fields_);
  if (!with_doubled.empty()) {
    std::string copy{text};
    for (const std::size_t index : with_doubled) {
      auto& [offset, length] = fields_[index];
      length = detail::undouble_quotes(copy.data() + offset, length);
    }
    line = Bytes{std::move(copy)};
    text = line;
  }
  Record record{columns_, text, fields_, place, std::move(line)};
  const auto time = time_of(record);
  return W3cEntry{std::move(record), time};
}

void W3cParser::persist(Archive& archive) {
  auto names = columns_ ? std::optional{columns_->names()} : std::nullopt;
  archive(names, last_time_);
  if (archive.restoring() && names) use_columns(*std::move(names), {});
}

void W3cParser::use_columns(std::vector<std::string> names, const Place& place) {
  columns_.reset();  // if this line is skipped as bad, the old columns must not be used
  auto columns = std::make_shared<const detail::Columns>(std::move(names));
  date_column_ = columns->find("date", place);
  time_column_ = columns->find("time", place);
  columns_ = std::move(columns);
}

void W3cParser::read_directive(std::string_view line, const Place& place) {
  const std::string_view name = line.substr(0, line.find(':') + 1);
  std::string value{line.substr(name.size())};
  std::ranges::replace(value, '\t', ' ');
  split(value, false, fields_);
  std::vector<std::string> words;
  for (const auto [offset, length] : fields_) words.push_back(value.substr(offset, length));

  if (name == "#Fields:") {
    use_columns(std::move(words), place);
  } else if (name == "#Date:") {
    last_time_.reset();
    try {
      if (words.size() == 2) last_time_ = read_date(words[0], place) + read_time(words[1], place);
    } catch (const BadRecord&) {  // it is reported by the first record that needs it
    }
  }
}

std::chrono::sys_time<Duration> W3cParser::time_of(const Record& record) {
  const Place& place = record.place();
  const Duration time = time_column_ ? read_time(record.at(*time_column_), place) : Duration::zero();
  if (date_column_) return last_time_.emplace(read_date(record.at(*date_column_), place) + time);
  if (!last_time_) throw place.error("there is no date field, nor a line such as #Date: 2024-05-31 23:59:00");
  if (!time_column_) return *last_time_;
  // Time goes on past midnight, but records may be a little out of order, and clocks are put back.
  constexpr auto most_disorder = 2h;
  const auto day = std::chrono::ceil<std::chrono::days>(*last_time_ - most_disorder - time);
  if (day >= detail::calendar_end) throw place.error("the log has run past the year 2200");
  return last_time_.emplace(day + time);
}

}  // namespace penstock::format
