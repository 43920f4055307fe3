#pragma once

#include <penstock/format/detail/calendar.hpp>
#include <penstock/format/detail/columns.hpp>

#include <chrono>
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

  /// Reads `1234.5`, and also `+1,234.5`, `1.234,5` and `1 234,5`. Throws `BadRecord` unless the field is a
  /// finite number that fits a `T`, or if it is ambiguous, as `1.200` is among semicolons.
  template <class T>
    requires(std::integral<T> && !std::same_as<T, bool>) || std::floating_point<T>
  [[nodiscard]] T number(std::string_view name) const {
    const detail::Numeral numeral = columns_->notation().read(trimmed(name));
    const std::optional<T> value = detail::finite_number<T>(numeral.plain());
    if (!value && !numeral.reads_both_ways()) throw not_a_number(name, std::integral<T>);
    if (!value || !columns_->notation().trusts(numeral)) throw ambiguous(name, numeral);
    return *value;
  }

  /// Reads an ISO 8601 time such as `2024-05-31T23:59:00+02:00`, or a date. `utc_offset` is for a time that
  /// names no zone. Throws `BadRecord` for such a time without it, and for any other text.
  [[nodiscard]] std::chrono::sys_time<Duration> time(
      std::string_view name, std::optional<std::chrono::minutes> utc_offset = std::nullopt) const;

  /// For a buffer's `detail::Scale`.
  void weigh_on(auto& scale) const {
    owner_.weigh_on(scale);
    storage_.weigh_on(scale);
  }

 private:
  [[nodiscard]] BadRecord bad_field(std::string_view name, std::string_view why) const;
  [[nodiscard]] BadRecord not_a_number(std::string_view name, bool whole) const;
  [[nodiscard]] BadRecord ambiguous(std::string_view name, const detail::Numeral& numeral) const;

  Columns columns_;
  Bytes owner_;
  Bytes storage_;  // the extents, and then the text if it has no owner
  std::string_view text_;
  Place place_;
};

}  // namespace penstock::format
