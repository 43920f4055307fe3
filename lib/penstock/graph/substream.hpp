#pragma once

#include <penstock/core/feed.hpp>
#include <penstock/graph/detail/flat_map.hpp>

#include <chrono>
#include <functional>
#include <limits>
#include <utility>

namespace penstock {

/// A part of a stream that is itself an element. It is a source that must be run, once, while the
/// stream it came from still runs. To discard one, run it through `flow::take(0)`.
template <Element T>
using Substream = detail::FeedSource<T>;

/// A substream was dropped, or was kept for too long, without being run.
struct SubstreamNotRun : Error {
  using Error::Error;
};

struct SubstreamOptions {
  Duration run_within = std::chrono::seconds{5};  ///< a substream that is not run by then fails the stream
};

namespace detail {

template <class F>
struct EachThrough {
  F flow;

  template <class S>
  auto operator()(S substream) const {
    return std::move(substream) | flow;
  }
};

template <class In, bool Aloud, class F>
auto needs(Generic<FlatMapMerge, EachThrough<F>>* /*stage*/) {
  PENSTOCK_NEED(
      "merge_substreams or concat_substreams: an element must be a substream, as from flow::group_by",
      AnySource<Blueprint<typename In::Part>>)
  PENSTOCK_NEED_ACCEPTED(typename F::Part, OutOf<typename In::Part, void>)
  return Met{};
}

template <class In, bool Aloud, class F, class Rule>
auto needs(Generic<FlatMapOne, EachThrough<F>, Rule>* /*stage*/) {
  PENSTOCK_NEED_MET(Generic<FlatMapMerge, EachThrough<F>>, In)
  return Met{};
}

inline constexpr std::size_t every_substream = std::numeric_limits<std::size_t>::max();

}  // namespace detail

namespace flow {

/// Runs each substream through a fresh copy of `each`, and merges the results. To use the key of a
/// group, use `flat_map_merge`.
///
///     source::iota(1, 6) | flow::group_by(2, [](int x) { return x % 2; }) |
///         flow::merge_substreams(flow::take(1))   // 1 2
///
/// Emits          when any substream does
/// Backpressures  never; the substreams do
/// Completes      when upstream and all substreams have; fails as soon as any of them does
/// Cancels        upstream and all substreams, when downstream does
/// Holds          one run of `each` for every open substream, of which `group_by` has a limit
/// Pekko          mergeSubstreams
template <AnyFlow F>
auto merge_substreams(F each, Where where = Where::current()) {
  return make<detail::FlatMapMerge, detail::EachThrough<F>>(
      {"flow::merge_substreams", where}, detail::every_substream, detail::EachThrough<F>{std::move(each)});
}

inline auto merge_substreams(Where where = Where::current()) {
  return make<detail::FlatMapMerge, std::identity>({"flow::merge_substreams", where}, detail::every_substream,
                                                   std::identity{});
}

/// The same, for up to `parallelism` substreams at once. A `group_by` with more open groups than
/// that fails as a `Deadlock`.
///
///     source::iota(1, 6) | flow::split_after([](int x) { return x % 2 == 0; }) |
///         flow::merge_substreams(2, flow::fold(0, std::plus{}))   // 3 7 5
///
/// Emits          when any running substream does
/// Backpressures  while `parallelism` substreams run
/// Completes      when upstream and all substreams have; fails as soon as any of them does
/// Cancels        upstream and all substreams, when downstream does
/// Holds          `parallelism` runs of `each`
/// Pekko          mergeSubstreamsWithParallelism
template <AnyFlow F>
auto merge_substreams(Count parallelism, F each, Where where = Where::current()) {
  require(parallelism.value > 0, "flow::merge_substreams needs a parallelism of at least 1");
  return make<detail::FlatMapMerge, detail::EachThrough<F>>(
      {"flow::merge_substreams", where}, parallelism.value, detail::EachThrough<F>{std::move(each)});
}

/// Runs each substream through a fresh copy of `each`, one after another. After a `group_by` whose
/// keys interleave, it fails as a `Deadlock` where Akka hangs.
///
///     source::iota(1, 6) | flow::split_when([](int x) { return x % 2 == 0; }) |
///         flow::concat_substreams(flow::fold(0, std::plus{}))   // 1 5 9
///
/// Emits          when the running substream does
/// Backpressures  until that has completed, and when downstream does
/// Completes      when upstream and the last substream have; fails if a substream does
/// Cancels        upstream and the running substream, when downstream does
/// Holds          one run of `each`
/// Pekko          concatSubstreams
/// Rx             concatAll
template <AnyFlow F>
auto concat_substreams(F each, Where where = Where::current()) {
  return make<detail::FlatMapOne, detail::EachThrough<F>, detail::Newcomers<detail::Newcomer::waits>>(
      {"flow::concat_substreams", where}, detail::EachThrough<F>{std::move(each)});
}

inline auto concat_substreams(Where where = Where::current()) {
  return make<detail::FlatMapOne, std::identity, detail::Newcomers<detail::Newcomer::waits>>(
      {"flow::concat_substreams", where}, std::identity{});
}

}  // namespace flow
}  // namespace penstock
