#pragma once

#include <penstock/core/engine/engine.hpp>

#include <optional>
#include <string>

#include "spec.hpp"

namespace conformance {

/// Runs a case, with a boundary between all stages if `cut`, and says how its outcome is wrong, if it is.
std::optional<std::string> find_mismatch(penstock::Engine& engine, const Spec& spec, bool cut);

}  // namespace conformance
