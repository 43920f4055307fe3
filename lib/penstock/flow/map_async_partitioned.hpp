#pragma once

#include <penstock/core/stages/in_flight.hpp>
#include <penstock/core/stages/key_map.hpp>

#include <concepts>
#include <list>
#include <optional>
#include <type_traits>

namespace penstock::detail {

/// Work of which each key has one piece under way. The next starts when that has been handed back.
template <class In, class KeyOf, class F, bool Ordered>
class Partitioned {
  using Key = KeyFor<KeyOf, In>;

  static constexpr bool is_ordered = Ordered;
  static constexpr bool stateless = Stateless<F, In>;

 public:
  using Value = typename ResultOf<F, In>::Value;

  Partitioned(KeyOf key_of, F f) : key_of_(std::move(key_of)), f_(std::move(f)) {}

  void start(In&& element, Context& /*context*/) {
    const auto [place, is_free] = keys_.try_emplace(key_for(key_of_, element));
    if constexpr (Ordered) started_.emplace(&*place, Awaited<Value>{});
    const std::uint64_t number = taken_ + size_++;
    is_free ? launch(*place, std::move(element), number)
            : void(place->second.emplace_back(std::move(element), number));
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  const Future<Value>* poll(Context& context) {
    if (Entry* const entry = std::exchange(has_its_turn_, nullptr)) {
      auto [element, number] = std::move(entry->second.front());
      entry->second.pop_front();
      launch(*entry, std::move(element), number);
    }
    if constexpr (Ordered) {
      return started_.empty() ? nullptr : started_.front().second.poll(context);
    } else {
      return started_.poll(context);
    }
  }

  Future<Value> take() {
    --size_;
    ++taken_;
    if constexpr (Ordered) {
      pass_turn(*started_.front().first);
      return started_.pop().second.take();
    } else {
      auto [result, entry] = started_.take();
      pass_turn(*entry);
      return std::move(result);
    }
  }

 private:
  using Waiting = std::pair<In, std::uint64_t>;  // an element, and its number in the stream
  using Keys = KeyMap<Key, std::list<Waiting, Recycling<Waiting>>>;
  using Entry = typename Keys::value_type;

  void launch(Entry& entry, In&& element, [[maybe_unused]] std::uint64_t number) {
    Future<Value> result = future_of(f_, std::move(element));
    if constexpr (Ordered) {
      started_[number - taken_].second = Awaited{std::move(result)};
    } else {
      started_.add(std::move(result), &entry);
    }
  }

  void pass_turn(Entry& entry) {
    if (entry.second.empty()) return void(keys_.erase(keys_.find(entry.first)));
    has_its_turn_ = &entry;
  }

  KeyOf key_of_;
  F f_;
  Keys keys_;  // those that have work under way, with the elements that wait for it
  std::conditional_t<Ordered, Fifo<std::pair<Entry*, Awaited<Value>>>, AwaitedSet<Value, Entry*>> started_;
  Entry* has_its_turn_ = nullptr;  // and is launched at the next poll
  std::size_t size_ = 0;
  std::uint64_t taken_ = 0;
};

template <class In, class KeyOf, class F, class Ordered>
struct MapPartitioned : InFlight<In, Partitioned<In, KeyOf, F, Ordered::value>> {
  using InFlight<In, Partitioned<In, KeyOf, F, Ordered::value>>::InFlight;
};

template <class In, bool Aloud, class KeyOf, class F, class Ordered>
auto needs(Generic<MapPartitioned, KeyOf, F, Ordered>* /*stage*/) {
  PENSTOCK_NEED(
      "flow::map_async_partitioned: the elements must be assignable, so they cannot have const members",
      std::movable<In>)
  PENSTOCK_NEED_KEY("flow::map_async_partitioned", KeyOf, In)
  PENSTOCK_NEED("flow::map_async_partitioned: the key needs an operator==",
                std::equality_comparable<KeyFor<KeyOf, In>>)
  PENSTOCK_NEED_FUTURE("flow::map_async_partitioned", "the function", "(element)", F, In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// As `map_async`, but `f` is called for an element only when the one before it with the same
/// `key(element)` is out. A key that has neither a hash nor an order is looked for among all.
///
///     source::iota(1, 4) | flow::map_async_partitioned(
///                              2, [](int x) { return x % 2; }, [](int x) { return ready_future(-x); })
///     // -1 -2 -3
///
/// Emits          when the oldest future is ready
/// Backpressures  until the first demand, and while it has `parallelism` elements
/// Completes      when upstream has, and all results are out; fails with a future that does
/// Cancels        when downstream does
/// Holds          `parallelism` elements or futures
/// Pekko          mapAsyncPartitioned
template <std::move_constructible KeyOf, std::move_constructible F>
auto map_async_partitioned(Count parallelism, KeyOf key, F f, Where where = Where::current()) {
  require(parallelism.value > 0, "flow::map_async_partitioned needs a parallelism of at least 1");
  return make<detail::MapPartitioned, KeyOf, F, std::true_type>(
      {"flow::map_async_partitioned", where}, parallelism.value, std::move(key), std::move(f));
}

/// As `map_async_partitioned`, but only the results of one key keep their order.
///
///     source::iota(1, 4) | flow::map_async_partitioned_unordered(
///                              2, [](int) { return 0; }, [](int x) { return ready_future(-x); })
///     // -1 -2 -3
///
/// Emits          when any future is ready
/// Backpressures  until the first demand, and while it has `parallelism` elements
/// Completes      when upstream has, and all results are out; fails with a future that does
/// Cancels        when downstream does
/// Holds          `parallelism` elements or futures
/// Pekko          mapAsyncPartitionedUnordered
template <std::move_constructible KeyOf, std::move_constructible F>
auto map_async_partitioned_unordered(Count parallelism, KeyOf key, F f, Where where = Where::current()) {
  require(parallelism.value > 0, "flow::map_async_partitioned_unordered needs a parallelism of at least 1");
  return make<detail::MapPartitioned, KeyOf, F, std::false_type>(
      {"flow::map_async_partitioned_unordered", where}, parallelism.value, std::move(key), std::move(f));
}

}  // namespace penstock::flow
