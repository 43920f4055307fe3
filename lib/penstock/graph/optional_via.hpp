#pragma once

#include <penstock/core/feed.hpp>
#include <penstock/core/inner.hpp>

#include <algorithm>
#include <concepts>
#include <optional>
#include <utility>

namespace penstock::detail {

template <class In, class Via>
struct OptionalVia : Stage<In, std::optional<ElementOf<Via, typename In::value_type>>> {
  using T = typename In::value_type;
  using Answer = ElementOf<Via, T>;
  Via via;
  Feed<T> feed{};
  Inner<decltype(std::declval<FeedSource<T>>() | std::declval<Via>())> inner{};
  bool awaited = false;

  auto materialize(Materializer& materializer) { return inner.prepare(materializer, feed.open() | via); }
  void start(Context& context) {
    feed.start(context);
    inner.start(context);
  }

  Ack push(In&& element, auto& next) {
    if (!element) return next.push(std::optional<Answer>{});
    feed.push(std::move(*element));
    awaited = true;
    return ready(next);
  }

  [[nodiscard]] bool holding() const { return awaited; }

  Ack ready(auto& next) {
    inner.poll(awaited ? next.ready() : Ack::pause, [&](Answer&& answer) {
      awaited = false;
      return std::max(next.push(std::optional<Answer>{std::move(answer)}), Ack::pause);
    });
    if (inner.done()) return next.fail(inner.failure());
    return awaited ? Ack::pause : next.ready();
  }
};

template <class In, bool Aloud, class Via>
auto needs(Generic<OptionalVia, Via>* /*stage*/) {
  PENSTOCK_NEED("flow::optional_via: an element must be a std::optional",
                std::same_as<In, std::optional<typename In::value_type>>)
  PENSTOCK_NEED_ACCEPTED(typename Via::Part, typename In::value_type)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Sends the value of each `std::optional` through `via`, one at a time, and lets the empty ones go
/// past in their places. `via` must emit one element for each that it takes.
///
///     source::from(std::vector<std::optional<int>>{1, {}, 3}) | flow::optional_via(flow::map(std::negate{}))
///     // -1 none -3
///
/// Emits          each empty element at once, and the others when `via` has answered
/// Backpressures  when downstream does, and until `via` has answered
/// Completes      when upstream has and the last answer is out, or when `via` does
/// Cancels        when downstream does, or `via` ends
/// Holds          one element
/// Pekko          optionalVia
template <AnyFlow Via>
auto optional_via(Via via, Where where = Where::current()) {
  return make<detail::OptionalVia, Via>({"flow::optional_via", where}, std::move(via));
}

}  // namespace penstock::flow
