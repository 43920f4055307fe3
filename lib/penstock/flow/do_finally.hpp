#pragma once

#include <penstock/core/stages/do_finally.hpp>

namespace penstock::flow {

/// Calls `f` once in each run, when the stream ends at this point, however it does. `f` takes nothing,
/// or a `std::exception_ptr` as `watch_termination` would give it. What it throws is logged.
///
///     source::iota(1, 3) | flow::do_finally([] { std::clog << "over"; })   // 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Rx             doFinally
template <std::move_constructible F>
auto do_finally(F f, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED("flow::do_finally: the function must take no arguments, or a std::exception_ptr",
                detail::EndingHandler<F>)
  return make<detail::Finally, F>({"flow::do_finally", where}, std::move(f));
}

/// Calls `f` if downstream cancels, or the run is stopped, before upstream has ended. `f` takes nothing,
/// or the cause as a `std::exception_ptr`, which is null if downstream just had enough.
///
///     source::iota(1, 9) | flow::do_on_cancel([] { std::clog << "enough"; }) | flow::take(2)   // 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          doOnCancel
/// Rx             doOnCancel
template <std::move_constructible F>
auto do_on_cancel(F f, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED("flow::do_on_cancel: the function must take no arguments, or a std::exception_ptr",
                detail::EndingHandler<F>)
  return make<detail::DoOnCancel, F>({"flow::do_on_cancel", where}, std::move(f));
}

}  // namespace penstock::flow
