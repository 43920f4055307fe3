#include <penstock/format/w3c.hpp>

#include <penstock/format/detail/calendar.hpp>

#include <algorithm>

namespace penstock::format {
namespace {

using namespace std::chrono_literals;
using detail::digits_at;
using detail::quote_text;
using Extents = std::vector<Record::Extent>;

/// Where the quoted string that opens at `at` closes; std::string_view::npos if it is not one.
std::size_t closing_quote(std::string_view line, std::size_t at, char separator) {
  for (at = line.find('"', at + 1); at != std::string_view::npos; at = line.find('"', at + 2)) {
    if (at + 1 == line.size() || line[at + 1] == separator) return at;
    if (line[at + 1] != '"') break;
  }
  return std::string_view::npos;
}

/// In a line with tabs, only they divide the fields. A quoted field loses its outer quotes.
void split(std::string_view line, bool quotes, Extents& fields) {
  const char separator = line.find('\t') == line.npos ? ' ' : '\t';
  fields.clear();
  for (std::size_t at = 0; at < line.size();) {
    const std::size_t quote = quotes && line[at] == '"' ? closing_quote(line, at, separator) : line.npos;
    if (quote != line.npos) {
      fields.push_back({at + 1, quote - at - 1});
      at = quote + 2;
      continue;
    }
    const std::size_t end = std::min(line.find(separator, at), line.size());
    if (end > at || separator == '\t') fields.push_back({at, end - at});
    at = end + 1;
  }
}

std::chrono::sys_days read_date(std::string_view text, const Place& place) {
  const auto day = detail::calendar_day(digits_at(text, 0, 4), digits_at(text, 5, 2), digits_at(text, 8, 2));
  if (day && text.size() == 10 && text[4] == '-' && text[7] == '-') return *day;
  throw place.error("the date " + quote_text(text) + " is not one such as 2024-05-31" +
                    detail::calendar_years);
}

Duration read_time(std::string_view text, const Place& place) {
  const std::size_t point = std::min(text.find('.'), text.size());
  const auto whole = detail::time_of_day(text.substr(0, point));
  const std::string_view decimals = text.substr(std::min(point + 1, text.size()));
  int nanoseconds = decimals.size() <= 9 ? digits_at(decimals, 0, decimals.size()) : -1;
  if (!whole || nanoseconds < 0) {
    throw place.error("the time " + quote_text(text) + " is not one such as 23:59:00");
  }
  for (std::size_t places = decimals.size(); places < 9 && nanoseconds != 0; ++places) nanoseconds *= 10;
  return *whole + Duration{nanoseconds};
}

}  // namespace

std::optional<W3cEntry> W3cParser::operator()(Bytes line, const Place& place) {
  const std::string_view text = detail::without_blanks(line);
  if (text.starts_with('#')) {
    read_directive(text, place);
    return std::nullopt;
  }
  if (!columns_) throw place.error("a record comes before any #Fields line (is this a W3C log?)");
  // IIS quotes nothing, so a quote that a client sent can look like the start of a string.
  split(text, true, fields_);
  if (fields_.size() < columns_->size()) split(text, false, fields_);
  Record record{columns_, text, fields_, place, std::move(line)};
  const auto time = time_of(record);
  return W3cEntry{std::move(record), time};
}

void W3cParser::read_directive(std::string_view line, const Place& place) {
  const std::string_view name = line.substr(0, line.find(':') + 1);
  std::string value{line.substr(name.size())};
  std::ranges::replace(value, '\t', ' ');
  split(value, false, fields_);
  std::vector<std::string> words;
  for (const auto [offset, length] : fields_) words.push_back(value.substr(offset, length));

  if (name == "#Fields:") {
    columns_.reset();  // if this line is skipped as bad, the old columns must not be used
    auto columns = std::make_shared<const detail::Columns>(std::move(words));
    date_column_ = columns->find("date", place);
    time_column_ = columns->find("time", place);
    columns_ = std::move(columns);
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
