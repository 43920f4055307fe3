#pragma once

#include <penstock/core/clock.hpp>

#include <locale>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace penstock::detail::survey {

/// Its arguments as a stream prints them, whatever the program's locale.
std::string join(const auto&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out.precision(12);
  (out << ... << parts);
  return std::move(out).str();
}

// Each makes any bytes plain text for the inside of a quoted string. What is not UTF-8 becomes `?`.
std::string for_json(std::string_view text);
std::string for_prometheus(std::string_view text);
std::string for_graphviz(std::string_view text);
std::string for_mermaid(std::string_view text);
std::string for_html(std::string_view text);

/// `items` are JSON already.
std::string json_array(const std::vector<std::string>& items);

inline double seconds(Duration time) { return std::chrono::duration<double>{time}.count(); }
/// `part / whole`, or 0 if there is no whole.
inline double share(double part, double whole) { return whole > 0 ? part / whole : 0; }

std::string show_number(double value);   ///< such as `12.3 M`
std::string show_seconds(double value);  ///< such as `1.20 us`
std::string show_share(double value);    ///< such as `93%`
/// `text`, with spaces before it up to `width`.
std::string right_aligned(const std::string& text, std::size_t width);

}  // namespace penstock::detail::survey
