#pragma once

#include <penstock/format/parse.hpp>

#include <charconv>
#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace penstock {

namespace detail {

/// All of `text` as a number, if it is one that fits.
template <class T>
std::optional<T> whole_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{value} : std::nullopt;
}

std::string_view without_blanks(std::string_view text);

}  // namespace detail

namespace format {

/// Fields that are found by name. Those of a W3C log keep its chunk of input alive.
class Record {
 public:
  using Columns = std::shared_ptr<const std::vector<std::string>>;
  /// Where a field is in the text.
  struct Extent {
    std::size_t offset;
    std::size_t length;
  };

  /// Throws `BadRecord` unless there is a field for each column.
  Record(Columns columns, Bytes text, std::vector<Extent> fields, Place place);

  [[nodiscard]] const std::vector<std::string>& columns() const { return *columns_; }
  [[nodiscard]] const Place& place() const { return place_; }

  /// Whether no field has anything but blanks, as in the empty rows that a spreadsheet saves.
  [[nodiscard]] bool blank() const;

  /// Case matters only where it tells columns apart. Throws `BadRecord` if two have this name.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const;
  /// Throws `BadRecord` unless exactly one column has this name. The view is valid while the record is.
  [[nodiscard]] std::string_view operator[](std::string_view name) const;
  /// The same, without the blanks around it.
  [[nodiscard]] std::string_view trimmed(std::string_view name) const {
    return detail::without_blanks((*this)[name]);
  }
  /// By position. Throws `std::out_of_range` beyond the last.
  [[nodiscard]] std::string_view at(std::size_t column) const;

  /// Throws `BadRecord` unless the field, apart from blanks around it, is a number that fits a `T`.
  template <class T>
    requires std::integral<T> || std::floating_point<T>
  [[nodiscard]] T number(std::string_view name) const {
    const std::optional<T> value = detail::whole_number<T>(trimmed(name));
    if (!value) throw not_a_number(name, std::integral<T>);
    return *value;
  }

 private:
  [[nodiscard]] BadRecord not_a_number(std::string_view name, bool whole) const;

  Columns columns_;
  Bytes text_;
  std::vector<Extent> fields_;
  Place place_;
};

}  // namespace format
}  // namespace penstock
