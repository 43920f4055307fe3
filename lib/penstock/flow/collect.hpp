#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/optional.hpp>
#include <penstock/flow/take.hpp>

#include <functional>
#include <optional>
#include <variant>

namespace penstock::detail {

/// `OnNothing::value` is the answer to an element for which `f` returns nothing.
template <class In, class F, class OnNothing>
struct CollectSome : Stage<In, typename ResultOf<F, In>::value_type> {
  static constexpr bool stateless = Stateless<F, In>;
  static constexpr bool ends_for_good = OnNothing::value == Ack::stop;
  static constexpr bool ignores_order = stateless && OnNothing::value == Ack::more;

  F f;

  Ack push(In&& element, auto& next) {
    auto result = std::invoke(f, std::move(element));
    return result ? next.push(std::move(*result)) : OnNothing::value;
  }

  static void persist(Archive& archive)
    requires ends_for_good
  {
    archive.calls<F, In>();
  }
};

template <class In, bool Aloud, class F, class OnNothing>
auto needs(Generic<CollectSome, F, OnNothing>* /*stage*/) {
  PENSTOCK_NEED_FUNCTION("flow::collect or map_option", "the function", "(element)", F, In)
  PENSTOCK_NEED("flow::collect or map_option: the function must return a std::optional",
                OptionalElement<ResultOf<F, In>>)
  return Met{};
}

template <class In, bool Aloud, class OnNothing>
auto needs(Generic<CollectSome, std::identity, OnNothing>* /*stage*/) {
  PENSTOCK_NEED("flow::flatten_optional: an element must be a std::optional", OptionalElement<In>)
  return Met{};
}

template <Ack OnNothing, class F>
auto collect_some(const Label& label, F f) {
  return flow::make<CollectSome, F, std::integral_constant<Ack, OnNothing>>(label, std::move(f));
}

template <class T>
struct PickAlternative {
  template <class... Ts>
    requires(std::same_as<T, Ts> || ...)
  std::optional<T> operator()(std::variant<Ts...>&& element) const {
    if (T* held = std::get_if<T>(&element)) return std::optional<T>{std::in_place, std::move(*held)};
    return std::nullopt;
  }
};

template <class In, bool Aloud, class T, class OnNothing>
auto needs(Generic<CollectSome, PickAlternative<T>, OnNothing>* /*stage*/) {
  PENSTOCK_NEED("flow::collect_type: an element must be a std::variant that can hold the type that is named",
                std::invocable<PickAlternative<T>, In>)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Filters and maps in one step: `f(element)` returns a `std::optional` of what to emit.
///
///     source::iota(1, 5) | flow::collect([](int x) { return x > 2 ? std::optional{-x} : std::nullopt; })
///     // -3 -4
///
/// Emits          each value that `f` returns
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          collect
/// Rx             mapOptional
template <std::move_constructible F>
auto collect(F f, Where where = Where::current()) {
  return detail::collect_some<Ack::more>({"flow::collect", where}, std::move(f));
}

/// Emits the value in the `std::optional` that `f(element)` returns, and skips an element for which there is
/// none. It does what `collect` does.
///
///     source::iota(1, 5) |
///         flow::map_option([](int x) { return x % 2 == 0 ? std::optional{x / 2} : std::nullopt; })   // 1 2
///
/// Emits          each value that `f` returns
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          mapOption
template <std::move_constructible F>
auto map_option(F f, Where where = Where::current()) {
  return detail::collect_some<Ack::more>({"flow::map_option", where}, std::move(f));
}

/// Emits the first value that `f(element)` returns in a `std::optional`.
///
///     source::iota(1, 5) |
///         flow::collect_first([](int x) { return x > 2 ? std::optional{-x} : std::nullopt; })   // -3
///
/// Emits          at most once
/// Backpressures  when downstream does
/// Completes      with that value, or when upstream does
/// Cancels        upstream as it completes
/// Holds          nothing
/// Pekko          collectFirst
template <std::move_constructible F>
auto collect_first(F f, Where where = Where::current()) {
  return detail::collect_some<Ack::more>({"flow::collect_first", where}, std::move(f)) | take(1, where);
}

/// Emits the values that `f(element)` returns in a `std::optional`, until it returns nothing.
///
///     source::iota(1, 5) |
///         flow::collect_while([](int x) { return x != 3 ? std::optional{-x} : std::nullopt; })   // -1 -2
///
/// Emits          each value that `f` returns
/// Backpressures  when downstream does
/// Completes      when `f` returns nothing, or when upstream does
/// Cancels        upstream as it completes
/// Holds          nothing
/// Pekko          collectWhile
template <std::move_constructible F>
auto collect_while(F f, Where where = Where::current()) {
  return detail::collect_some<Ack::stop>({"flow::collect_while", where}, std::move(f));
}

/// Of a stream of `std::variant`s, emits the values of type `T`.
///
///     source::from(std::vector<std::variant<int, char>>{1, 'a', 2}) | flow::collect_type<int>()   // 1 2
///
/// Emits          each `T`
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          collectType
/// Rx             ofType
template <Element T>
auto collect_type(Where where = Where::current()) {
  return detail::collect_some<Ack::more>({"flow::collect_type", where}, detail::PickAlternative<T>{});
}

/// Of a stream of `std::optional`s, emits the values.
///
///     source::from(std::vector<std::optional<int>>{1, std::nullopt, 2}) | flow::flatten_optional()   // 1 2
///
/// Emits          each value
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          Flow.flattenOptional
inline auto flatten_optional(Where where = Where::current()) {
  return detail::collect_some<Ack::more>({"flow::flatten_optional", where}, std::identity{});
}

}  // namespace penstock::flow
