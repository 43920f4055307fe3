#pragma once

#include <penstock/core/operator.hpp>

namespace penstock::flow {

struct BoundaryOptions {
  Count buffer = 0;  ///< a fixed window, in elements; 0 lets it size itself
};

/// Cuts the stream: what comes before and what comes after run in different actors. The window
/// sizes itself to about 200 µs of downstream's work.
///
///     source::iota(1, 4) | flow::boundary()   // 1 2 3
///
/// Emits          each element as soon as it is written and wanted, in order
/// Backpressures  when the window is full
/// Completes      or fails after the elements that came before
/// Cancels        when downstream does, and drops what is in the window
/// Holds          16 to 65,536 elements, but past the first two no more than 4 MiB; or `buffer`
/// Pekko          async
/// Rx             observeOn
inline auto boundary(BoundaryOptions options = {}, Where where = Where::current()) {
  return Blueprint{detail::Cut{{"flow::boundary", where}, options.buffer.value}};
}

}  // namespace penstock::flow
