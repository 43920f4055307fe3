#pragma once

// What `flow::window_by_time` can make of the elements of a window, in whatever order they come.

#include <penstock/core/blueprint/needs.hpp>
#include <penstock/core/count.hpp>
#include <penstock/core/elements.hpp>
#include <penstock/core/stages/key.hpp>
#include <penstock/core/support/fields.hpp>
#include <penstock/hot/detail/sums.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace penstock {

namespace detail {
template <class A, class In>
using StateOf = std::decay_t<decltype(std::declval<A&>().start(std::declval<const In&>()))>;
}

/// Sums elements up in a state that can be merged with another. The result must not depend on the order in
/// which elements are added, or states merged.
///
///     State  start(const In&);              // the state of one element
///     void   merge(State&, const State&);
///     void   add(State&, const In&);        // optional: a quicker way to merge with `start(element)`
///     Result result(State);                 // optional: without it, the state is the result
template <class A, class In>
concept Aggregate = std::move_constructible<A> && std::copyable<detail::StateOf<A, In>> &&
                    requires(A& aggregate, detail::StateOf<A, In>& state) {
                      { aggregate.merge(state, std::as_const(state)) } -> std::same_as<void>;
                    };

namespace detail {

template <class A, class State, class In>
void add_to(A& aggregate, State& state, const In& element) {
  if constexpr (requires { aggregate.add(state, element); }) {
    aggregate.add(state, element);
  } else {
    aggregate.merge(state, aggregate.start(element));
  }
}

template <class A, class State>
auto result_from(A& aggregate, State state) {
  if constexpr (requires { aggregate.result(std::move(state)); }) {
    return aggregate.result(std::move(state));
  } else {
    return state;
  }
}

template <class A, class In>
using AggregateResult = decltype(result_from(std::declval<A&>(), std::declval<StateOf<A, In>>()));

struct CountAggregate {
  static std::size_t start(const auto& /*element*/) { return 1; }
  static void merge(std::size_t& count, std::size_t more) { count += more; }
};

template <class F>
struct SumAggregate {
  F value_of;

  template <class In>
    requires Meets<SumAggregate, In>
  auto start(const In& element) {
    return sum_of_one(std::invoke(value_of, element));
  }
  static void merge(auto& sum, const auto& more) { add_sums(sum, more); }
  static auto result(const auto& sum) { return total_of(sum); }
};

template <class In, bool Aloud, class F>
auto needs(SumAggregate<F>* /*aggregate*/) {
  PENSTOCK_NEED_FUNCTION("agg::sum", "the function", "(element)", F, const In&)
  PENSTOCK_NEED(
      "agg::sum: the value must be copyable and have an operator+=; pass a function that returns a number",
      Summable<ResultOf<F, const In&>>)
  return Met{};
}

template <class Sum>
struct SumAndCount {
  Sum sum;
  std::int64_t count;
};

template <class F>
struct MeanAggregate {
  F value_of;

  template <class In>
    requires Meets<MeanAggregate, In>
  auto start(const In& element) {
    using Value = ResultOf<F, const In&>;
    using Term = std::conditional_t<std::integral<Value>, double, Value>;
    auto sum = sum_of_one(static_cast<Term>(std::invoke(value_of, element)));
    return SumAndCount<decltype(sum)>{std::move(sum), 1};
  }
  static void merge(auto& state, const auto& more) {
    add_sums(state.sum, more.sum);
    state.count += more.count;
  }
  static auto result(const auto& state) { return total_of(state.sum) / state.count; }
};

template <class In, bool Aloud, class F>
auto needs(MeanAggregate<F>* /*aggregate*/) {
  PENSTOCK_NEED_FUNCTION("agg::mean", "the function", "(element)", F, const In&)
  PENSTOCK_NEED(
      "agg::mean: the value must be copyable and have an operator+=; pass a function that returns a number",
      Summable<ResultOf<F, const In&>>)
  return Met{};
}

/// A total order, in which NaN is the least number, and -0 is less than 0. A struct with no order of its own
/// goes by its fields.
template <class T>
bool precedes(const T& a, const T& b) {
  if constexpr (std::floating_point<T>) {
    if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
    return a < b || (a == b && std::signbit(a) && !std::signbit(b));
  } else if constexpr (std::totally_ordered<T>) {
    return a < b;
  } else if constexpr (PlainStruct<T>) {
    bool is_less = false;
    with_fields(a, [&](const auto&... own) {
      with_fields(b, [&](const auto&... other) {
        static_cast<void>(
            (((is_less = detail::precedes(own, other)) || detail::precedes(other, own)) || ...));
      });
    });
    return is_less;
  } else {
    static_assert(std::is_empty_v<T>, "an aggregate cannot order this type; give it an operator<=>");
    return false;
  }
}

template <class F, bool Greatest>
struct ExtremeAggregate {
  F value_of;

