#pragma once

#include <penstock/format/apache_entry.hpp>
#include <penstock/format/detail/access_fields.hpp>

#include <chrono>
#include <memory>
#include <optional>
#include <string_view>

namespace penstock {

namespace detail {
struct LogLayout;
}

namespace format {

/// The layout of an access log, as the server's configuration gives it. Copies share it.
class LogFormat {
 public:
  /// `text` is the string of Apache's `LogFormat` or nginx's `log_format`, or that whole directive.
  /// `utc_offset` is for a time that names no zone. Throws `std::invalid_argument` if lines in this layout
  /// cannot be read.
  explicit LogFormat(std::string_view text, std::optional<std::chrono::minutes> utc_offset = std::nullopt);

  /// Any field of an entry in this layout, such as `%D` or `$request_time`. The view is of the entry's line.
  /// Throws `std::invalid_argument` if the layout has no such field.
  [[nodiscard]] std::string_view field(const ApacheEntry& entry, std::string_view name) const;

 private:
  friend class ApacheParser;

  /// Fills in the entry from its line.
  void read(ApacheEntry& entry, detail::LogTimeReader& times, const Place& place) const;

  std::shared_ptr<const detail::LogLayout> layout_;
  detail::UtcOffset utc_offset_;
};

}  // namespace format
}  // namespace penstock
