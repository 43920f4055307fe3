#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/key.hpp>

#include <functional>
#include <optional>

namespace penstock::detail {

template <class In, class Key>
struct DistinctUntilChanged : Stage<In, In> {
  static constexpr bool keeps_elements = HoldsView<KeyFor<Key, In>>;

  Key key;
  std::optional<KeyFor<Key, In>> last{};

  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    const auto& now = key_for(key, element);
    if (last && *last == now) return Ack::more;
    last = now;
    return next.push(std::move(element));
  }
  void restart() { last.reset(); }

  void persist(Archive& archive) {
    archive.calls<Key, const In&>();
    archive(last);
  }
};

template <class In, bool Aloud, class Key>
auto needs(Generic<DistinctUntilChanged, Key>* /*stage*/) {
  PENSTOCK_NEED_KEY("flow::distinct_until_changed", Key, In)
  PENSTOCK_NEED("flow::distinct_until_changed: the key must be copyable and have an operator==",
                std::equality_comparable<KeyFor<Key, In>> && Copyable<KeyFor<Key, In>>)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Passes an element if it, or `key(element)`, differs from the one before.
///
///     source::from({1, 1, 2, 2, 1}) | flow::distinct_until_changed()   // 1 2 1
///
/// Emits          the first element, and each change
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          a copy of the last key; a move-only element needs a `key`
/// Pekko          dropRepeated
/// Rx             distinctUntilChanged
template <std::move_constructible Key = std::identity>
auto distinct_until_changed(Key key = {}, Where where = Where::current()) {
  return make<detail::DistinctUntilChanged, Key>({"flow::distinct_until_changed", where}, std::move(key));
}

}  // namespace penstock::flow
