#pragma once

#include <penstock/inspect/compare.hpp>
#include <penstock/inspect/draw.hpp>
#include <penstock/inspect/profile.hpp>

#include <gmock/gmock.h>

#include <latch>
#include <regex>

#include "support/stream_test.hpp"

namespace penstock::inspect_support {

/// Most streams here have this type, so that it is compiled once.
using Summed = decltype(std::declval<Source<int>>() | std::declval<Sink<int, Future<long>>>());

inline Summed summed(const Source<int>& source) {
  return source | Sink<int, Future<long>>{sink::fold(0L, std::plus{})};
}
inline Flow<int, int> step(const std::string& name, std::function<int(int)> f) {
  return flow::map(std::move(f)).named(name);
}
inline Flow<int, int> add_one(const std::string& name) {
  return step(name, [](int x) { return x + 1; });
}

/// Blocks the stage that is given it on element 0, until it is opened.
struct Gate {
  std::latch reached{1};
  std::latch opened{1};

  int pass(int x) {
    if (x == 0) {
      reached.count_down();
      opened.wait();
    }
    return x;
  }
  Flow<int, int> stage() {
    return step("gate", [this](int x) { return pass(x); });
  }
};

inline std::string without_lines(const std::string& text) {
  static const std::regex line{R"( at \w+\.[ch]pp:\d+)"};
  return std::regex_replace(text, line, "");
}

inline std::string printed(const auto& value) { return (std::ostringstream{} << value).str(); }

/// A name that means something in each of the formats.
inline const std::string awkward = "</text><b id=\"x\">a\\N&amp;`%%#\n\xC3\xA9\xFF";

}  // namespace penstock::inspect_support
