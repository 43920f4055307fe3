// Fuzzes the readers of W3C and Apache logs, their layouts, dates and times, and the example that reads NMEA.
#include <penstock/flow/map.hpp>
#include <penstock/format/apache.hpp>
#include <penstock/format/w3c.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>

#include "gps/nmea.hpp"
#include "harness.hpp"

namespace penstock::fuzz {
namespace {

using namespace std::chrono_literals;
using format::ApacheEntry;
using format::W3cEntry;

/// The seconds since 1970 that the C library reads from the start of `text`.
std::int64_t seconds_in(std::string_view text, const char* pattern) {
  std::tm parts{};
  check(strptime(std::string{text}.c_str(), pattern, &parts) != nullptr, "strptime reads the time too");
  const long offset = parts.tm_gmtoff;
  return timegm(&parts) - offset;
}

Texts fields_of(const ApacheEntry& entry) {
  Texts fields{std::to_string(entry.time.time_since_epoch() / 1s), std::to_string(entry.status),
               std::to_string(entry.size)};
  for (const std::string_view field :
       {entry.client, entry.identity, entry.user, entry.request, entry.method, entry.target, entry.protocol,
        entry.referrer, entry.agent, entry.host, entry.forwarded}) {
    check(field.empty() || (field.begin() >= entry.line.begin() && field.end() <= entry.line.end()),
          "each field is part of the line");
    fields.emplace_back(field);
  }
  return fields;
}

/// Written in the combined format, an entry must read back, with and without that format's string.
void check_read_back(const ApacheEntry& entry, std::string_view stamp) {
  static const format::LogFormat combined{R"(%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i")"};
  const auto quoted = [](std::string_view text) { return '"' + std::string{text} + '"'; };
  const Bytes line{join({std::string{entry.forwarded.empty() ? entry.client : entry.forwarded},
                         std::string{entry.identity}, std::string{entry.user}, '[' + std::string{stamp} + ']',
                         quoted(entry.request), std::to_string(1000 + entry.status).substr(1),
                         std::to_string(entry.size), quoted(entry.referrer), quoted(entry.agent)},
                        " ")};
  try {
    check(fields_of(format::ApacheParser{}(line, {}).value()) == fields_of(entry), "an entry reads back");
    check(fields_of(format::ApacheParser{combined}(line, {}).value()) == fields_of(entry),
          "its layout agrees");
  } catch (const BadRecord& bad) {
    check(false, bad.what());
  }
}

Bytes examine_apache(const ApacheEntry& entry) {
  std::string_view stamp{entry.user.end(), entry.line.end()};
  stamp.remove_prefix(stamp.find('[') + 1);
  stamp = stamp.substr(0, stamp.find(']'));
  if (stamp.size() == 26 && stamp[2] == '/' && stamp[21] != 'U') {
    check(entry.time.time_since_epoch() / 1s == seconds_in(stamp, "%d/%b/%Y:%T %z"),
          "the time is strptime's");
  }
  // No server writes a tab or a bare quote before the time.
  const std::string_view head{entry.line.begin(), entry.user.end()};
  if (entry.host.empty() && head.find_first_of("\t\r\"") == head.npos) check_read_back(entry, stamp);
  return Bytes{join(fields_of(entry), "\n")};
}

/// The first line is a layout, and the rest are its log.
void read_by_layout(Input input, const format::Options& options) {
  const std::string text = split(input.text, "\n").front();
  input.text.erase(0, text.size());
  std::optional<format::LogFormat> layout;
  try {
    layout.emplace(text, input.option(4) ? std::optional{0min} : std::nullopt);
  } catch (const std::invalid_argument&) {
    return;
  }
  run_both_ways<BadRecord>(input, format::apache(*layout, options) | flow::map([](const ApacheEntry& entry) {
                                    return Bytes{join(fields_of(entry), "\n")};
                                  }));
}

Bytes examine_w3c(const W3cEntry& entry) {
  const std::int64_t seconds = std::chrono::floor<std::chrono::seconds>(entry.time).time_since_epoch() / 1s;
  const auto date = entry.find("date");
  const auto time = entry.find("time");
  if (time) {
    const std::int64_t of_day = seconds_in("1970-01-01 " + std::string{*time},
                                           time->size() > 5 && (*time)[5] == ':' ? "%F %T" : "%F %R");
    check((seconds - of_day) % 86'400 == 0, "the time is strptime's");
    check(!date || seconds - of_day == seconds_in(*date, date->size() == 10 ? "%F" : "%d-%b-%Y"),
          "the date is strptime's");
  }
  Texts fields{std::to_string(entry.place().line), std::to_string(entry.time.time_since_epoch().count())};
  for (std::size_t column = 0; column < entry.columns().size(); ++column)
    fields.emplace_back(entry.at(column));
  return Bytes{join(fields, "\n")};
}

/// Any words must come back from a W3C log, bare or in quotes, between spaces or tabs.
void write_w3c(const Input& input) {
  std::string text = input.text;
  std::erase_if(text, [](char c) { return c == '\t' || c == '\r' || c == '\n'; });
  if (!detail::is_utf8(text)) return;
  const Texts words = split(text, "|");
  const char* const separator = input.option(4) ? "\t" : " ";
  std::string header = "#Fields: date";
  std::string line = "1970-01-01";
  for (const std::string& word : words) {
    const bool quoted = word.empty() || word.find_first_of(" \"") != word.npos || input.option(5);
    header.append(separator).append("x");
    line.append(separator).append(quoted ? '"' + join(split(word, "\""), "\"\"") + '"' : word);
  }
  check(run({header, "\n", line}, format::w3c() | flow::map(examine_w3c)) ==
            Outcome{{"2\n0\n1970-01-01\n" + join(words, "\n")}, {}},
        "written fields read back");
}

void read_nmea(const Input& input) {
  unsigned sum = 0;
  for (const char c : input.text) sum ^= static_cast<unsigned char>(c);
  std::array<char, 4> seal{};
  std::snprintf(seal.data(), seal.size(), "*%02X", sum & 0xFF);
  const auto row = nmea::Tracker{}.row_for(input.option(0) ? input.text : '$' + input.text + seal.data());
  if (!row) return;
  const Texts fields = split(*row, ",");
  check(fields.size() == 5, "a row has the header's fields");
  check(seconds_in(fields[0], "%FT%T") > 0, "the time is after 1970");
  check(std::abs(std::stod(fields[1])) <= 90 && std::abs(std::stod(fields[2])) <= 180,
        "the place is on Earth");
}

}  // namespace

void test(const Input& input) {
  const format::Options options{.skip_bad = input.option(3) ? std::optional{Tally{}} : std::nullopt,
                                .max_length = input.max_length(8)};
  if (input.parser % 8 == 4) read_by_layout(input, options);
  if (input.parser % 8 == 0)
    run_both_ways<BadRecord>(input, format::apache(options) | flow::map(examine_apache));
  if (input.parser % 4 == 1) run_both_ways<BadRecord>(input, format::w3c(options) | flow::map(examine_w3c));
  if (input.parser % 4 == 2) write_w3c(input);
  if (input.parser % 4 == 3) read_nmea(input);
}

}  // namespace penstock::fuzz
