#pragma once

#include <penstock/core/awaited.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/stages/accumulator.hpp>
#include <penstock/core/stages/supervision.hpp>

#include <optional>
#include <type_traits>

namespace penstock::detail {

template <class In, class Value, class F, class EmitsEach>
struct FoldAsync : Stage<In, Value> {
  static constexpr bool scans = EmitsEach::value;
  Value value;
  F f;
  std::optional<Value> first{};  // for a restart
  Awaited<typename ResultOf<F, Value, In>::Value> step{};
  bool owes_value = scans;

  void start(Context& context) {
    require_copy_if_supervised<Value>(context);
    if (context.supervised() && !first) first.emplace(hand_over(value, context));
  }
  [[nodiscard]] bool holding() const { return owes_value || !step.empty(); }
  void complete(auto& next) { owes_value = owes_value || (!scans && !next.context().cut_short()); }
  void restart() {
    if constexpr (Copyable<Value>) value = *first;
    owes_value = owes_value || scans;
  }

  Ack push(In&& element, auto& next) {
    step = Awaited{std::invoke(f, hand_over(value, next.context()), std::move(element))};
    return ready(next);
  }

  Ack ready(auto& next) {
    if (!step.empty()) {
      if (!step.poll(next.context())) return Ack::pause;
      try {
        value = step.take().get();
        owes_value = owes_value || scans;
      } catch (...) {
        if (fail_unless_supervised(next) == Directive::restart) restart();
      }
    }
    if (!next.wants() || !std::exchange(owes_value, false)) return next.ready();
    return next.push(std::conditional_t<scans, const Value&, Value&&>(value));
  }

  [[nodiscard]] std::size_t backlog() const { return !scans ? unknown_backlog : holding() ? 1 : 0; }
  [[nodiscard]] bool settled() const { return step.empty(); }
  void persist(Archive& archive) {
    archive.calls<F, Value, In>();
    if constexpr (Copyable<Value>) {
      if (archive.restoring()) first.emplace(value);
    }
    archive(value);
    if constexpr (scans) archive(owes_value);
  }
};

template <class In, bool Aloud, class Value, class F, class EmitsEach>
auto needs(Generic<FoldAsync, Value, F, EmitsEach>* /*stage*/) {
  PENSTOCK_NEED_FUTURE("flow::fold_async or scan_async", "the function", "(value so far, element)", F, Value,
                       In)
  PENSTOCK_NEED_WIDE_START("flow::fold_async or scan_async", "the start value",
                           typename ResultOf<F, Value, In>::Value, Value)
  PENSTOCK_NEED("flow::fold_async or scan_async: the Future must hold the type of the start value",
                PassesAs<typename ResultOf<F, Value, In>::Value, Value>)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// As `fold`, where `f(value so far, element)` returns a `Future` of the next value.
///
///     source::iota(1, 4) | flow::fold_async(0, [](int sum, int x) { return ready_future(sum + x); })   // 6
///
/// Emits          once, when upstream has completed and the last future is ready
/// Backpressures  while a future is not ready, and until downstream wants the result
/// Completes      with the result; fails with a future that does
/// Cancels        when downstream does
/// Holds          the value so far, and one future
/// Pekko          foldAsync
template <Element Value, std::move_constructible F>
auto fold_async(Value start, F f, Where where = Where::current()) {
  return make<detail::FoldAsync, Value, F, std::false_type>({"flow::fold_async", where}, std::move(start),
                                                            std::move(f));
}

/// As `scan`, where `f(value so far, element)` returns a `Future` of the next value.
///
///     source::iota(1, 4) | flow::scan_async(0, [](int sum, int x) { return ready_future(sum + x); })
///     // 0 1 3 6
///
/// Emits          `start` on the first demand, then the value of each future
/// Backpressures  while a future is not ready, and when downstream does
/// Completes      when upstream has, and the last value is out; fails with a future that does
/// Cancels        when downstream does
/// Holds          the value so far, and one future
/// Pekko          scanAsync
template <Copyable Value, std::move_constructible F>
auto scan_async(Value start, F f, Where where = Where::current()) {
  return make<detail::FoldAsync, Value, F, std::true_type>({"flow::scan_async", where}, std::move(start),
                                                           std::move(f));
}

}  // namespace penstock::flow
