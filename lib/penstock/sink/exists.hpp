#pragma once

#include <penstock/core/operator.hpp>

namespace penstock::detail {

/// Looks for an element of which `test` says `sought`, and emits `verdict` if there is one.
template <class In, class P>
struct SeekElement : Stage<In, bool> {
  static constexpr bool ends_for_good = true;

  P test;
  bool sought;
  bool verdict;

  Ack push(In&& element, auto& next) {
    if (static_cast<bool>(std::invoke(test, std::as_const(element))) != sought) return Ack::more;
    next.push(verdict);
    return Ack::stop;
  }
  void complete(auto& next) { next.push(!verdict); }

  static std::size_t backlog() { return 0; }
  static void persist(Archive& archive) { archive.calls<P, const In&>(); }
};

template <class In, bool Aloud, class P>
auto needs(Generic<SeekElement, P>* /*stage*/) {
  PENSTOCK_NEED_PREDICATE("sink::exists, forall or none", "the predicate", "(element)", P, const In&)
  return Met{};
}

template <bool Sought, bool Verdict, class P>
auto seek_element(const Label& label, P test) {
  return sink::result_of(flow::make<SeekElement, P>(label, std::move(test), Sought, Verdict));
}

}  // namespace penstock::detail

namespace penstock::sink {

/// Gives a `Future<bool>` of whether `test(element)` is true for any element.
///
///     source::iota(1, 4) | sink::exists([](int x) { return x > 2; })   // true
///
/// Backpressures  while `test` runs
/// Cancels        at the first element that passes the test
/// Holds          nothing
/// Pekko          Sink.exists
/// Rx             any
template <std::move_constructible P>
auto exists(P test, Where where = Where::current()) {
  return detail::seek_element<true, true>({"sink::exists", where}, std::move(test));
}

/// Gives a `Future<bool>` of whether `test(element)` is true for every element, as it is if there is none.
///
///     source::iota(1, 4) | sink::forall([](int x) { return x > 2; })   // false
///
/// Backpressures  while `test` runs
/// Cancels        at the first element that fails the test
/// Holds          nothing
/// Pekko          Sink.forall
/// Rx             all
template <std::move_constructible P>
auto forall(P test, Where where = Where::current()) {
  return detail::seek_element<false, false>({"sink::forall", where}, std::move(test));
}

/// Gives a `Future<bool>` of whether `test(element)` is true for no element.
///
///     source::iota(1, 4) | sink::none([](int x) { return x > 5; })   // true
///
/// Backpressures  while `test` runs
/// Cancels        at the first element that passes the test
/// Holds          nothing
/// Pekko          Sink.none
template <std::move_constructible P>
auto none(P test, Where where = Where::current()) {
  return detail::seek_element<true, false>({"sink::none", where}, std::move(test));
}

}  // namespace penstock::sink
