#include <penstock/inspect/detail/text.hpp>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <iomanip>

namespace penstock::detail::survey {
namespace {

/// The length of the character of several bytes that `text` begins with; 0 if it is malformed.
std::size_t multibyte_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U; };
  const unsigned lead = byte(0);
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < lowest || byte(1) > highest) return 0;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  for (std::size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0U) != 0x80) return 0;
  }
  return length;
}

/// Control characters become spaces, and each of `special` becomes `escape` of it.
std::string escaped(std::string_view text, std::string_view special, std::string (*escape)(char)) {
  std::string out;
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const std::size_t length = multibyte_length(text);
    if (byte >= 0x80) {
      out += length != 0 ? text.substr(0, length) : "?";
    } else if (byte < 0x20 || byte == 0x7F) {
      out += ' ';
    } else if (special.find(text.front()) != std::string_view::npos) {
      out += escape(text.front());
    } else {
      out += text.front();
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return out;
}

std::string after_backslash(char c) { return {'\\', c}; }
std::string as_entity(char c) { return join("&#", int{c}, ';'); }

std::string three_digits(double value, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  return join(std::fixed, std::setprecision(value < 9.995 ? 2 : value < 99.95 ? 1 : 0), value, *unit);
}

}  // namespace

std::string for_json(std::string_view text) { return escaped(text, "\"\\", after_backslash); }
std::string for_prometheus(std::string_view text) { return for_json(text); }
std::string for_html(std::string_view text) { return escaped(text, "&<>\"'", as_entity); }

std::string for_graphviz(std::string_view text) {
  return escaped(text, "\"\\&", [](char c) { return c == '&' ? as_entity(c) : after_backslash(c); });
}

std::string for_mermaid(std::string_view text) {
  const auto escape = [](char c) { return as_entity(c).substr(1); };
  std::string out = escaped(text, "\"#%&<>`\\*$", escape);
  // Mermaid acts on these even between quotes.
  for (const char* word : {"direction", "style", "classDef", "fa-"}) {
    for (auto at = out.find(word); at != std::string::npos; at = out.find(word, at))
      out.replace(at, 1, escape(*word));
  }
  return out;
}

std::string json_array(const std::vector<std::string>& items) {
  std::string out = "[";
  for (const std::string& item : items) out.append(out.size() > 1 ? ",\n" : "\n").append(item);
  return out + "]";
}

std::string show_number(double value) { return three_digits(value, {"", " k", " M", " G"}); }
std::string show_seconds(double value) { return three_digits(value * 1e9, {" ns", " us", " ms", " s"}); }
std::string show_share(double value) { return join(std::lround(value * 100), '%'); }

std::string right_aligned(const std::string& text, std::size_t width) {
  return std::string(width - std::min(width, text.size()), ' ') + text;
}

}  // namespace penstock::detail::survey
