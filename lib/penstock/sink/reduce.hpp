#pragma once

#include <penstock/core/stages/fold_while.hpp>
#include <penstock/core/stages/reduce.hpp>

#include <functional>
#include <optional>

namespace penstock::detail {

/// Keeps the least element, or the greatest; of equals, the earlier.
template <class In, class Less, class Greatest>
struct KeepExtreme : Stage<In, In> {
  Less less;
  std::optional<In> best{};

  Ack push(In&& element, auto& /*next*/) {
    if (!best || is_better(element, *best)) best.emplace(std::move(element));
    return Ack::more;
  }
  void complete(auto& next) { emit_result(best, next); }
  void restart() { best.reset(); }

  bool is_better(const In& one, const In& other) {
    return Greatest::value ? std::invoke(less, other, one) : std::invoke(less, one, other);
  }

  void persist(Archive& archive) { archive(best); }
};

template <class In, bool Aloud, class Less, class Greatest>
auto needs(Generic<KeepExtreme, Less, Greatest>* /*stage*/) {
  PENSTOCK_NEED_PREDICATE("sink::min or max", "the comparison", "(element, element)", Less, const In&,
                          const In&)
  return Met{};
}

template <class In, bool Aloud, class Greatest>
auto needs(Generic<KeepExtreme, std::less<>, Greatest>* /*stage*/) {
  PENSTOCK_NEED("sink::min or max: the elements have no operator<; pass a comparison",
                std::predicate<std::less<>, const In&, const In&>)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::sink {

/// As `fold`, starting from the first element. The `Future` fails with `NoSuchElement` if there is none.
///
///     source::iota(1, 5) | sink::reduce(std::multiplies{})   // 24
///
/// Backpressures  while `f` runs
/// Cancels        if `f` throws
/// Holds          the value so far
/// Pekko          Sink.reduce
/// Rx             reduce
template <std::move_constructible F>
auto reduce(F f, Where where = Where::current()) {
  return result_of(flow::make<detail::ReduceElements, F>({"sink::reduce", where}, std::move(f)));
}

/// Gives a `Future` of what `flow::fold_while` emits.
///
///     source::iota(1, 100) | sink::fold_while(0, [](int sum) { return sum < 8; }, std::plus{})   // 10
///
/// Backpressures  while `f` runs
/// Cancels        at the first new value for which `goes_on(value)` is false
/// Holds          the value so far
/// Pekko          Sink.foldWhile
template <Element Value, std::move_constructible P, std::move_constructible F>
auto fold_while(Value start, P goes_on, F f, Where where = Where::current()) {
  return result_of(flow::make<detail::FoldWhile, Value, P, F>({"sink::fold_while", where}, std::move(start),
                                                              std::move(goes_on), std::move(f)));
}

/// Gives a `Future` of the least element, the first of equals. It fails with `NoSuchElement` if there is
/// none.
///
///     source::from({2, 1, 3}) | sink::min()   // 1
///
/// Backpressures  never
/// Cancels        if `less` throws
/// Holds          one element
/// Rx             min
template <std::move_constructible Less = std::less<>>
auto min(Less less = {}, Where where = Where::current()) {
  return result_of(
      flow::make<detail::KeepExtreme, Less, std::false_type>({"sink::min", where}, std::move(less)));
}

/// As `min`, for the greatest element.
///
///     source::from({2, 3, 1}) | sink::max()   // 3
///
/// Backpressures  never
/// Cancels        if `less` throws
/// Holds          one element
/// Rx             max
template <std::move_constructible Less = std::less<>>
auto max(Less less = {}, Where where = Where::current()) {
  return result_of(
      flow::make<detail::KeepExtreme, Less, std::true_type>({"sink::max", where}, std::move(less)));
}

}  // namespace penstock::sink
