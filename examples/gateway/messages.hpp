// What the gateway reads and writes: readings, their summaries, and commands.
#pragma once

#include <algorithm>
#include <cctype>
#include <chrono>
#include <cmath>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "../gps/nmea.hpp"

/// A name becomes a level of a topic. One that a broker refused would block the spool for good.
inline bool is_name(std::string_view text) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return !text.empty() && text.size() <= 64 && std::ranges::all_of(text, is_allowed);
}

inline std::string checked_name(std::string_view text) {
  if (is_name(text)) return std::string{text};
  throw std::invalid_argument{'"' + std::string{text} +
                              "\" is no name: use up to 64 letters, digits, _ and -"};
}

struct Reading {
  /// From a datagram such as `tank 71.5`.
  static std::optional<Reading> parse(std::string_view text) {
    std::istringstream words{std::string{text}};
    Reading reading;
    if (!(words >> reading.name >> reading.value) || !(words >> std::ws).eof()) return std::nullopt;
    return is_name(reading.name) ? std::optional{reading} : std::nullopt;
  }

  std::string name;
  double value = 0;
};

/// The latitude and longitude of a GPS sentence, if it has a fix.
inline std::vector<Reading> position_in(const std::string& sentence) {
  const std::optional<std::string> row = nmea::Tracker{}.row_for(sentence);
  if (!row) return {};
  const std::vector<std::string> fields = nmea::fields_of(*row);
  return {{"latitude", std::stod(fields.at(1))}, {"longitude", std::stod(fields.at(2))}};
}

class Summary {
 public:
  void add(double value) {
    if (count_++ == 0) first_ = std::chrono::system_clock::now();
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
    mean_ += value / count_ - mean_ / count_;
  }

  /// Its `time` is that of the first reading, in milliseconds since 1970.
  [[nodiscard]] std::string json() const {
    std::ostringstream text;
    text.precision(9);
    text << R"({"time":)" << first_.time_since_epoch() / std::chrono::milliseconds{1} << R"(,"count":)"
         << count_ << R"(,"min":)" << min_ << R"(,"mean":)" << mean_ << R"(,"max":)" << max_ << '}';
    return text.str();
  }

 private:
  std::chrono::system_clock::time_point first_;
  long count_ = 0;
  double min_ = HUGE_VAL;
  double mean_ = 0;
  double max_ = -HUGE_VAL;
};

/// A command such as `2 0 off`, for coil 0 of unit 2.
struct Switch {
  static Switch parse(const std::string& text) {
    std::istringstream words{text};
    Switch wanted;
    std::string state;
    if (!(words >> wanted.unit >> wanted.coil >> state) || (state != "on" && state != "off")) {
      throw std::invalid_argument{"write UNIT COIL on, or UNIT COIL off"};
    }
    wanted.on = state == "on";
    return wanted;
  }

  int unit = 0;
  int coil = 0;
  bool on = false;
};
