#pragma once

// The readers of the formats, as flows that show each record as text.

#include <penstock/format/apache.hpp>
#include <penstock/format/csv.hpp>
#include <penstock/format/json_lines.hpp>
#include <penstock/format/w3c.hpp>
#include <support/byte_streams.hpp>

#include <gmock/gmock.h>

namespace penstock::readers {

inline const std::string mark = "\xEF\xBB\xBF";

inline std::string shown(const format::Record& record) {
  std::string text;
  for (const auto& column : record.columns()) text += column + "=" + std::string{record[column]} + "|";
  return text;
}
inline std::string shown(std::chrono::sys_time<Duration> time) {
  return std::to_string(time.time_since_epoch() / 1ms);
}

inline ByteFlow csv(format::CsvOptions options = {.name = "f"}) {
  return format::csv(std::move(options)) |
         flow::map([](const format::Record& row) { return Bytes{shown(row)}; });
}
inline ByteFlow w3c(format::Options options = {.name = "f"}) {
  return format::w3c(std::move(options)) | flow::map([](const format::W3cEntry& entry) {
           return Bytes{shown(entry.time) + " " + std::string{entry["uri"]}};
         });
}
inline ByteFlow apache(format::Options options = {.name = "f"}) {
  return format::apache(std::move(options)) | flow::map([](const format::ApacheEntry& e) {
           std::string text = shown(e.time) + "|" + std::to_string(e.status) + "|" + std::to_string(e.size);
           for (const auto field : {e.client, e.user, e.method, e.target, e.protocol, e.referrer, e.agent}) {
             text.append("|").append(field);
           }
           return Bytes{text};
         });
}
inline ByteFlow json(format::Options options = {.name = "f"}) {
  return format::json_lines(std::move(options)) |
         flow::map([](const format::Json& line) { return Bytes{std::to_string(line["a"].integer())}; });
}

inline std::string replaced(const std::string& text, const std::string& newline) {
  std::string result;
  for (const char c : text) result += c == '\n' ? newline : std::string{c};
  return result;
}

class Records : public StreamTest {
 protected:
  Texts read(const std::string& text, const ByteFlow& parse, std::size_t chunk = 1000) {
    return outcome(rt, cut(text, chunk) | parse);
  }

  /// The message that the stream fails with.
  std::string fault(const std::string& text, const ByteFlow& parse) {
    const Texts all = read(text, parse);
    return !all.empty() && all.back().starts_with("fails: ") ? all.back().substr(7) : "no failure";
  }

  void expect_however_saved(const std::string& text, const ByteFlow& parse, const Texts& expected) {
    for (const std::string& saved :
         {text, mark + text, replaced(text, "\r\n"), "\n" + replaced(text, "\n \n"),
          text.substr(0, text.size() - 1), text + "\x1A"}) {
      for (const std::size_t chunk : {1, 7, 1000}) EXPECT_EQ(read(saved, parse, chunk), expected) << saved;
    }
  }
};

}  // namespace penstock::readers
