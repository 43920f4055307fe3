#pragma once

namespace penstock::detail {

/// Whether `fence_all_threads` works on this system.
bool can_fence_all_threads();

/// Acts as a full memory fence in every thread of the process, so that the busy side of a
/// handshake needs none. It costs a few microseconds.
void fence_all_threads();

}  // namespace penstock::detail
