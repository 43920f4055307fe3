#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace penstock::remote::detail {

struct Address {
  /// Reads `HOST:PORT` or `[IPV6]:PORT`, or throws `std::invalid_argument`.
  static Address parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  std::string host;
  std::uint16_t port = 0;
};

}  // namespace penstock::remote::detail
