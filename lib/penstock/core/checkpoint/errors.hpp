#pragma once

#include <penstock/core/errors.hpp>

namespace penstock {

/// A stage has state that a crash would lose, and the run was asked not to lose any.
struct CannotSave : Error {
  using Error::Error;
};

/// The last save was made by a program with other stages, or with state of other types. It is left as it is.
struct SaveDoesNotFit : Error {
  using Error::Error;
};

}  // namespace penstock
