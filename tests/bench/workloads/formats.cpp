// Reading and writing the text formats, in chunks of 64 KB in memory. The loops by hand check nothing.
#include <penstock/flow/map.hpp>
#include <penstock/format/apache.hpp>
#include <penstock/format/csv.hpp>
#include <penstock/format/decode.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/fold.hpp>
#include <penstock/source/from.hpp>
#include <penstock/source/iota.hpp>

#include <iconv.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <ctime>

#include "workload.hpp"

namespace bench {
namespace {

using namespace penstock;

constexpr std::size_t chunk_bytes = 65'536;
constexpr i64 first_second = 1'714'557'600;

i64 cents_of(i64 row) { return row * 7919 % 1'000'000; }

std::string time_of(i64 row, const char* pattern) {
  const std::time_t time = first_second + row;
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, gmtime_r(&time, &parts))};
}

/// The sum of each row's time and cents.
i64 sum_of_rows(i64 rows) {
  i64 sum = 0;
  for (i64 row = 0; row < rows; ++row) sum += first_second + row + cents_of(row);
  return sum;
}

std::string price_list(i64 rows, char separator, char decimal_mark, const char* city = "Bonn") {
  std::string text = std::string{"time"} + separator + "city" + separator + "price\n";
  for (i64 row = 0; row < rows; ++row) {
    text += time_of(row, "%FT%TZ") + separator + city + separator + std::to_string(cents_of(row) / 100);
    text += decimal_mark + std::to_string(100 + cents_of(row) % 100).substr(1) + '\n';
  }
  return text;
}

std::string access_log(i64 rows) {
  std::string text;
  for (i64 row = 0; row < rows; ++row) {
    text += "198.51.100." + std::to_string(row % 250) + " - - [" + time_of(row, "%d/%b/%Y:%T +0000") +
            "] \"GET /articles/" + std::to_string(row % 1000) + ".html HTTP/1.1\" 200 " +
            std::to_string(cents_of(row)) + " \"https://example.org/\" \"Mozilla/5.0 (X11; Linux x86_64)\"\n";
  }
  return text;
}

/// Times the sum of `value_of` each element that `reader` makes of `text`.
void time_reading(i64 rows, const std::string& text, auto reader, auto value_of) {
  std::vector<Bytes> chunks;
  for (std::size_t at = 0; at < text.size(); at += chunk_bytes)
    chunks.emplace_back(text.substr(at, chunk_bytes));
  Runtime rt;
  const auto total = source::from(chunks) | reader | flow::map(value_of) | sink::fold(i64{0}, std::plus{});
  peer::time(rows, "ns/row", [&] { return total.run(rt).get(); });
}

i64 seconds_of(std::chrono::sys_time<Duration> time) {
  return time.time_since_epoch() / std::chrono::seconds{1};
}
i64 size_of(const Bytes& bytes) { return std::ssize(bytes); }

std::string_view take_until(std::string_view& text, char end) {
  const std::string_view field = text.substr(0, text.find(end));
  text.remove_prefix(field.size() + 1);
  return field;
}

