#pragma once

#include <penstock/core/blueprint/observer.hpp>

#include <string_view>

namespace penstock::detail::survey {

/// The name under which the user wrote the stage, where its label has that of a more general one.
const char* kind_of(const StageNote& stage);

/// Whether a stage of this kind is known to touch nothing outside its stream. A function that it is
/// given to compute with is taken at its word; one that is there for its effect is not.
bool is_pure(std::string_view kind);

/// Whether it emits one element for each that it takes, though perhaps later.
bool is_one_for_one(std::string_view kind);

}  // namespace penstock::detail::survey
