#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/key.hpp>
#include <penstock/core/stages/take_last.hpp>
#include <penstock/sink/to_vector.hpp>

#include <cstddef>
#include <functional>
#include <map>

namespace penstock::detail {

template <class In, class Container>
struct ToContainer : Stage<In, Container> {
  Container all{};

  Ack push(In&& element, auto& /*next*/) {
    all.insert(all.end(), typename Container::value_type(std::move(element)));
    return Ack::more;
  }
  void complete(auto& next) { next.push(std::move(all)); }

  void persist(Archive& archive) { archive(all); }
};

template <class In, bool Aloud, class Container>
auto needs(Generic<ToContainer, Container>* /*stage*/) {
  PENSTOCK_NEED(
      "sink::collection: the container needs insert(position, value)",
      requires(Container all, typename Container::value_type value) {
        all.insert(all.end(), std::move(value));
      })
  PENSTOCK_NEED_DECLARED("sink::collection: the container", In, typename Container::value_type)
  return Met{};
}

/// It has a `<`, or a `std::less` of its own, which lacks the member types of the standard one.
template <class Key>
concept MapKey =
    requires(const Key& key) { key < key; } || !requires { typename std::less<Key>::result_type; };

template <class In, class Key, class Value>
struct ToMap : Stage<In, std::map<KeyFor<Key, In>, ResultOf<Value, In>>> {
  Key key;
  Value value;
  std::map<KeyFor<Key, In>, ResultOf<Value, In>> all{};

  Ack push(In&& element, auto& /*next*/) {
    auto own_key = key_for(key, element);
    const std::size_t before = all.size();
    // The hint saves the search where keys rise, and costs one comparison where they do not.
    all.try_emplace(all.end(), std::move(own_key), std::invoke(value, std::move(element)));
    if (all.size() == before) {
      throw Error{"sink::to_map got two elements with one key; to combine them use sink::fold"};
    }
    return Ack::more;
  }
  void complete(auto& next) { next.push(std::move(all)); }
  void restart() { all.clear(); }

  void persist(Archive& archive) { archive(all); }
};

template <class In, bool Aloud, class Key, class Value>
auto needs(Generic<ToMap, Key, Value>* /*stage*/) {
  PENSTOCK_NEED_KEY("sink::to_map", Key, In)
  PENSTOCK_NEED("sink::to_map: the key needs an operator<", MapKey<KeyFor<Key, In>>)
  PENSTOCK_NEED_MAPPING("sink::to_map", "the value function", "(element)", Value, In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::sink {

/// Gives a `Future` of a `Container` into which every element has been inserted, at the end.
///
///     source::from({3, 1, 3}) | sink::collection<std::set<int>>()   // [1 3]
///
/// Backpressures  never
/// Cancels        never
/// Holds          the container; bound the stream with `limit` if its length is not known
/// Pekko          Sink.collection
/// Rx             collect
template <std::default_initializable Container>
auto collection(Where where = Where::current()) {
  return result_of(flow::make<detail::ToContainer, Container>({"sink::collection", where}));
}

/// Gives a `Future` of a `std::map` from `key(element)` to the element, or to `value(element)`. Where Rx
/// overwrites, a second element with the same key throws, so that none is lost unnoticed.
///
///     source::iota(1, 3) | sink::to_map([](int x) { return -x; })   // [(-2,2) (-1,1)]
///
/// Backpressures  never
/// Cancels        at a key that has come before
/// Holds          the map; bound the stream with `limit` if its length is not known
/// Rx             toMap
template <std::move_constructible Key, std::move_constructible Value = std::identity>
auto to_map(Key key, Value value = {}, Where where = Where::current()) {
  return result_of(
      flow::make<detail::ToMap, Key, Value>({"sink::to_map", where}, std::move(key), std::move(value)));
}

/// Gives a `Future` of a `std::vector` of the last `count` elements.
///
///     source::iota(1, 6) | sink::take_last(2)   // [4 5]
///
/// Backpressures  never
/// Cancels        never
/// Holds          `count` elements
/// Pekko          Sink.takeLast
inline auto take_last(Count count, Where where = Where::current()) {
  return flow::make<detail::TakeLast>({"sink::take_last", where}, count.value) | to_vector(where);
}

}  // namespace penstock::sink