int whole_number(std::string_view text) {
  int value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

/// `clock` is such as `23:59:00`.
i64 seconds_by_hand(int year, int month, int day, std::string_view clock) {
  const std::chrono::sys_days date = std::chrono::year{year} / month / day;
  return seconds_of(date) + (whole_number(clock) * i64{60} + whole_number(clock.substr(3))) * 60 +
         whole_number(clock.substr(6));
}

void csv_by_flow(char separator, char decimal_mark, i64 rows) {
  time_reading(rows, price_list(rows, separator, decimal_mark), format::csv(), [](const format::Record& row) {
    return seconds_of(row.time("time")) + std::llround(row.number<double>("price") * 100);
  });
}

void csv_by_hand(char separator, char decimal_mark, i64 rows) {
  const std::string text = price_list(rows, separator, decimal_mark);
  peer::time(rows, "ns/row", [&] {
    i64 sum = 0;
    std::string_view rest = text;
    for (take_until(rest, '\n'); !rest.empty();) {
      const std::string_view time = take_until(rest, separator);
      take_until(rest, separator);
      std::string digits{take_until(rest, '\n')};
      std::ranges::replace(digits, decimal_mark, '.');
      double price = 0;
      std::from_chars(digits.data(), digits.data() + digits.size(), price);
      sum += std::llround(price * 100) + seconds_by_hand(whole_number(time), whole_number(time.substr(5)),
                                                         whole_number(time.substr(8)), time.substr(11));
    }
    return sum;
  });
}

Workload csv(const char* name, char separator, char decimal_mark) {
  return {.name = name,
          .size = 100'000,
          .penstock = std::bind_front(csv_by_flow, separator, decimal_mark),
          .checksum = sum_of_rows,
          .by_hand = std::bind_front(csv_by_hand, separator, decimal_mark)};
}

void log_by_hand(i64 rows) {
  const std::string text = access_log(rows);
  peer::time(rows, "ns/row", [&] {
    constexpr std::string_view months = "JanFebMarAprMayJunJulAugSepOctNovDec";
    i64 sum = 0;
    for (std::string_view rest = text; !rest.empty(); take_until(rest, '\n')) {
      take_until(rest, '[');
      const std::string_view time = take_until(rest, '"');
      take_until(rest, '"');
      const int month = static_cast<int>(months.find(time.substr(3, 3))) / 3 + 1;
      sum += whole_number(take_until(rest, '"').substr(5)) +
             seconds_by_hand(whole_number(time.substr(7)), month, whole_number(time), time.substr(12));
    }
    return sum;
  });
}

Workload log(const char* name, auto reader) {
  const auto value_of = [](const format::ApacheEntry& entry) {
    return seconds_of(entry.time) + static_cast<i64>(entry.size);
  };
  return {.name = name,
          .size = 100'000,
          .penstock = [=](i64 rows) { time_reading(rows, access_log(rows), reader, value_of); },
          .checksum = sum_of_rows,
          .by_hand = log_by_hand};
}

void write_by_flow(i64 rows) {
  Runtime rt;
  const auto total = source::iota(i64{0}, rows) | flow::map([](i64 row) {
                       return std::tuple{std::chrono::sys_seconds{std::chrono::seconds{first_second + row}},
                                         "Bonn", static_cast<double>(cents_of(row)) / 100};
                     }) |
                     format::to_csv({"time", "city", "price"}, {.header = false}) | flow::map(size_of) |
                     sink::fold(i64{0}, std::plus{});
  peer::time(rows, "ns/row", [&] { return total.run(rt).get(); });
}

i64 bytes_written_by_hand(i64 rows) {
  i64 bytes = 0;
  std::array<char, 64> line{};
  for (i64 row = 0; row < rows; ++row) {
    const std::time_t time = first_second + row;
    std::tm parts{};
    char* end =
        line.data() + std::strftime(line.data(), line.size(), "%FT%TZ,Bonn,", gmtime_r(&time, &parts));
    end = std::to_chars(end, &line.back(), static_cast<double>(cents_of(row)) / 100).ptr;
    *end++ = '\n';
    bytes += end - line.data();
  }
  return bytes;
}

std::string windows_text(i64 rows) { return price_list(rows, ';', ',', "K\xF6ln"); }

void decode_by_hand(i64 rows) {
  std::string text = windows_text(rows);
  std::vector<char> room(chunk_bytes);
  peer::time(rows, "ns/row", [&] {
    iconv_t converter = iconv_open("UTF-8", "WINDOWS-1252");
    i64 bytes = 0;
    char* in = text.data();
    for (std::size_t left = text.size(); left > 0;) {
      std::size_t step = std::min(left, chunk_bytes / 4);
      std::size_t free = room.size();
      char* out = room.data();
      left -= step;
      iconv(converter, &in, &step, &out, &free);
      bytes += out - room.data();
    }
    iconv_close(converter);
    return bytes;
  });
}

const Registration points{csv("csv", ',', '.')};
const Registration commas{csv("csv_semicolons", ';', ',')};
const Registration combined{log("access_log", format::apache())};
const Registration by_layout{
    log("access_log_format",
        format::apache(format::LogFormat{R"(%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i")"}))};
const Registration to_csv{{.name = "to_csv",
                           .size = 100'000,
                           .penstock = write_by_flow,
                           .checksum = bytes_written_by_hand,
                           .by_hand = [](i64 rows) {
                             peer::time(rows, "ns/row", [&] { return bytes_written_by_hand(opaque(rows)); });
                           }}};
const Registration decode{
    {.name = "decode",
     .size = 100'000,
     .penstock =
         [](i64 rows) { time_reading(rows, windows_text(rows), format::decode("WINDOWS-1252"), size_of); },
     .checksum = [](i64 rows) { return std::ssize(windows_text(rows)) + rows; },
     .by_hand = decode_by_hand}};

}  // namespace
}  // namespace bench
