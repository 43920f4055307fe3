#include <memory>

#include "shapes.hpp"

namespace matrix {
namespace {

struct Int {
  static constexpr const char* name = "int";
  static int make(i64 i) { return static_cast<int>(i & 0xffff); }
  static i64 key(int element) { return element; }
  static void touch(int& element) { element ^= 5; }
};

struct MoveOnly {
  static constexpr const char* name = "move-only";
  static std::unique_ptr<int> make(i64 i) { return std::make_unique<int>(Int::make(i)); }
  static i64 key(const std::unique_ptr<int>& element) { return *element; }
  static void touch(std::unique_ptr<int>& element) { Int::touch(*element); }
};

}  // namespace

std::vector<Row> rows_of_small_elements() { return rows_of<Int, MoveOnly>(); }

}  // namespace matrix
