#pragma once

#include <penstock/format/detail/columns.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace penstock::format {

/// Fields that are found by name. It keeps alive a buffer that it shares with its neighbours.
class Record {
 public:
  using Columns = std::shared_ptr<const detail::Columns>;
  /// Where a field is in the text.
  struct Extent {
    std::size_t offset;
    std::size_t length;
  };

  /// Throws `BadRecord` unless there is a field for each column. `text` is copied, unless it has an `owner`.
  Record(Columns columns, std::string_view text, std::span<const Extent> fields, Place place,
         Bytes owner = {});

  [[nodiscard]] const std::vector<std::string>& columns() const { return columns_->names(); }
  [[nodiscard]] const Place& place() const { return place_; }

  /// Whether no field has anything but blanks.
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

  /// Throws `BadRecord` unless the field, apart from blanks around it, is a finite number that fits a `T`.
  template <class T>
    requires(std::integral<T> && !std::same_as<T, bool>) || std::floating_point<T>
  [[nodiscard]] T number(std::string_view name) const {
    const std::optional<T> value = detail::finite_number<T>(trimmed(name));
    if (!value) throw not_a_number(name, std::integral<T>);
    return *value;
  }

 private:
  [[nodiscard]] BadRecord not_a_number(std::string_view name, bool whole) const;

  Columns columns_;
  Bytes owner_;
  Bytes storage_;  // the extents, and then the text if it has no owner
  std::string_view text_;
  Place place_;
};

}  // namespace penstock::format
