// Fuzzes the readers of W3C and Apache logs, their dates and times, and the example that reads NMEA.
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
  for (const std::string_view field : {entry.client, entry.identity, entry.user, entry.request, entry.method,
                                       entry.target, entry.protocol, entry.referrer, entry.agent}) {
    check(field.empty() || (field.begin() >= entry.line.begin() && field.end() <= entry.line.end()),
          "each field is part of the line");
    fields.emplace_back(field);
  }
  return fields;
}

Bytes examine_apache(const ApacheEntry& entry) {
  const std::string_view after_user{entry.user.end(), entry.line.end()};
  const std::string_view stamp = after_user.substr(after_user.find('[') + 1, 26);
  check(entry.time.time_since_epoch() / 1s == seconds_in(stamp, "%d/%b/%Y:%T %z"), "the time is strptime's");

  const auto quoted = [](std::string_view text) { return '"' + std::string{text} + '"'; };
  const Bytes line{join(
      {std::string{entry.client}, std::string{entry.identity}, std::string{entry.user},
       '[' + std::string{stamp} + ']', quoted(entry.request), std::to_string(1000 + entry.status).substr(1),
       std::to_string(entry.size), quoted(entry.referrer), quoted(entry.agent)},
      " ")};
  const Texts fields = fields_of(entry);
  const bool trimmed = entry.client.starts_with('\t') || entry.client.starts_with('\r');
  try {
    check(trimmed || fields_of(format::ApacheParser{}(line, {}).value()) == fields, "an entry reads back");
  } catch (const BadRecord& bad) {
    check(trimmed, bad.what());
  }
  return Bytes{join(fields, "\n")};
}

Bytes examine_w3c(const W3cEntry& entry) {
  const std::int64_t seconds = std::chrono::floor<std::chrono::seconds>(entry.time).time_since_epoch() / 1s;
  const auto date = entry.find("date");
  const auto time = entry.find("time");
  if (time) {
    const std::int64_t of_day = seconds_in("1970-01-01 " + std::string{*time},
                                           time->size() > 5 && (*time)[5] == ':' ? "%F %T" : "%F %R");
    check((seconds - of_day) % 86'400 == 0, "the time is strptime's");
    check(!date || seconds - of_day == seconds_in(*date, "%F"), "the date is strptime's");
  }
  Texts fields{std::to_string(entry.place().line), std::to_string(entry.time.time_since_epoch().count())};
  for (std::size_t column = 0; column < entry.columns().size(); ++column)
    fields.emplace_back(entry.at(column));
  return Bytes{join(fields, "\n")};
}

/// Any words must come back from a W3C log, bare or in quotes, between spaces or tabs.
void write_w3c(const Input& input) {
  std::string text = input.text;
  std::erase_if(text, [](char c) { return c == '"' || c == '\t' || c == '\r' || c == '\n'; });
  const Texts words = split(text, "|");
  const char* const separator = input.option(4) ? "\t" : " ";
  std::string header = "#Fields: date";
  std::string line = "1970-01-01";
  for (const std::string& word : words) {
    const char* const quote = word.empty() || word.find(' ') != word.npos || input.option(5) ? "\"" : "";
    header.append(separator).append("x");
    line.append(separator).append(quote).append(word).append(quote);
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
  if (input.parser % 4 == 0)
    run_both_ways<BadRecord>(input, format::apache(options) | flow::map(examine_apache));
  if (input.parser % 4 == 1) run_both_ways<BadRecord>(input, format::w3c(options) | flow::map(examine_w3c));
  if (input.parser % 4 == 2) write_w3c(input);
  if (input.parser % 4 == 3) read_nmea(input);
}

}  // namespace penstock::fuzz
