#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/supervision.hpp>

#include <optional>
#include <ranges>
#include <type_traits>

namespace penstock::detail {

template <class F, class In>
using Expansion = std::ranges::range_value_t<ResultOf<F, const In&>>;

/// Emits the first of an element's expansion for certain, and the rest only while upstream is silent.
template <class In, class F, class ElementFirst>
struct Expand : Stage<In, std::conditional_t<ElementFirst::value, In, Expansion<F, In>>> {
  using Out = typename Expand::Output;
  using Range = ResultOf<F, const In&>;

  F f;
  std::optional<In> origin{};  // a view may refer to it
  std::optional<Range> range{};
  std::optional<std::ranges::iterator_t<Range>> at{};
  bool owes_first = false;
  bool upstream_asked = false;

  [[nodiscard]] bool holding() const { return owes_first; }

  Ack push(In&& element, auto& next) {
    forget();
    upstream_asked = false;
    range.emplace(std::invoke(f, std::as_const(origin.emplace(std::move(element)))));
    owes_first = true;
    return ready(next);
  }

  Ack ready(auto& next) {
    if (!range || !next.wants()) {
      upstream_asked = false;
      return owes_first ? Ack::pause : Ack::more;
    }
    if (owes_first || upstream_asked) emit_one(next);
    upstream_asked = next.wants();  // it has until the wake to come up with an element
    if (range && upstream_asked) next.context().wake();
    return Ack::more;
  }

  void emit_one(auto& next) {
    [[maybe_unused]] const bool first = std::exchange(owes_first, false);
    try {
      if constexpr (ElementFirst::value) {
        if (first) return void(next.push(Out(*origin)));
      }
      at ? void(++*at) : void(at.emplace(std::ranges::begin(*range)));
      if (*at != std::ranges::end(*range)) return void(next.push(Out(**at)));
    } catch (...) {
      fail_unless_supervised(next);
    }
    forget();
  }

  void forget() {
    at.reset();
    range.reset();
    origin.reset();
  }
};

template <class In, bool Aloud, class F>
auto needs(Generic<Expand, F, std::false_type>* /*stage*/) {
  PENSTOCK_NEED_FUNCTION("flow::expand or extrapolate", "the function", "(element)", F, const In&)
  PENSTOCK_NEED("flow::expand or extrapolate: the function must return a range",
                std::ranges::input_range<ResultOf<F, const In&>>)
  return Met{};
}

template <class In, bool Aloud, class F>
auto needs(Generic<Expand, F, std::true_type>* /*stage*/) {
  PENSTOCK_NEED_MET(Generic<Expand, F, std::false_type>, In)
  PENSTOCK_NEED_COPYABLE("flow::extrapolate", In)
  PENSTOCK_NEED_AS_ELEMENT("flow::extrapolate", "what the range holds", Expansion<F, In>, In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Keeps a fast downstream supplied from the range `f(element)`, which may be endless. Its first
/// element always goes out, and the rest is dropped when upstream has a new one.
///
///     source::tick(10ms) | flow::expand([](auto x) { return std::array{x, -x}; }) | flow::take(6)
///     // 0 0 1 -1 2 -2
///
/// Emits          the next of the range, on demand
/// Backpressures  until the first of the range is out
/// Completes      when upstream has, and the first of the last range is out
/// Cancels        when downstream does
/// Holds          one element and its range
/// Pekko          expand
template <std::move_constructible F>
auto expand(F f, Where where = Where::current()) {
  return make<detail::Expand, F, std::false_type>({"flow::expand", where}, std::move(f));
}

/// Passes each element, and until the next one comes emits from the range `f(element)`.
///
///     source::tick(10ms) | flow::extrapolate([](auto x) { return std::array{x + 10}; }) | flow::take(4)
///     // 0 10 1 11
///
/// Emits          the element, then the next of the range, on demand
/// Backpressures  until the element is out
/// Completes      when upstream has, and its last element is out
/// Cancels        when downstream does
/// Holds          one element and its range
/// Pekko          extrapolate
template <std::move_constructible F>
auto extrapolate(F f, Where where = Where::current()) {
  return make<detail::Expand, F, std::true_type>({"flow::extrapolate", where}, std::move(f));
}

}  // namespace penstock::flow
