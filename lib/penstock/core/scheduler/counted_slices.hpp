#pragma once

#include <penstock/core/support/one_copy.hpp>

namespace penstock::detail {

/// While it is set, this thread's slices end after a number of steps rather than a time, so that
/// actors take their turns alike on every run and every machine.
PENSTOCK_ONE_COPY inline constinit thread_local bool counted_slices = false;

}  // namespace penstock::detail
