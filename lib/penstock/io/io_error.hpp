#pragma once

#include <penstock/core/errors.hpp>

#include <string>
#include <system_error>

namespace penstock {

/// A file or a socket failed. The message names it and the cause.
struct IoError : Error {
  /// `action` is such as `cannot open data.txt`.
  IoError(const std::string& action, std::error_code cause)
      : Error(action + ": " + cause.message()), code(cause) {}
  IoError(const std::string& action, int error_number)
      : IoError(action, {error_number, std::generic_category()}) {}

  std::error_code code;  ///< compares with `std::errc`
};

}  // namespace penstock
