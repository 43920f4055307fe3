#include <penstock/format/detail/json_words.hpp>

#include <penstock/format/detail/text.hpp>

#include <algorithm>
#include <cstdint>

namespace penstock::detail {
namespace {

// JSON has no other way to write this character.
constexpr std::string_view escaped_zero = "\\u0000";

/// Takes from `json` up to the end of its next word that is outside strings. Empty if there is none.
std::string_view take_bare_word(std::string_view& json) {
  static constexpr ByteSet punctuation{"{}[],:\" \t\r\n"};
  while (!json.empty() && punctuation.has(json.front())) {
    const std::size_t last = json.front() == '"' ? find_unescaped(json, '"', 1) : 0;
    json.remove_prefix(std::min(last, json.size() - 1) + 1);
  }
  const std::string_view word = json.substr(0, punctuation.find(json));
  json.remove_prefix(word.size());
  return word;
}

bool is_huge_integer(std::string_view word) {
  const std::string_view digits = word.substr(word.starts_with('-') ? 1 : 0);
  return !digits.empty() && digits.front() != '0' && count_digits(digits) == digits.size() &&
         !finite_number<std::int64_t>(word) && !finite_number<std::uint64_t>(word);
}

}  // namespace

std::optional<std::string_view> non_finite_word(std::string_view line) {
  for (std::string_view word; !(word = take_bare_word(line)).empty();) {
    const std::string name = lower_case(word.substr(word.starts_with('-') || word.starts_with('+') ? 1 : 0));
    if (name == "nan" || name == "inf" || name == "infinity") return word;
  }
  return std::nullopt;
}

std::optional<std::string> mark_huge_integers(std::string_view line) {
  if (line.find(escaped_zero) != line.npos) return std::nullopt;
  std::string marked;
  const char* copied = line.data();
  for (std::string_view word; !(word = take_bare_word(line)).empty();) {
    if (!is_huge_integer(word)) continue;
    const std::size_t next = line.find_first_not_of(" \t\r\n");
    if (next != line.npos && line[next] == ':') continue;  // as a string, it would pass for a member's name
    marked.append(copied, word.data()).append("\"").append(escaped_zero).append(word) += '"';
    copied = line.data();
  }
  if (marked.empty()) return std::nullopt;
  return marked.append(copied, line.data());
}

std::optional<std::string_view> marked_integer(std::string_view text) {
  return text.starts_with('\0') ? std::optional{text.substr(1)} : std::nullopt;
}

std::string unmark_huge_integers(std::string_view json) {
  std::string plain;
  for (std::size_t mark = 0; (mark = json.find(escaped_zero)) != json.npos;) {
    plain.append(json.substr(0, mark - 1));
    json.remove_prefix(mark + escaped_zero.size());
    const std::size_t quote = json.find('"');
    plain.append(json.substr(0, quote));
    json.remove_prefix(quote + 1);
  }
  return plain.append(json);
}

}  // namespace penstock::detail
