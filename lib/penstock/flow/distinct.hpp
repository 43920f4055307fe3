#pragma once

#include <penstock/core/operator.hpp>

#include <cstddef>
#include <functional>
#include <string>
#include <unordered_set>

namespace penstock::detail {

template <class T>
concept DistinctKey = Copyable<T> && std::equality_comparable<T> && std::default_initializable<std::hash<T>>;

template <class In, class Key>
  requires std::invocable<Key&, const In&> && DistinctKey<ResultOf<Key, const In&>>
struct DistinctElements : Stage<In, In> {
  std::size_t most;
  Key key;
  std::unordered_set<ResultOf<Key, const In&>> seen{};

  Ack push(In&& element, auto& next) {
    if (!seen.insert(std::invoke(key, std::as_const(element))).second) return Ack::more;
    if (seen.size() <= most) return next.push(std::move(element));
    return next.fail(to_exception_ptr(BufferOverflow{
        "flow::distinct has seen more than " + std::to_string(most) + " different keys; raise its bound"}));
  }
  void restart() { seen.clear(); }
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Passes an element unless it, or `key(element)`, has come before. Keys need `==` and `std::hash`.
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
