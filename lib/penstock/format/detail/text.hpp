#pragma once

// Small pieces of work on text that the formats share.

#include <array>
#include <charconv>
#include <concepts>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace penstock::detail {

inline constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

/// Some of the 256 bytes. It searches several times faster than `std::string_view::find_first_of`.
class ByteSet {
 public:
  constexpr explicit ByteSet(std::string_view members) {
    for (const char c : members) add(c);
  }
  constexpr void add(char c) { members_[static_cast<unsigned char>(c)] = true; }
  [[nodiscard]] bool has(char c) const { return members_[static_cast<unsigned char>(c)]; }

  /// The first place from `at` that has a member, or is not in `text`.
  [[nodiscard]] std::size_t find(std::string_view text, std::size_t at = 0) const {
    while (at < text.size() && !has(text[at])) ++at;
    return at;
  }

 private:
  std::array<bool, 256> members_{};
};

inline std::string_view without_blanks(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

/// All of `text` as a number, if it is a finite one that fits.
template <class T>
std::optional<T> finite_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  if constexpr (std::floating_point<T>) {
    constexpr T most = std::numeric_limits<T>::max();
    if (!(value >= -most && value <= most)) return std::nullopt;
  }
  return value;
}

/// `text` in quotes, cut short and with no control characters.
std::string quote_text(std::string_view text);

/// Such as `1 field` or `2 fields`.
std::string so_many(std::size_t count, const char* noun);

}  // namespace penstock::detail
