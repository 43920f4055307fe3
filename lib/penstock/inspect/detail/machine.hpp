#pragma once

// What the machine gives a runtime at this moment.

#include <penstock/core/clock.hpp>

#include <cstddef>

namespace penstock {
class Engine;
}

namespace penstock::detail::survey {

/// For each element.
double seconds_to_cross_a_boundary(Engine& engine);

/// How many cores `wanted` streams get, on average, if each computes for `length`.
double free_cores(Engine& engine, std::size_t wanted, Duration length);

}  // namespace penstock::detail::survey
