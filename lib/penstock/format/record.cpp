#include <penstock/format/record.hpp>

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace penstock::format {

using detail::quote_text;

Record::Record(Columns columns, std::string_view text, std::span<const Extent> fields, Place place,
               Bytes owner)
    : columns_(std::move(columns)), owner_(std::move(owner)), place_(std::move(place)) {
  if (fields.size() != columns_->size()) {
    throw place_.error("the record has " + detail::so_many(fields.size(), "field") +
                       ", but its header names " + std::to_string(columns_->size()) + columns_->doubt());
  }
  const std::string_view table{reinterpret_cast<const char*>(fields.data()), fields.size_bytes()};
  const std::string_view copied = owner_.empty() ? text : "";
  storage_ = detail::write_bytes(table.size() + copied.size(), [&](char* out) {
    return detail::put_text(detail::put_text(out, table), copied);
  });
  text_ = owner_.empty() ? storage_.view().substr(table.size()) : text;
}

bool Record::blank() const {
  for (std::size_t column = 0; column < columns_->size(); ++column) {
    if (!detail::without_blanks(at(column)).empty()) return false;
  }
  return true;
}

std::optional<std::string_view> Record::find(std::string_view name) const {
  const std::optional<std::size_t> column = columns_->find(name, place_);
  return column ? std::optional{at(*column)} : std::nullopt;
}

std::string_view Record::operator[](std::string_view name) const {
  if (const auto field = find(name)) return *field;
  constexpr std::size_t most_listed = 40;
  std::string cause = "there is no field " + quote_text(name);
  for (std::size_t column = 0; column < std::min(columns_->size(), most_listed); ++column) {
    cause.append(column == 0 ? "; there are " : ", ").append(quote_text(columns()[column]));
  }
  if (columns_->size() > most_listed)
    cause += " and " + std::to_string(columns_->size() - most_listed) + " more";
  throw place_.error(cause + columns_->doubt());
}

std::string_view Record::at(std::size_t column) const {
  if (column >= columns_->size()) {
    throw std::out_of_range{"there is no field " + std::to_string(column) + " in a record of " +
                            detail::so_many(columns_->size(), "field") + " (the first is 0)"};
  }
  Extent field{};
  std::memcpy(&field, storage_.data() + column * sizeof field, sizeof field);
  return text_.substr(field.offset, field.length);
}

std::chrono::sys_time<Duration> Record::time(std::string_view name,
                                             std::optional<std::chrono::minutes> utc_offset) const {
  const std::string_view text = trimmed(name);
  if (const auto time = detail::iso_time(text, utc_offset)) return *time;
  throw bad_field(name, detail::why_not_iso_time(text));
}

BadRecord Record::bad_field(std::string_view name, std::string_view why) const {
  return place_.error(std::string{name} + " is " + quote_text((*this)[name]) + ", " + std::string{why});
}

BadRecord Record::not_a_number(std::string_view name, bool whole) const {
  const auto mark = columns_->notation().given_mark();
  if (whole) return bad_field(name, "which is not a whole number in range, in digits alone");
  return bad_field(
      name, mark == ',' ? "which is not a number such as 1234,5" : "which is not a number such as 1234.5");
}

BadRecord Record::ambiguous(std::string_view name, const detail::Numeral& numeral) const {
  const std::string why =
      numeral.reads_both_ways()
          ? "which is ambiguous: its mark may be before decimals or between thousands"
          : "so an earlier number with the other mark may have had thousands, not decimals";
  return bad_field(name, why + " (set decimal_mark to '.' or ',')");
}

}  // namespace penstock::format
