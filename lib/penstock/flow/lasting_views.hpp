#pragma once

#include <penstock/core/operator.hpp>

#include <utility>

namespace penstock::detail {

template <class In>
struct LastingViews : Stage<In, In> {
  static constexpr bool vouches_for_views = true;

  PENSTOCK_INLINE Ack push(In&& element, auto& next) { return next.push(std::move(element)); }
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Says that the views in its elements, such as a `std::string_view`, are of something that outlasts the
/// stream. Otherwise a view that a function makes of an element with memory of its own may not be kept.
///
///     source::single(std::string{"7"}) |
///         flow::map([](const std::string& x) { return std::string_view{x.empty() ? "none" : "some"}; }) |
///         flow::lasting_views() | flow::boundary()   // some
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
inline auto lasting_views(Where where = Where::current()) {
  return make<detail::LastingViews>({"flow::lasting_views", where});
}

}  // namespace penstock::flow
