#pragma once

// Second looks at a line that simdjson has refused, for the numbers that it does not take.

#include <optional>
#include <string>
#include <string_view>

namespace penstock::detail {

/// The first word outside strings that is `NaN`, `Infinity` or the like.
std::optional<std::string_view> non_finite_word(std::string_view line);

/// The line with each whole number beyond 64 bits made a string, of a zero character and its digits. Nothing
/// if it has no such number, or if a string of its own could be taken for one.
std::optional<std::string> mark_huge_integers(std::string_view line);
/// The digits, if `text` is the value of such a string.
std::optional<std::string_view> marked_integer(std::string_view text);
/// Turns those strings back into numbers.
std::string unmark_huge_integers(std::string_view json);

}  // namespace penstock::detail
