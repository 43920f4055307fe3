#include <penstock/format/record.hpp>

#include <algorithm>

namespace penstock {

std::string_view detail::without_blanks(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

namespace format {

using detail::quote_text;

Record::Record(Columns columns, Bytes text, std::vector<Extent> fields, Place place)
    : columns_(std::move(columns)),
      text_(std::move(text)),
      fields_(std::move(fields)),
      place_(std::move(place)) {
  if (fields_.size() == columns_->size()) return;
  throw place_.error("the record has " + std::to_string(fields_.size()) +
                     (fields_.size() == 1 ? " field" : " fields") + ", but its header names " +
                     std::to_string(columns_->size()));
}

bool Record::blank() const {
  for (std::size_t column = 0; column < fields_.size(); ++column) {
    if (!detail::without_blanks(at(column)).empty()) return false;
  }
  return true;
}

std::optional<std::string_view> Record::find(std::string_view name) const {
  const auto only = [&](const auto& matches) -> std::optional<std::string_view> {
    const auto column = std::ranges::find_if(*columns_, matches);
    if (column == columns_->end()) return std::nullopt;
    if (std::any_of(column + 1, columns_->end(), matches)) {
      throw place_.error("two columns are named " + quote_text(name));
    }
    return at(static_cast<std::size_t>(column - columns_->begin()));
  };
  if (const auto field = only([&](const std::string& column) { return column == name; })) return field;
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return only([&](const std::string& column) { return std::ranges::equal(column, name, {}, lower, lower); });
}

std::string_view Record::operator[](std::string_view name) const {
  if (const auto field = find(name)) return *field;
  std::string cause = "there is no field " + quote_text(name);
  const char* separator = "; there are ";
  for (const auto& column : *columns_)
    cause.append(std::exchange(separator, ", ")).append(quote_text(column));
  throw place_.error(cause);
}

std::string_view Record::at(std::size_t column) const {
  const Extent field = fields_.at(column);
  return text_.view().substr(field.offset, field.length);
}

BadRecord Record::not_a_number(std::string_view name, bool whole) const {
  return place_.error(std::string{name} + " is " + quote_text((*this)[name]) + ", which is not " +
                      (whole ? "a whole number in range" : "a number such as 1234.5"));
}

}  // namespace format
}  // namespace penstock
