#pragma once

#include <penstock/core/stages/in_flight.hpp>
#include <penstock/core/stages/key.hpp>
#include <penstock/core/stages/optional.hpp>

#include <algorithm>
#include <concepts>
#include <optional>
#include <type_traits>
#include <vector>

namespace penstock::detail {

/// Work of which each key has one piece under way. The next starts when that has been handed back.
template <class In, class KeyOf, class F, bool Ordered>
class Partitioned {
  using Key = KeyFor<KeyOf, In>;

 public:
  using Value = typename ResultOf<F, In>::Value;

  Partitioned(KeyOf key_of, F f) : key_of_(std::move(key_of)), f_(std::move(f)) {}

  void start(In&& element, Context& /*context*/) {
    Key key = key_for(key_of_, element);
    const bool key_is_free = first_of(key) == slots_.end();
    Slot& slot = slots_.emplace_back(std::move(key));
    key_is_free ? launch(slot, std::move(element)) : void(slot.element.emplace(std::move(element)));
  }
  [[nodiscard]] std::size_t size() const { return slots_.size(); }

  const Future<Value>* poll(Context& context) {
    for (Slot& slot : slots_) {
      if (!std::exchange(slot.has_its_turn, false)) continue;
      const ResetOnExit<In> launched{slot.element};
      launch(slot, std::move(*slot.element));
    }
    for (shown_ = 0; shown_ < slots_.size(); ++shown_) {
      if (const auto* result = slots_[shown_].result.poll(context); result || Ordered) return result;
    }
    return nullptr;
  }

  Future<Value> take() {
    Slot done = std::move(slots_[shown_]);
    slots_.erase(slots_.begin() + static_cast<std::ptrdiff_t>(shown_));
    if (const auto follower = first_of(done.key); follower != slots_.end()) follower->has_its_turn = true;
    return done.result.take();
  }

 private:
  struct Slot {
    explicit Slot(Key&& its_key) : key(std::move(its_key)) {}

    Key key;
    std::optional<In> element;  // until it is launched
    Awaited<Value> result;
    bool has_its_turn = false;  // and is launched at the next poll
  };

  auto first_of(const Key& key) { return std::ranges::find(slots_, key, &Slot::key); }

  void launch(Slot& slot, In&& element) { slot.result = Awaited{future_of(f_, std::move(element))}; }

  KeyOf key_of_;
  F f_;
  std::vector<Slot> slots_;
  std::size_t shown_ = 0;
};

template <class In, class KeyOf, class F, class Ordered>
  requires std::movable<In> && std::invocable<KeyOf&, const In&> &&
           std::equality_comparable<KeyFor<KeyOf, In>> && ReturnsFuture<F, In>
struct MapPartitioned : InFlight<In, Partitioned<In, KeyOf, F, Ordered::value>> {
  using InFlight<In, Partitioned<In, KeyOf, F, Ordered::value>>::InFlight;
};

}  // namespace penstock::detail

namespace penstock::flow {

/// As `map_async`, but `f` is called for an element only when the one before it with the same
/// `key(element)` is out. Each element costs time in proportion to `parallelism`.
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
