// Fuzzes the reader and the writer of CSV, the fields, numbers and times of a record, JSON lines, and
// decoding.
#include <penstock/flow/map.hpp>
#include <penstock/format/csv.hpp>
#include <penstock/format/decode.hpp>
#include <penstock/format/json_lines.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <ctime>

#include "harness.hpp"

namespace penstock::fuzz {
namespace {

using format::Json;
using format::Record;

/// What `ask` gives, or nothing if it throws `BadRecord`.
template <class Ask>
auto attempt(Ask ask) -> std::optional<decltype(ask())> {
  try {
    return ask();
  } catch (const BadRecord&) {
    return std::nullopt;
  }
}

std::optional<Tally> skipping(const Input& input) {
  return input.option(3) ? std::optional{Tally{}} : std::nullopt;
}

char separator(const Input& input) { return std::array{',', ';', '\t', ' '}.at(input.options >> 6); }

/// What strtod makes of a number, with no sign and no mark between thousands.
double size_of(std::string_view text, char decimal_mark) {
  std::string plain;
  for (const char c : text) {
    const bool of_exponent = c == 'e' || c == 'E' || (c == '-' && !plain.empty());
    if (c == decimal_mark) plain += '.';
    if ((c >= '0' && c <= '9') || of_exponent) plain += c;
  }
  return std::strtod(plain.c_str(), nullptr);
}

void check_field(const Record& row, std::size_t column) {
  const std::string& name = row.columns()[column];
  const auto field = attempt([&] { return row[name]; });
  check(field.has_value() == (std::ranges::count(row.columns(), name) == 1),
        "only a repeated name is refused");
  if (!field) return;
  check(*field == row.at(column), "a name finds its column");

  const auto number = attempt([&] { return row.number<double>(name); });
  if (!number) return;
  check(std::isfinite(*number) &&
            (std::abs(*number) == size_of(*field, '.') || std::abs(*number) == size_of(*field, ',')),
        "a number is strtod's, with one decimal mark or the other");
  if (const auto whole = attempt([&] { return row.number<std::int16_t>(name); })) {
    check(*whole == *number, "a whole number is the same as a real one");
  }
}

constexpr std::string_view between_fields = "\x1F";

Bytes fields_of(const Record& row) {
  Texts fields;
  for (std::size_t column = 0; column < row.columns().size(); ++column) fields.emplace_back(row.at(column));
  return Bytes{join(fields, between_fields)};
}

void read_csv(const Input& input) {
  format::CsvOptions options{.skip_bad = skipping(input), .max_length = input.max_length(2)};
  if (input.option(4)) options.separator = separator(input);
  if (input.option(5)) options.columns = {"a", "A"};
  options.skip_lines = input.parser >> 2 & 1;
  options.keep_empty_rows = (input.parser >> 3 & 1) != 0;
  if ((input.parser >> 5 & 1) != 0) options.quotes = (input.parser >> 6 & 1) != 0;
  if (input.parser >> 7 != 0) options.decimal_mark = input.option(0) ? ',' : '.';
  run_both_ways<BadRecord>(input, format::csv(options) | flow::map([](const Record& row) {
                                    const std::uint64_t line = row.place().line;
                                    if (line < 4) check_field(row, line % row.columns().size());
                                    return Bytes{std::to_string(line).append(fields_of(row))};
                                  }));
}

/// Any text, cut into fields at each `|`, must come back from CSV.
void write_csv(const Input& input) {
  Texts columns{"a", "b", "c"};
  columns.resize(1 + input.options % 4 % 3);
  std::string text = input.text;
  std::erase(text, between_fields.front());
  if (!detail::is_utf8(text)) return;
  Texts rows;
  Texts row;
  for (const std::string& field : split(text, "|")) {
    row.push_back(field);
    if (row.size() == columns.size()) rows.push_back(join(std::exchange(row, {}), between_fields));
  }

  const format::CsvWriteOptions writing{separator(input), input.option(2), input.option(3)};
  const Outcome file = run(rows, flow::map([](const Bytes& fields) {
                                   return split(fields, between_fields);
                                 }) | format::to_csv(columns, writing));
  format::CsvOptions reading;
  if (input.option(4) || writing.separator == ' ') reading.separator = writing.separator;
  if (!writing.header) reading.columns = columns;
  if (writing.separator == '\t') reading.quotes = true;
  reading.header_repeats = columns.size() == 1;
  Input written = input;
  written.text = "\n" + join(file.elements);  // a first line with zero bytes could pass for UTF-16
  check(run(written.chunks(), format::csv(reading) | flow::map(fields_of)) == Outcome{rows, {}},
        "written CSV reads back");
}

/// Whether two values are equal, going by the accessors that the text of the first calls for.
bool same(const Json& a, const Json& b, int depth) {
  if (depth == 0) return true;
  switch (a.dump().front()) {
    case '{':
      return a.names() == b.names() && std::ranges::all_of(a.names(), [&](std::string_view name) {
               return same(a[name], b[name], depth - 1);
             });
    case '[':
      return std::ranges::equal(a.elements(), b.elements(),
                                [&](const Json& x, const Json& y) { return same(x, y, depth - 1); });
    case '"':
      return a.text() == b.text();
    case 'n':
      return a.is_null() && b.is_null();
    case 't':
    case 'f':
      return a.boolean() == b.boolean();
    default:
      return attempt([&] { return a.number(); }) == attempt([&] { return b.number(); });
  }
}

void json_lines(const Input& input) {
  std::vector<std::pair<Json, std::string>> kept;
  const auto examine = [&](const Json& value) {
    Bytes text{value.dump()};
    const auto again = attempt([&] { return format::JsonParser{}(text, value.place()).value(); });
    check(again && attempt([&] { return same(value, *again, 3); }) == true, "a dump reads back");
    if (input.option(4) && value.place().line % 2 == 1) kept.emplace_back(value, text);
    if (input.option(5)) (void)value["a"].integer();
    return text;
  };
  run_both_ways<BadRecord>(
      input, format::json_lines({.skip_bad = skipping(input), .max_length = input.max_length(2)}) |
                 flow::map(examine));
  for (const auto& [value, text] : kept) check(value.dump() == text, "later lines leave a value alone");
}

/// A time that is read must be strptime's, and must come back from CSV.
void iso_time(const Input& input) {
  const auto time = detail::iso_time(input.text, std::chrono::minutes{0});
  if (!time) return;
  std::tm parts{};
  const char* const rest = strptime(input.text.c_str(), "%4Y-%2m-%2dT%2H:%2M:%2S%z", &parts);
  if (rest != nullptr && *rest == '\0') {
    const std::chrono::seconds offset{parts.tm_gmtoff};
    check(*time == std::chrono::system_clock::from_time_t(timegm(&parts)) - offset, "a time is strptime's");
  }
  const Bytes line = detail::CsvWriter{{"t"}, {}}.line_of(*time);
  const bool in_range = line.view() >= "1700" && line.view() < "2201";
  check(!in_range || detail::iso_time(line.view().substr(0, line.size() - 1), {}) == time,
        "a written time reads back");
}

void decode(const Input& input) {
  constexpr std::array encodings{"UTF-16",    "WINDOWS-1252", "WINDOWS-1258",
                                 "SHIFT_JIS", "ISO-2022-JP",  "GB18030"};
  const auto flow = format::decode(encodings.at(input.options % encodings.size()));
  const Outcome whole = run({input.text}, flow);
  const Outcome cut = run(input.chunks(), flow);
  check(!whole.error || holds<EncodingError>(whole.error), "a failure is of the documented type");
  check(join(whole.elements) == join(cut.elements) && !whole.error == !cut.error,
        "the cuts make no difference");
  check(std::ranges::all_of(cut.elements, detail::is_utf8), "each chunk is UTF-8");
}

}  // namespace

void test(const Input& input) {
  if (input.parser % 4 == 0) read_csv(input);
  if (input.parser % 4 == 1) write_csv(input);
  if (input.parser % 4 == 2) json_lines(input);
  if (input.parser % 8 == 3) iso_time(input);
  if (input.parser % 8 == 7) decode(input);
}

}  // namespace penstock::fuzz
