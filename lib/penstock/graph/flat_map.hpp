#pragma once

#include <penstock/graph/detail/flat_map.hpp>

#include <concepts>
#include <functional>
#include <utility>

namespace penstock::flow {

/// Runs the source `f(element)` for each element, one after another, and emits their elements.
/// Their materialized values are dropped. Unlike in Akka, a failure from upstream waits for the
/// source that is running.
///
///     source::iota(1, 4) | flow::flat_map_concat([](int n) { return source::iota(0, n); })   // 0 0 1 0 1 2
///
/// Emits          when the running source does
/// Backpressures  until that has completed, and when downstream does
/// Completes      when upstream and the last source have; fails if a source does
/// Cancels        upstream and the running source, when downstream does
/// Holds          one run of a source
/// Pekko          flatMapConcat
/// Rx             concatMap
template <std::move_constructible F>
auto flat_map_concat(F f, Where where = Where::current()) {
  return make<detail::FlatMapOne, F, detail::Newcomers<detail::Newcomer::waits>>(
      {"flow::flat_map_concat", where}, std::move(f));
}

/// Runs the source `f(element)` for each element, up to `breadth` at once, and emits their elements
/// as they come. Each is materialized while its element is being handled, and runs in this island.
///
///     source::iota(1, 3) | flow::flat_map_merge(4, [](int n) { return source::iota(0, n); })   // 0 0 1
///
/// Emits          when any running source does; without demand for all, they take turns
/// Backpressures  while `breadth` sources run
/// Completes      when upstream and all sources have; fails as soon as any of them does
/// Cancels        upstream and all sources, when downstream does
/// Holds          `breadth` runs of a source
/// Pekko          flatMapMerge
/// Rx             flatMap
template <std::move_constructible F>
auto flat_map_merge(Count breadth, F f, Where where = Where::current()) {
  require(breadth.value > 0, "flow::flat_map_merge needs a breadth of at least 1");
  return make<detail::FlatMapMerge, F>({"flow::flat_map_merge", where}, breadth.value, std::move(f));
}

/// `flat_map_merge` for elements that are sources already.
///
///     source::from({source::iota(1, 3), source::iota(7, 9)}) | flow::flatten_merge(2)   // 1 2 7 8
///
/// Emits          when any running source does
/// Backpressures  while `breadth` sources run
/// Completes      when upstream and all sources have; fails as soon as any of them does
/// Cancels        upstream and all sources, when downstream does
/// Holds          `breadth` runs of a source
/// Pekko          Flow.flattenMerge
/// Rx             mergeAll
inline auto flatten_merge(Count breadth, Where where = Where::current()) {
  require(breadth.value > 0, "flow::flatten_merge needs a breadth of at least 1");
  return make<detail::FlatMapMerge, std::identity>({"flow::flatten_merge", where}, breadth.value,
                                                   std::identity{});
}

/// Runs the source `f(element)` for each element, and cancels the one before it.
///
///     source::iota(1, 4) | flow::switch_map([](int x) {
///       return source::single(x) | flow::concat(source::never<int>());
///     }) | flow::take(3)   // 1 2 3
///
/// Emits          when the latest source does
/// Backpressures  only while no source runs and downstream does
/// Completes      when upstream and the last source have; fails as soon as either does
/// Cancels        a source when the next element comes; all when downstream does
/// Holds          one run of a source
/// Pekko          switchMap
/// Rx             switchMap
template <std::move_constructible F>
auto switch_map(F f, Where where = Where::current()) {
  return make<detail::FlatMapOne, F, detail::Newcomers<detail::Newcomer::takes_over>>(
      {"flow::switch_map", where}, std::move(f));
}

/// Runs the source `f(element)`, and drops the elements that come while it runs.
///
///     source::iota(1, 4) | flow::exhaust_map([](int x) {
///       return source::tick(1s) | flow::take(2) | flow::map([x](auto) { return x; });
///     })   // 1 1
///
/// Emits          when the running source does
/// Backpressures  only while no source runs and downstream does
/// Completes      when upstream and the running source have; fails as soon as either does
/// Cancels        upstream and the running source, when downstream does
/// Holds          one run of a source
/// Rx             exhaustMap
template <std::move_constructible F>
auto exhaust_map(F f, Where where = Where::current()) {
  return make<detail::FlatMapOne, F, detail::Newcomers<detail::Newcomer::is_dropped>>(
      {"flow::exhaust_map", where}, std::move(f));
}

struct ConcatMapEagerOptions {
  Count buffer = 16;  ///< how many elements a source may emit before its turn
};

/// As `flat_map_concat`, but up to `breadth` sources run at once, and what they emit before their
/// turn waits. So does a failure.
///
///     source::iota(1, 4) | flow::concat_map_eager(2, [](int n) { return source::iota(0, n); })
///     // 0 0 1 0 1 2
///
/// Emits          the elements of each source, in the order of the sources
/// Backpressures  while `breadth` sources run or wait
/// Completes      when upstream and all sources have
/// Cancels        upstream and all sources, when downstream does
/// Holds          `breadth` runs of a source, and `buffer` elements of each
/// Rx             concatMapEager
template <std::move_constructible F>
auto concat_map_eager(Count breadth, F f, ConcatMapEagerOptions options = {},
                      Where where = Where::current()) {
  require(breadth.value > 0, "flow::concat_map_eager needs a breadth of at least 1");
  return make<detail::FlatMapEager, F>({"flow::concat_map_eager", where}, breadth.value, options.buffer.value,
                                       std::move(f));
}

}  // namespace penstock::flow
