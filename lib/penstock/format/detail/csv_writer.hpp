#pragma once

#include <penstock/format/record.hpp>

#include <array>
#include <charconv>
#include <chrono>
#include <optional>
#include <ranges>
#include <string>
#include <tuple>
#include <vector>

namespace penstock {

namespace format {

struct CsvWriteOptions {
  char separator = ',';
  bool crlf = false;
  bool header = true;
  std::optional<char> decimal_mark{};  ///< by default a comma among semicolons, and otherwise a point
  bool guard_formulas = true;  ///< whether text such as `=A1` gets a `'`, so that no spreadsheet runs it
};

}  // namespace format

namespace detail {

template <class T>
concept CalendarValue = std::same_as<T, std::chrono::year_month_day> ||
                        std::same_as<T, std::chrono::sys_time<typename T::duration>>;

template <class T>
concept CsvValue = ByteChunk<T> || std::is_arithmetic_v<T> || CalendarValue<T>;

template <class T>
concept CsvField = CsvValue<T> || (std::same_as<T, std::optional<typename T::value_type>> &&
                                   CsvValue<typename T::value_type>);

template <class T>
inline constexpr bool is_csv_tuple = false;
template <class... T>
inline constexpr bool is_csv_tuple<std::tuple<T...>> = (CsvField<std::remove_cvref_t<T>> && ...);
template <class A, class B>
inline constexpr bool is_csv_tuple<std::pair<A, B>> = is_csv_tuple<std::tuple<A, B>>;

template <class T>
concept CsvFields = std::derived_from<T, format::Record> || CsvField<T> || is_csv_tuple<T> ||
                    CsvField<std::ranges::range_value_t<const T>>;

/// Makes lines of CSV, a field at a time.
class CsvWriter {
 public:
  CsvWriter(std::vector<std::string> columns, const format::CsvWriteOptions& options);

  Bytes header();

  template <CsvFields Row>
  Bytes line_of(const Row& row) {
    begin();
    if constexpr (std::derived_from<Row, format::Record>) {
      for (const auto& column : columns_) add_text(row[column]);
    } else if constexpr (CsvField<Row>) {
      add(row);
    } else if constexpr (is_csv_tuple<Row>) {
      std::apply([&](const auto&... fields) { (add(fields), ...); }, row);
    } else {
      for (const std::ranges::range_value_t<const Row>& field : row) add(field);
    }
    return copy_bytes(end());
  }

 private:
  template <CsvField T>
  void add(const T& field) {
    if constexpr (ByteChunk<T>) {
      add_text(field);
    } else if constexpr (std::same_as<T, char>) {
      add_text({&field, 1});
    } else if constexpr (std::same_as<T, bool>) {
      add_text(field ? "true" : "false");
    } else if constexpr (std::is_arithmetic_v<T>) {
      std::array<char, 48> digits;
      add_number({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), field).ptr});
    } else if constexpr (std::convertible_to<T, std::chrono::year_month_day>) {
      add_date(field);
    } else if constexpr (CalendarValue<T>) {
      const auto whole = std::chrono::floor<std::chrono::seconds>(field);
      add_time(whole, std::chrono::duration_cast<Duration>(field - whole));
    } else if (field) {
      add(*field);
    } else {
      add_text("");
    }
  }

  void begin();
  void add_text(std::string_view text);
  void add_number(std::span<char> digits);
  void add_date(std::chrono::sys_days date);
  void add_time(std::chrono::sys_seconds time, Duration fraction);
  void append(std::string_view field, bool quoted);
  [[nodiscard]] bool needs_quotes(std::string_view field) const;
  std::string_view end();

  std::vector<std::string> columns_;
  format::CsvWriteOptions options_;
  char decimal_mark_;
  ByteSet special_{"\",;"};  // with any that a reader could take for the separator
  std::string line_;
  std::string field_;  // kept for its room
  std::size_t count_ = 0;
  bool in_header_ = false;
};

}  // namespace detail
}  // namespace penstock
