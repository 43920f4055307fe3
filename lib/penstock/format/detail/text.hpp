#pragma once

// Small pieces of work on text that the formats share.

#include <penstock/core/support/inline.hpp>

#include <array>
#include <charconv>
#include <concepts>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace penstock::detail {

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

PENSTOCK_INLINE inline std::string_view without_blanks(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

// These compare a few bytes several times faster than `std::string_view`, which calls `memcmp`.
PENSTOCK_INLINE inline bool has_prefix(std::string_view text, std::string_view prefix) {
  if (text.size() < prefix.size()) return false;
  for (std::size_t at = 0; at < prefix.size(); ++at) {
    if (text[at] != prefix[at]) return false;
  }
  return true;
}
PENSTOCK_INLINE inline bool same_text(std::string_view a, std::string_view b) {
  return a.size() == b.size() && has_prefix(a, b);
}

/// Removes `prefix` from the front of `text`, and returns whether it was there.
PENSTOCK_INLINE inline bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!has_prefix(text, prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// How many digits `text` starts with.
inline std::size_t count_digits(std::string_view text) {
  std::size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  return count;
}

/// Of ASCII letters only, whatever the locale.
inline char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
std::string lower_case(std::string_view text);

struct ClosingQuote {
  std::size_t at;  ///< npos if there is none
  bool after_doubled;
};

/// The quote that closes the one at `open`, where a quote between them is written twice.
inline ClosingQuote closing_quote(std::string_view text, std::size_t open) {
  ClosingQuote close{text.find('"', open + 1), false};
  while (close.at != text.npos && close.at + 1 < text.size() && text[close.at + 1] == '"') {
    close = {text.find('"', close.at + 2), true};
  }
  return close;
}

/// Makes each doubled quote a single one, in place, and returns the new length.
std::size_t undouble_quotes(char* text, std::size_t length);

/// The first `mark` from `at` that no backslash escapes, or npos.
PENSTOCK_INLINE inline std::size_t find_unescaped(std::string_view text, char mark, std::size_t at) {
  for (const std::size_t first = at; (at = text.find(mark, at)) != text.npos; ++at) {
    std::size_t backslashes = 0;
    while (at - backslashes > first && text[at - backslashes - 1] == '\\') ++backslashes;
    if (backslashes % 2 == 0) break;
  }
  return at;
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
