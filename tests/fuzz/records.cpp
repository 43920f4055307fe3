// Fuzzes the reader and the writer of CSV, the fields and numbers of a record, and JSON lines.
#include <penstock/flow/map.hpp>
#include <penstock/format/csv.hpp>
#include <penstock/format/json_lines.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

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

void check_field(const Record& row, std::size_t column) {
  const std::string& name = row.columns()[column];
  const auto field = attempt([&] { return row[name]; });
  check(field.has_value() == (std::ranges::count(row.columns(), name) == 1),
        "only a repeated name is refused");
  if (!field) return;
  check(*field == row.at(column), "a name finds its column");

  const std::string text{row.trimmed(name)};
  const auto number = attempt([&] { return row.number<double>(name); });
  if (!number) return;
  check(std::isfinite(*number) && *number == std::strtod(text.c_str(), nullptr), "a number is strtod's");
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
  Input written = input;
  written.text = join(file.elements);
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
      return a.number() == b.number();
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

}  // namespace

void test(const Input& input) {
  if (input.parser % 4 == 0) read_csv(input);
  if (input.parser % 4 == 1) write_csv(input);
  if (input.parser % 4 == 2) json_lines(input);
}

}  // namespace penstock::fuzz
