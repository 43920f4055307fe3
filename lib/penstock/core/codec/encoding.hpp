#pragma once

// The bytes under every value on the wire or on a disk: numbers in little-endian order, and sizes in base
// 128.

#include <penstock/core/bytes.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace penstock::detail {

static_assert(std::endian::native == std::endian::little, "Penstock needs a little-endian machine");

template <class T>
void put(std::string& out, T number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}
/// When `out` has to grow, it gets room for a frame's trailer too, so that this does not move it again.
inline void put_bytes(std::string& out, std::string_view bytes) {
  constexpr std::size_t spare = 32;
  if (const std::size_t size = out.size() + bytes.size(); size > out.capacity()) out.reserve(size + spare);
  out += bytes;
}
void put_size(std::string& out, std::size_t size);
void put_text(std::string& out, std::string_view text);

[[noreturn]] void malformed(const std::string& what);

/// Reads bytes that nobody has vouched for. Whatever is wrong with them throws `Malformed`.
class Reader {
 public:
  Reader() = default;
  /// An element may take 16 MiB of memory, or 64 times as much as all the bytes.
  explicit Reader(Bytes bytes);
  /// For what this program wrote and a checksum has vouched for. It may take any amount of memory.
  static Reader of_own(Bytes bytes);
  /// For a few bytes that outlive it. What it reads shares nothing with them.
  static Reader of_view(std::string_view bytes);

  template <class T>
  T get() {
    T number;
    std::memcpy(&number, take(sizeof number).data(), sizeof number);
    return number;
  }
  std::string_view take(std::size_t length) {
    if (length > rest_.size()) malformed("a value is cut off");
    const std::string_view taken{rest_.data(), length};
    rest_.remove_prefix(length);
    return taken;
  }
  /// A byte that is less than `choices`.
  std::size_t choice(std::size_t choices) {
    const std::size_t chosen = get<std::uint8_t>();
    if (chosen >= choices) malformed("a tag is out of range");
    return chosen;
  }
  /// What `put_size` wrote.
  std::size_t size() {
    const std::size_t first = get<std::uint8_t>();
    return first < 0x80 ? first : long_size(first);
  }
  std::string_view text() { return take(size()); }
  /// Shares the buffer if it is much of it, and copies otherwise.
  Bytes bytes();
  /// The size of a collection, if the bytes left can hold it and the element may take that much memory.
  std::size_t count(std::size_t item_size);
  /// Counts memory that the element takes.
  void claim(std::size_t items, std::size_t item_size);
  [[nodiscard]] std::string_view rest() const { return rest_; }

  void begin_element() { claimed_ = 0; }
  void expect_end() const;

 private:
  std::size_t long_size(std::size_t first);

  Bytes whole_;
  std::string_view rest_;
  std::size_t allowance_ = 0;
  std::size_t claimed_ = 0;
};

}  // namespace penstock::detail
