#pragma once

#include <penstock/core/fifo.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/stages/cursor.hpp>
#include <penstock/core/stages/supervision.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <ranges>

namespace penstock::detail {

template <class In, class F>
struct MapConcat : Stage<In, std::ranges::range_value_t<ResultOf<F, In>>> {
  using Range = ResultOf<F, In>;
  using Out = std::ranges::range_value_t<Range>;
  static constexpr bool saves_rest = std::ranges::forward_range<Range> && Portable<Out> &&
                                     std::convertible_to<std::ranges::range_reference_t<Range>, const Out&>;

  F f;
  std::optional<In> origin{};  // a view may refer to it
  std::optional<Range> range{};
  Cursor<Range> cursor{};
  std::unique_ptr<Fifo<Out>> restored{};  // the rest of a range, from a save

  Ack push(In&& element, auto& next) {
    range.emplace(std::invoke(f, std::move(origin.emplace(std::move(element)))));
    cursor.open(*range);
    return ready(next);
  }

  [[nodiscard]] bool holding() const { return cursor.is_open() || restored; }

  Ack ready(auto& next) {
    if (!cursor.is_open()) return restored ? emit_restored(next) : next.ready();
    try {
      cursor.emit(next);
      if (!cursor.at_end()) return Ack::pause;
    } catch (...) {
      fail_unless_supervised(next);
    }
    cursor.close();
    range.reset();
    origin.reset();
    return next.ready();
  }

  [[gnu::cold]] Ack emit_restored(auto& next) {
    while (!restored->empty() && next.wants()) next.push(restored->pop());
    if (!restored->empty()) return Ack::pause;
    restored.reset();
    return next.ready();
  }

  [[nodiscard]] std::size_t backlog() const { return holding() ? 1 : 0; }
  void persist(Archive& archive) {
    archive.calls<F, In>();
    if constexpr (saves_rest) {
      const auto each = [&](auto put) {
        for (std::size_t i = 0; restored && i < restored->size(); ++i) put((*restored)[i]);
        if (!cursor.is_open()) return;
        for (auto at = cursor.position(); at != std::ranges::end(*range); ++at) put(*at);
      };
      archive.elements<Out>(each, [&](Out&& element) {
        if (!restored) restored = std::make_unique<Fifo<Out>>();
        restored->push(std::move(element));
      });
    }
  }
  [[nodiscard]] bool settled() const { return saves_rest || !holding(); }
};

template <class In, bool Aloud, class F>
auto needs(Generic<MapConcat, F>* /*stage*/) {
  PENSTOCK_NEED_FUNCTION("flow::map_concat", "the function", "(element)", F, In)
  PENSTOCK_NEED(
      "flow::map_concat: the function must return a range; if it returns a source, use flow::flat_map_concat",
      std::ranges::input_range<ResultOf<F, In>>)
  return Met{};
}

template <class In, bool Aloud>
auto needs(Generic<MapConcat, std::identity>* /*stage*/) {
  PENSTOCK_NEED("flow::flatten: an element must be a range; for sources use flow::flatten_merge",
                std::ranges::input_range<In>)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Emits the elements of the range `f(element)` for each element. The range may be lazy or
/// endless, and may be a view of the element if `f` takes that by reference.
///
///     source::iota(1, 3) | flow::map_concat([](int x) { return std::array{x, -x}; })   // 1 -1 2 -2
///
/// Emits          the next element of the range, on demand
/// Backpressures  until the range is used up
/// Completes      when upstream has, and the last range is used up
/// Cancels        when downstream does
/// Holds          one element and its range
/// Pekko          mapConcat
/// Rx             flatMapIterable
template <std::move_constructible F>
auto map_concat(F f, Where where = Where::current()) {
  return make<detail::MapConcat, F>({"flow::map_concat", where}, std::move(f));
}

/// Of a stream of ranges, such as vectors, emits the elements. For a stream of sources, see `flatten_merge`.
///
///     source::from(std::vector<std::vector<int>>{{1, 2}, {}, {3}}) | flow::flatten()   // 1 2 3
///
/// Emits          the next element of the range, on demand
/// Backpressures  until the range is used up
/// Completes      when upstream has, and the last range is used up
/// Cancels        when downstream does
/// Holds          one range
inline auto flatten(Where where = Where::current()) {
  return make<detail::MapConcat, std::identity>({"flow::flatten", where}, std::identity{});
}

}  // namespace penstock::flow
