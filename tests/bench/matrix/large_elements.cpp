#include <array>

#include "shapes.hpp"

namespace matrix {
namespace {

struct Text {
  static constexpr const char* name = "string";
  static std::string make(i64 i) { return std::string(40, static_cast<char>('a' + i % 26)); }
  static i64 key(const std::string& element) { return element.back(); }
  static void touch(std::string& element) { element.back() ^= 5; }
};

struct Reading {
  i64 number;
  std::array<double, 127> samples;
};

struct Kilobyte {
  static constexpr const char* name = "1KB";
  static Reading make(i64 i) { return {i, {}}; }
  static i64 key(const Reading& element) { return element.number; }
  static void touch(Reading& element) { element.number ^= 5; }
};

}  // namespace

std::vector<Row> rows_of_large_elements() { return rows_of<Text, Kilobyte>(); }

}  // namespace matrix
