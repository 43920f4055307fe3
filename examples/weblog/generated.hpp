#pragma once

#include <array>
#include <cstdint>
#include <ctime>
#include <random>
#include <string>

/// Makes up an Apache log, the same on every run: a few requests a second, for 1,000 paths.
class GeneratedLog {
 public:
  /// Whole lines, of at least `bytes`.
  std::string next(std::size_t bytes) {
    static constexpr std::array statuses{200, 200, 200, 200, 200, 200, 304, 304, 404, 500};
    std::string text;
    while (text.size() < bytes) {
      time_ += below(4) == 0 ? 1 : 0;
      std::tm parts{};
      std::array<char, 32> stamp{};
      std::strftime(stamp.data(), stamp.size(), "%d/%b/%Y:%T +0000", gmtime_r(&time_, &parts));
      text.append("198.51.100.").append(std::to_string(below(250))).append(" - - [").append(stamp.data());
      text.append("] \"GET /articles/")
          .append(std::to_string(below(below(1000) + 1)))
          .append(".html HTTP/1.1\" ");
      text.append(std::to_string(statuses.at(below(statuses.size())))).append(" ");
      text.append(std::to_string(below(50'000))).append(" \"https://example.org/articles/\" ");
      text.append("\"Mozilla/5.0 (X11; Linux x86_64; rv:115.0) Gecko/20100101 Firefox/115.0\"\n");
    }
    return text;
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::mt19937 random_{1};
  std::time_t time_ = 1'714'557'600;  // 2024-05-01 10:00
};
