#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/key.hpp>

#include <cstddef>
#include <functional>
#include <string>
#include <unordered_set>

namespace penstock::detail {

template <class In, class Key>
struct DistinctElements : Stage<In, In> {
  static constexpr bool keeps_elements = HoldsView<KeyFor<Key, In>>;

  std::size_t most;
  Key key;
  std::unordered_set<KeyFor<Key, In>, KeyHash<KeyFor<Key, In>>> seen{};

  Ack push(In&& element, auto& next) {
    if (!seen.insert(key_for(key, element)).second) return Ack::more;
    if (seen.size() <= most) return next.push(std::move(element));
    return next.fail(to_exception_ptr(BufferOverflow{
        "flow::distinct has seen more than " + std::to_string(most) + " different keys; raise its bound"}));
  }
  void restart() { seen.clear(); }

  void persist(Archive& archive) {
    using Seen = KeyFor<Key, In>;
    archive.calls<Key, const In&>();
    const auto each = [&](auto put) {
      for (const Seen& own : seen) put(own, Done{});
    };
    archive.by_key<Seen, Done>(each, [&](Seen&& own, Done /*none*/) { seen.insert(std::move(own)); });
  }
};

template <class In, bool Aloud, class Key>
auto needs(Generic<DistinctElements, Key>* /*stage*/) {
  PENSTOCK_NEED_HASHED_KEY("flow::distinct", Key, In)
  PENSTOCK_NEED("flow::distinct: the key must be copyable", Copyable<KeyFor<Key, In>>)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Passes an element unless it, or `key(element)`, has come before. Keys need `==` and `std::hash`,
/// or are pairs or tuples of such.
///
///     source::from({1, 2, 1, 3, 2}) | flow::distinct(100)   // 1 2 3
///
/// Emits          the first element with each key
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          up to `most` keys; one more fails the stream with `BufferOverflow`
/// Rx             distinct
template <std::move_constructible Key = std::identity>
auto distinct(Count most, Key key = {}, Where where = Where::current()) {
  return make<detail::DistinctElements, Key>({"flow::distinct", where}, most.value, std::move(key));
}

}  // namespace penstock::flow
