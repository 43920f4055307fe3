#pragma once

#include <penstock/core/scheduler/engine.hpp>

#include <optional>
#include <string>

#include "pipeline.hpp"
#include "spec.hpp"

namespace conformance {

/// Runs a case as a `Pipeline`, and says how its outcome is wrong, if it is.
std::optional<std::string> find_mismatch(penstock::Engine& engine, const Spec& spec, bool cut,
                                         const Flow& hop);

}  // namespace conformance
