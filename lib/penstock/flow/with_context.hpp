#pragma once

#include <penstock/flow/filter.hpp>
#include <penstock/flow/map.hpp>

#include <functional>
#include <utility>

namespace penstock {

/// A stream whose elements each carry a context, such as an offset to commit, beside their data.
/// The `_data` operators work on the data and keep the context with it; any other sees the pairs.
template <Element Out, Element Ctx, class Mat = NotUsed>
using SourceWithContext = Source<std::pair<Out, Ctx>, Mat>;
template <Element In, Element Out, Element Ctx, class Mat = NotUsed>
using FlowWithContext = Flow<std::pair<In, Ctx>, std::pair<Out, Ctx>, Mat>;

namespace detail {

template <class T>
concept HasContext = std::derived_from<T, std::pair<typename T::first_type, typename T::second_type>>;

template <class F>
struct AttachContext {
  [[no_unique_address]] F extract;

  template <Element T>
  auto operator()(T&& data) {
    auto context = std::invoke(extract, std::as_const(data));
    return std::pair<T, decltype(context)>{std::forward<T>(data), std::move(context)};
  }
};

template <class In, bool Aloud, class F>
auto needs(Generic<Map, AttachContext<F>>* /*stage*/) {
  PENSTOCK_NEED_MAPPING("flow::with_context", "the function", "(element)", F, const In&)
  return Met{};
}

template <class F>
struct MapData {
  [[no_unique_address]] F f;

  template <class T, class Ctx>
  std::pair<ResultOf<F, T>, Ctx> operator()(std::pair<T, Ctx>&& element) {
    return {std::invoke(f, std::move(element.first)), std::move(element.second)};
  }
};

template <class In, bool Aloud, class F>
auto needs(Generic<Map, MapData<F>>* /*stage*/) {
  PENSTOCK_NEED("flow::map_data: an element must be a std::pair of data and context", HasContext<In>)
  PENSTOCK_NEED_MAPPING("flow::map_data", "the function", "(data)", F, typename In::first_type)
  return Met{};
}

template <class P>
struct TestData {
  [[no_unique_address]] P keeps;

  template <class T, class Ctx>
  bool operator()(const std::pair<T, Ctx>& element) {
    return std::invoke(keeps, element.first);
  }
};

template <class In, bool Aloud, class P>
auto needs(Generic<Filter, TestData<P>>* /*stage*/) {
  PENSTOCK_NEED("flow::filter_data: an element must be a std::pair of data and context", HasContext<In>)
  PENSTOCK_NEED_PREDICATE("flow::filter_data", "the predicate", "(data)", P, const typename In::first_type&)
  return Met{};
}

}  // namespace detail

namespace flow {

/// Emits a `std::pair` of each element, the data, and `extract(element)`, its context.
///
///     source::iota(1, 3) | flow::with_context([](int x) { return x * 100; })   // (1,100) (2,200)
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          Source.asSourceWithContext
template <std::move_constructible F>
auto with_context(F extract, Where where = Where::current()) {
  return make<detail::Map, detail::AttachContext<F>>({"flow::with_context", where},
                                                     detail::AttachContext<F>{std::move(extract)});
}

/// As `map`, on the data of each pair of data and context.
///
///     source::single(std::pair{1, 'a'}) | flow::map_data(std::negate{})   // (-1,a)
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          SourceWithContext
template <std::move_constructible F>
auto map_data(F f, Where where = Where::current()) {
  return make<detail::Map, detail::MapData<F>>({"flow::map_data", where}, detail::MapData<F>{std::move(f)});
}

/// As `filter`, on the data of each pair of data and context. A dropped element takes its context along.
///
///     source::from({std::pair{1, 'a'}, {2, 'b'}}) | flow::filter_data([](int x) { return x > 1; })
///     // (2,b)
///
/// Emits          each pair whose data is kept
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          FlowWithContext
template <std::move_constructible P>
auto filter_data(P keeps, Where where = Where::current()) {
  return make<detail::Filter, detail::TestData<P>>({"flow::filter_data", where},
                                                   detail::TestData<P>{std::move(keeps)});
}

}  // namespace flow
}  // namespace penstock
