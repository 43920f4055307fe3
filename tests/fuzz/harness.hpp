#pragma once

// What the fuzzers of the formats share. An input is a byte that chooses the parser, a byte of options,
// a byte that chooses where chunks are cut, and then the text.

#include <penstock/core/blueprint.hpp>
#include <penstock/core/bytes.hpp>
#include <penstock/core/errors.hpp>

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace penstock::fuzz {

using Texts = std::vector<std::string>;
using ByteFlow = Flow<Bytes, Bytes>;

struct Input {
  [[nodiscard]] bool option(int bit) const { return (options >> bit & 1) != 0; }
  /// From options 0 to 2. It is mostly one that short inputs can reach.
  [[nodiscard]] std::size_t max_length(std::size_t unit) const {
    return options % 8 == 0 ? SIZE_MAX : unit << (options % 8 - 1);
  }
  /// The text in chunks, some of them empty.
  [[nodiscard]] Texts chunks() const;

  unsigned parser;
  unsigned options;
  unsigned cuts;
  std::string text;
};

/// Each fuzzer defines it.
void test(const Input& input);

/// Ends the program, naming the `claim`, unless it `holds`.
void check(bool holds, const char* claim);

struct Outcome {
  bool operator==(const Outcome& other) const {
    return elements == other.elements && describe(error) == describe(other.error);
  }

  Texts elements;
  std::exception_ptr error;
};

Outcome run(const Texts& chunks, const ByteFlow& flow);

/// The outcome, which must be the same whole and in chunks, and have no failure but an `E`.
template <class E>
Outcome run_both_ways(const Input& input, const ByteFlow& flow) {
  Outcome whole = run({input.text}, flow);
  check(!whole.error || holds<E>(whole.error), "a failure is of the documented type");
  check(run(input.chunks(), flow) == whole, "the cuts make no difference");
  return whole;
}

/// The parts before, between and after the marks.
Texts split(std::string_view text, std::string_view mark);
std::string join(const Texts& texts, std::string_view mark = "");

}  // namespace penstock::fuzz
