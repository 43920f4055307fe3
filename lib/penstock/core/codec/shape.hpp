#pragma once

// A shape says in text how the values of a type lie in bytes:
//
//     bool  char  i8 ... i64  u8 ... u64  f32  f64  bytes  "the name that a Codec gives"
//     enum<u8>  duration<i64, 1/1000>  date<duration<...>>  time<duration<...>>
//     list<T>  set<T>  map<{K, V}>  array<T, 3>  optional<T>  variant<A, B>
//     {A, B} for a tuple, and {name: A, other: B} for a struct

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace penstock::detail {

/// How deep a portable type may nest.
inline constexpr int deepest_type = 32;
inline constexpr std::size_t longest_shape = 1 << 20;

struct SpelledField {
  const char* spelling;  ///< as `field_spelling` gives it
  std::string (*shape)();
};

std::string joined_shapes(std::initializer_list<std::string (*)()> shapes);
std::string struct_shape(std::initializer_list<SpelledField> fields);
std::string number_shape(char kind, std::size_t bytes);
std::string custom_shape(std::string_view name);

/// A shape, taken apart. Its views are into the text.
struct Shape {
  enum class Kind { number, flag, text, list, array, optional, variant, tuple, record };

  /// Throws `Malformed`, also for text that is longer or deeper than that of any portable type.
  static Shape parse(std::string_view text);

  Kind kind = Kind::number;
  std::string_view text;
  std::string_view word;   ///< that it begins with, such as `set`
  std::string_view field;  ///< its name in the struct around it
  std::size_t size = 0;    ///< the bytes of a number, or the items of an array
  std::vector<Shape> parts;
};

}  // namespace penstock::detail
