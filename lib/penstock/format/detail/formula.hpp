#pragma once

// A spreadsheet runs a field such as `=A1` as a formula, but shows `'=A1` as text.

#include <penstock/format/detail/numeral.hpp>

#include <string_view>

namespace penstock::detail {

/// Apostrophes before a formula make no difference, so that one can be added and taken off again.
inline bool looks_like_formula(std::string_view field) {
  const auto leads = [](char c) { return c == '\'' || c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!field.empty() && leads(field.front())) field.remove_prefix(1);
  if (field.size() < 2) return false;
  const char first = field.front();
  return first == '=' || first == '@' || ((first == '+' || first == '-') && !is_number(field));
}

}  // namespace penstock::detail
