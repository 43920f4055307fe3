#pragma once

#include <penstock/core/operator.hpp>

namespace penstock::detail {

template <class In, class F, class OnlyFirst>
struct DoOnNext : Stage<In, In> {
  F f;
  bool done = false;

  Ack push(In&& element, auto& next) {
    if (!OnlyFirst::value || !done) {
      std::invoke(f, std::as_const(element));
      done = OnlyFirst::value;
    }
    return next.push(std::move(element));
  }

  void persist(Archive& archive) {
    archive.calls<F, const In&>();
    if constexpr (OnlyFirst::value) archive(done);
  }
};

template <class In, bool Aloud, class F, class OnlyFirst>
auto needs(Generic<DoOnNext, F, OnlyFirst>* /*stage*/) {
  PENSTOCK_NEED_FUNCTION("flow::do_on_next or do_on_first", "the function", "(element)", F, const In&)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Calls `f` with each element, and then passes it on.
///
///     source::iota(1, 3) | flow::do_on_next([](int x) { std::clog << x; })   // 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Rx             doOnNext
template <std::move_constructible F>
auto do_on_next(F f, Where where = Where::current()) {
  return make<detail::DoOnNext, F, std::false_type>({"flow::do_on_next", where}, std::move(f));
}

/// Calls `f` with the first element, and passes all on. If supervision skips that one, the next is first.
///
///     source::iota(1, 3) | flow::do_on_first([](int x) { std::clog << x; })   // 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          doOnFirst
template <std::move_constructible F>
auto do_on_first(F f, Where where = Where::current()) {
  return make<detail::DoOnNext, F, std::true_type>({"flow::do_on_first", where}, std::move(f));
}

}  // namespace penstock::flow
