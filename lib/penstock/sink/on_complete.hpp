#pragma once

#include <penstock/core/stages/do_finally.hpp>
#include <penstock/sink/for_each.hpp>

#include <exception>

namespace penstock::sink {

/// Drops every element, and calls `f` once with how the stream ended: a `std::exception_ptr` that is
/// null after completion. Gives a `Future<void>` of the same, which is ready once `f` has returned.
///
///     source::iota(1, 4) | sink::on_complete([](std::exception_ptr error) { std::clog << !error; })
///     // done
///
/// Backpressures  never
/// Cancels        never
/// Holds          nothing
/// Pekko          Sink.onComplete
template <std::move_constructible F>
auto on_complete(F f, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUNCTION("sink::on_complete", "the function", "(std::exception_ptr)", F, std::exception_ptr)
  return flow::make<detail::Finally, F>({"sink::on_complete", where}, std::move(f)) | ignore(where);
}

}  // namespace penstock::sink