  template <class In>
    requires Meets<ExtremeAggregate, In>
  KeyFor<F, In> start(const In& element) {
    return key_for(value_of, element);
  }
  template <class T>
  static void merge(T& best, const T& other) {
    if constexpr (std::floating_point<T>) {
      if (std::isnan(best)) best = other;
      if (std::isnan(other)) return;
    }
    if (Greatest ? detail::precedes(best, other) : detail::precedes(other, best)) best = other;
  }
};

template <class In, bool Aloud, class F, bool Greatest>
auto needs(ExtremeAggregate<F, Greatest>* /*aggregate*/) {
  PENSTOCK_NEED_MAPPING("agg::min or max", "the function", "(element)", F, const In&)
  return Met{};
}

/// Its state is a heap, with the worst of the best in front.
template <class F>
struct TopAggregate {
  std::size_t count;
  F rank_of;

  template <class In>
    requires Meets<TopAggregate, In>
  std::vector<In> start(const In& element) {
    std::invoke(rank_of, element);  // an element that has no rank is refused now, and never kept
    return {element};
  }
  template <class In>
  void add(std::vector<In>& best, const In& element) {
    const bool beats_the_worst = better()(element, best.front());
    if (best.size() == count) {
      if (!beats_the_worst) return;
      std::pop_heap(best.begin(), best.end(), better());
      best.pop_back();
    }
    best.push_back(element);
    std::push_heap(best.begin(), best.end(), better());
  }
  template <class In>
  void merge(std::vector<In>& best, const std::vector<In>& more) {
    for (const In& element : more) add(best, element);
  }
  template <class In>
  std::vector<In> result(std::vector<In> best) {
    std::sort_heap(best.begin(), best.end(), better());
    return best;
  }

  auto better() {
    return [this](const auto& a, const auto& b) {
      const auto& own = std::invoke(rank_of, a);
      const auto& other = std::invoke(rank_of, b);
      return detail::precedes(other, own) || (!detail::precedes(own, other) && detail::precedes(a, b));
    };
  }
};

template <class In, bool Aloud, class F>
auto needs(TopAggregate<F>* /*aggregate*/) {
  PENSTOCK_NEED("agg::top: the elements must be copyable and assignable", std::copyable<In>)
  PENSTOCK_NEED_MAPPING("agg::top", "the function", "(element)", F, const In&)
  return Met{};
}

template <class Indices, class... Parts>
struct AllAggregate;

template <std::size_t... I, class... Parts>
struct AllAggregate<std::index_sequence<I...>, Parts...> {
  std::tuple<Parts...> parts;

  template <class In>
    requires(Aggregate<Parts, In> && ...)
  std::tuple<StateOf<Parts, In>...> start(const In& element) {
    return {std::get<I>(parts).start(element)...};
  }
  void add(auto& states, const auto& element) {
    (detail::add_to(std::get<I>(parts), std::get<I>(states), element), ...);
  }
  void merge(auto& states, const auto& more) {
    (std::get<I>(parts).merge(std::get<I>(states), std::get<I>(more)), ...);
  }
  auto result(auto states) {
    return std::make_tuple(detail::result_from(std::get<I>(parts), std::move(std::get<I>(states)))...);
  }
};

template <class In, bool Aloud, class Indices, class First, class... Rest>
auto needs(AllAggregate<Indices, First, Rest...>* /*aggregate*/) {
  PENSTOCK_NEED_MET(First, In)
  PENSTOCK_NEED_MET(AllAggregate<std::index_sequence_for<Rest...>, Rest...>, In)
  return Met{};
}

}  // namespace detail

/// Aggregates for `flow::window_by_time`. A `value_of` is a function or a member; without one, the element
/// is its own value.
namespace agg {

/// How many elements there are, as a `std::size_t`.
inline auto count() { return detail::CountAggregate{}; }

/// The sum of numbers, durations, or anything else with `+=`. Integers are summed in 64 bits, and an overflow
/// is an `Error`. Floating-point numbers are summed with twice the precision of a `double`, and rounded once.
template <std::move_constructible F = std::identity>
auto sum(F value_of = {}) {
  return detail::SumAggregate<F>{std::move(value_of)};
}

/// The mean of numbers, as a `double`, or of durations.
template <std::move_constructible F = std::identity>
auto mean(F value_of = {}) {
  return detail::MeanAggregate<F>{std::move(value_of)};
}

/// The least value. NaN is passed over, unless there is nothing else.
template <std::move_constructible F = std::identity>
auto min(F value_of = {}) {
  return detail::ExtremeAggregate<F, false>{std::move(value_of)};
}

/// The greatest value. NaN is passed over, unless there is nothing else.
template <std::move_constructible F = std::identity>
auto max(F value_of = {}) {
  return detail::ExtremeAggregate<F, true>{std::move(value_of)};
}

/// A vector of the `n` elements with the greatest values, the greatest first. Of two with the same value the
/// lesser element wins, by its `<` or else by its fields in turn.
template <std::move_constructible F = std::identity>
auto top(Count n, F value_of = {}) {
  require(n.value > 0, "agg::top needs a count of at least 1");
  return detail::TopAggregate<F>{n.value, std::move(value_of)};
}

/// Several aggregates at once. The result is a tuple of theirs.
template <std::move_constructible... Parts>
  requires(sizeof...(Parts) > 0)
auto all(Parts... parts) {
  return detail::AllAggregate<std::index_sequence_for<Parts...>, Parts...>{{std::move(parts)...}};
}

}  // namespace agg
}  // namespace penstock
