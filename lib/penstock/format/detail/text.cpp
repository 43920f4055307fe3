#include <penstock/format/detail/text.hpp>

#include <algorithm>

namespace penstock::detail {

std::string lower_case(std::string_view text) {
  std::string lowered{text};
  for (char& c : lowered) c = lower_case(c);
  return lowered;
}

std::size_t undouble_quotes(char* text, std::size_t length) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < length; at += text[at] == '"' ? 2 : 1) text[kept++] = text[at];
  return kept;
}

std::string quote_text(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::size_t length = std::min(text.size(), longest);
  const auto continues_character = [](char c) { return (c & 0xC0) == 0x80; };
  while (length < std::min(text.size(), longest + 3) && continues_character(text[length])) ++length;
  std::string quoted = "\"";
  for (const char c : text.substr(0, length)) {
    quoted += static_cast<unsigned char>(c) < ' ' || c == '\x7F' ? '?' : c;
  }
  return quoted + (length < text.size() ? "...\"" : "\"");
}

std::string so_many(std::size_t count, const char* noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

}  // namespace penstock::detail
