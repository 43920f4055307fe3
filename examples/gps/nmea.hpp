// Checks NMEA 0183 sentences, and turns those of type RMC into rows of a track.
#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace nmea {

/// Nothing unless the whole of `text` is the number.
template <class T>
std::optional<T> number(std::string_view text, auto... format) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, format...);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{value} : std::nullopt;
}

inline std::optional<double> decimal(std::string_view text) {
  if (text.find_first_not_of("0123456789.") != text.npos) return std::nullopt;
  return number<double>(text, std::chars_format::fixed);
}

/// What lies between the `$` and the `*`, if the two digits after that are its checksum.
inline std::optional<std::string_view> checked_body(std::string_view sentence) {
  if (sentence.size() < 5 || sentence[sentence.size() - 3] != '*') return std::nullopt;
  const auto body = sentence.substr(1, sentence.size() - 4);
  unsigned sum = 0;
  for (const char byte : body) {
    if (byte < ' ' || byte > '~') return std::nullopt;
    sum ^= static_cast<unsigned char>(byte);
  }
  return number<unsigned>(sentence.substr(sentence.size() - 2), 16) == sum ? std::optional{body}
                                                                           : std::nullopt;
}

inline std::vector<std::string> fields_of(std::string_view body) {
  std::vector<std::string> fields(1);
  for (const char byte : body) byte == ',' ? void(fields.emplace_back()) : fields.back().push_back(byte);
  return fields;
}

/// Degrees, from ddmm.mmmm and one of two `sides`, of which the second is negative.
inline std::optional<std::string> angle(std::string_view text, std::string_view side, std::string_view sides,
                                        int limit) {
  const auto value = decimal(text);
  if (!value || side.size() != 1 || sides.find(side) == sides.npos) return std::nullopt;
  const double minutes = std::fmod(*value, 100);
  const double degrees = std::floor(*value / 100) + minutes / 60;
  if (minutes >= 60 || degrees > limit) return std::nullopt;
  return std::to_string(side[0] == sides[0] ? degrees : -degrees);
}

/// ISO 8601, from ddmmyy and hhmmss.sss. GPS began in 1980.
inline std::optional<std::string> timestamp(const std::string& date, const std::string& time) {
  const auto ddmmyy = number<unsigned>(date);
  const auto hhmmss = number<unsigned>(time.substr(0, time.find('.')));
  if (!ddmmyy || !hhmmss || !decimal(time) || date.size() != 6 || std::min(time.find('.'), time.size()) != 6)
    return std::nullopt;
  const int year = static_cast<int>(*ddmmyy % 100) + (*ddmmyy % 100 < 80 ? 2000 : 1900);
  const auto day =
      std::chrono::year{year} / std::chrono::month{*ddmmyy / 100 % 100} / std::chrono::day{*ddmmyy / 10000};
  if (!day.ok() || *hhmmss / 10000 > 23 || *hhmmss / 100 % 100 > 59 || *hhmmss % 100 > 60)
    return std::nullopt;
  return std::to_string(year) + "-" + date.substr(2, 2) + "-" + date.substr(0, 2) + "T" + time.substr(0, 2) +
         ":" + time.substr(2, 2) + ":" + time.substr(4) + "Z";
}

/// Reads a capture line by line, and counts what it finds.
class Tracker {
 public:
  static constexpr const char* header = "time,latitude,longitude,knots,course\n";

  /// The row of CSV for `line`, if it has a position.
  std::optional<std::string> row_for(std::string_view line) {
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    if (line.empty()) return std::nullopt;
    const auto start = line.find_last_of("$!");  // neither may be inside a sentence
    const auto body = start == line.npos ? std::nullopt : checked_body(line.substr(start));
    ++(!body ? rejected_ : start == 0 ? valid_ : recovered_);
    if (!body) return std::nullopt;

    const auto fields = fields_of(*body);
    // A type that begins with P is a maker's own, such as Garmin's PGRMC.
    const bool is_position = fields[0].size() == 5 && fields[0].ends_with("RMC") && fields[0][0] != 'P';
    if (!is_position) return std::nullopt;
    auto row = position(fields);
    ++(row ? points_ : without_fix_);
    return row;
  }

  [[nodiscard]] bool found_sentences() const { return valid_ + recovered_ > 0; }

  friend std::ostream& operator<<(std::ostream& out, const Tracker& seen) {
    return out << seen.valid_ << " valid, " << seen.recovered_ << " recovered from noise, " << seen.rejected_
               << " rejected; " << seen.points_ << " points, " << seen.without_fix_ << " with no usable fix";
  }

 private:
  static std::optional<std::string> position(const std::vector<std::string>& fields) {
    if (fields.size() < 10 || fields[2] != "A") return std::nullopt;
    const auto time = timestamp(fields[9], fields[1]);
    const auto latitude = angle(fields[3], fields[4], "NS", 90);
    const auto longitude = angle(fields[5], fields[6], "EW", 180);
    const auto readable = [](const std::string& field) { return field.empty() || decimal(field); };
    if (!time || !latitude || !longitude || !readable(fields[7]) || !readable(fields[8])) return std::nullopt;
    return *time + "," + *latitude + "," + *longitude + "," + fields[7] + "," + fields[8] + "\n";
  }

  long valid_ = 0;
  long recovered_ = 0;
  long rejected_ = 0;
  long points_ = 0;
  long without_fix_ = 0;
};

}  // namespace nmea
