#pragma once

#include <penstock/core/stages/drop.hpp>

namespace penstock::detail {

template <class In, class P>
struct DropWhile : Stage<In, In> {
  P drops;
  bool dropping = true;

  Ack push(In&& element, auto& next) {
    dropping = dropping && std::invoke(drops, std::as_const(element));
    return dropping ? Ack::more : next.push(std::move(element));
  }

  void persist(Archive& archive) {
    archive.calls<P, const In&>();
    archive(dropping);
  }
};

template <class In, bool Aloud, class P>
auto needs(Generic<DropWhile, P>* /*stage*/) {
  PENSTOCK_NEED_PREDICATE("flow::drop_while", "the predicate", "(element)", P, const In&)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Drops the first `count` elements, and passes the rest.
///
///     source::iota(1, 6) | flow::drop(3)   // 4 5
///
/// Emits          each element after the first `count`
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          drop
/// Rx             skip
inline auto drop(Count count, Where where = Where::current()) {
  return make<detail::DropFirst>({"flow::drop", where}, count.value);
}

/// Drops elements while `drops(element)` is true, and passes all from then on.
///
///     source::from({1, 2, 5, 1}) | flow::drop_while([](int x) { return x < 3; })   // 5 1
///
/// Emits          the first element that fails the test, and all after it
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          dropWhile
/// Rx             skipWhile
template <std::move_constructible P>
auto drop_while(P drops, Where where = Where::current()) {
  return make<detail::DropWhile, P>({"flow::drop_while", where}, std::move(drops));
}

}  // namespace penstock::flow
