#pragma once

#include <penstock/core/stages/constant.hpp>
#include <penstock/flow/filter.hpp>

#include <functional>

namespace penstock::flow {

/// Passes the elements for which `drops(element)` is false.
///
///     source::iota(1, 6) | flow::filter_not([](int x) { return x % 2 == 1; })   // 2 4
///
/// Emits          each element that is not dropped
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          filterNot
template <std::move_constructible P>
auto filter_not(P drops, Where where = Where::current()) {
  auto keeps = std::not_fn(std::move(drops));
  return make<detail::Filter, decltype(keeps)>({"flow::filter_not", where}, std::move(keeps));
}

/// Drops every element, and passes on only how the stream ends.
///
///     source::iota(1, 4) | flow::ignore_elements()   // nothing
///
/// Emits          nothing
/// Backpressures  until downstream asks for an element
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Rx             ignoreElements
inline auto ignore_elements(Where where = Where::current()) {
  using KeepsNothing = detail::Constantly<false>;
  return make<detail::Filter, KeepsNothing>({"flow::ignore_elements", where}, KeepsNothing{});
}

}  // namespace penstock::flow
