#pragma once

#include <penstock/core/errors.hpp>

#include <caf/error.hpp>

#include <string>
#include <utility>

namespace penstock {

/// A CAF actor has ended, answered with an error, or sent a message of the wrong type.
struct ActorError : Error {
  ActorError(const std::string& message, caf::error why) : Error(message), reason(std::move(why)) {}

  caf::error reason;  ///< empty if the actor ended normally
};

}  // namespace penstock
