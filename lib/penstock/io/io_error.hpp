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
  /// For a `cause` that the system has no words for. `kind` is the nearest that it has.
  IoError(const std::string& action, const std::string& cause, std::errc kind)
      : Error(action + ": " + cause), code(std::make_error_code(kind)) {}

  std::error_code code;  ///< compares with `std::errc`
};

}  // namespace penstock
