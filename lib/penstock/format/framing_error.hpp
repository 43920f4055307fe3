#pragma once

#include <penstock/core/errors.hpp>

namespace penstock {

/// A frame is too long, malformed or cut off. The message says which frame, counting from 1.
struct FramingError : Error {
  using Error::Error;
};

}  // namespace penstock
