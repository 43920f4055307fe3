#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace penstock::detail {

/// Bytes from a serial line, and which of them arrived damaged.
class SerialInput {
 public:
  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  /// Whether any of the first `count` bytes is damaged.
  [[nodiscard]] bool damaged_within(std::size_t count) const;
  [[nodiscard]] bool damaged_from(std::size_t offset) const;

  /// Adds what a terminal in the mode PARMRK gives, wherever that is cut. There, 0xFF 0xFF is the byte 0xFF,
  /// and 0xFF 0x00 comes before a damaged byte. That is kept as 0, so that it ends no line.
  void add_marked(std::string_view bytes);
  /// Takes all bytes from `offset` on to be damaged.
  void damage_from(std::size_t offset);
  void erase(std::size_t offset, std::size_t count);
  void clear() { *this = SerialInput{}; }

 private:
  static constexpr char whole = 0;
  static constexpr char damaged = 1;

  std::string bytes_;
  std::string states_;   // of the bytes, up to the last that is damaged
  int mark_length_ = 0;  // how much of a mark has come
};

}  // namespace penstock::detail
