#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/constant.hpp>
#include <penstock/core/stages/emit.hpp>
#include <penstock/core/stages/supervision.hpp>
#include <penstock/flow/detail/timers.hpp>

#include <optional>

namespace penstock::detail {

template <class In, class Value, class Add, class IsDue>
struct AggregateWithBoundary : Stage<In, Value> {
  Value empty;
  Add add;
  std::optional<Periods> periods;
  IsDue is_due;
  std::optional<Value> value{};
  bool closed = false;

  void start(Context& context) {
    if (periods) periods->begin_once(context);
  }
  [[nodiscard]] bool holding() const { return value.has_value(); }
  void complete(auto& next) { next.context().cut_short() ? fail(nullptr, next) : void(closed = true); }
  void fail(const std::exception_ptr& /*error*/, auto& /*next*/) {
    if (!closed) value.reset();
  }
  void restart() { value.reset(); }

  Ack ready(auto& next) {
    if (periods && periods->ended(next.context()) && value && !closed) {
      try {
        closed = std::invoke(is_due, std::as_const(*value));
      } catch (...) {
        if (fail_unless_supervised(next) == Directive::restart) restart();
      }
    }
    return emit(next);
  }

  Ack push(In&& element, auto& next) {
    if (value) {
      closed = std::invoke(add, *value, std::move(element));
    } else {
      Value first = empty;  // kept only if `add` does not throw
      closed = std::invoke(add, first, std::move(element));
      value.emplace(std::move(first));
    }
    return emit(next);
  }

  Ack emit(auto& next) {
    if (value && closed && next.wants()) {
      closed = false;
      emit_held(value, next);
    }
    if (value && !closed && periods) periods->watch(next.context());
    return closed ? Ack::pause : Ack::more;
  }

  void persist(Archive& archive) {
    archive.calls<Add, Value&, In>();
    archive(value, closed);
    if (periods) periods->persist(archive);
  }
};

template <class In, bool Aloud, class Value, class Add, class IsDue>
auto needs(Generic<AggregateWithBoundary, Value, Add, IsDue>* /*stage*/) {
  PENSTOCK_NEED_PREDICATE("flow::aggregate_with_boundary", "`add`", "(value&, element)", Add, Value&, In)
  PENSTOCK_NEED_PREDICATE("flow::aggregate_with_boundary", "`is_due`", "(value)", IsDue, const Value&)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Adds elements to a copy of `empty` with `add(value, element)`, which changes `value` in place,
/// and emits that when `add` returns true. Then it starts on another copy.
///
///     source::iota(1, 6) | flow::aggregate_with_boundary(0, [](int& sum, int x) { return (sum += x) > 4; })
///     // 6 9
///
/// Emits          a value that is closed, on demand
/// Backpressures  while such a value is not wanted
/// Completes      when upstream has, and the last value is out; a failure discards one that is unfinished
/// Cancels        when downstream does
/// Holds          one value
/// Pekko          aggregateWithBoundary
template <Copyable Value, std::move_constructible Add>
auto aggregate_with_boundary(Value empty, Add add, Where where = Where::current()) {
  return make<detail::AggregateWithBoundary, Value, Add, detail::Constantly<false>>(
      {"flow::aggregate_with_boundary", where}, std::move(empty), std::move(add),
      std::optional<detail::Periods>{}, detail::Constantly<false>{});
}

/// The same, and a value is also closed if `is_due(value)`, which is asked once each `interval`.
///
///     source::tick(10ms) | flow::take(5) |
///         flow::aggregate_with_boundary(0, [](int& n, auto) { return ++n == 9; },
///                                       35ms, [](int n) { return n > 1; })
///     // 3 2
///
/// Emits          a value that is closed, on demand
/// Backpressures  while such a value is not wanted
/// Completes      when upstream has, and the last value is out; a failure discards one that is unfinished
/// Cancels        when downstream does
/// Holds          one value
/// Pekko          aggregateWithBoundary
template <Copyable Value, std::move_constructible Add, std::move_constructible IsDue>
auto aggregate_with_boundary(Value empty, Add add, Duration interval, IsDue is_due,
                             Where where = Where::current()) {
  require(interval > Duration::zero(), "flow::aggregate_with_boundary needs an interval above zero");
  return make<detail::AggregateWithBoundary, Value, Add, IsDue>(
      {"flow::aggregate_with_boundary", where}, std::move(empty), std::move(add),
      std::optional{detail::Periods{interval}}, std::move(is_due));
}

}  // namespace penstock::flow
