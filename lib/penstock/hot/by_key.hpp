#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/key.hpp>
#include <penstock/hot/detail/shards.hpp>

#include <cstddef>
#include <utility>

namespace penstock {

namespace detail {

template <class KeyOf>
struct ShardOfKey {
  template <class In>
  std::size_t operator()(const In& element, std::size_t shards) {
    return shard_of<KeyFor<KeyOf, In>>(key_for(key_of, element), shards);
  }

  KeyOf key_of;
};

template <class Flw>
struct LocalShards {
  template <class In>
  using Out = ElementOf<Flw, In>;

  [[nodiscard]] std::size_t count() const { return copies; }
  template <class In>
  [[nodiscard]] auto make(std::size_t /*index*/, bool on_event_time) const {
    return as_shard(label, flow, on_event_time);
  }

  Label label;
  std::size_t copies;
  Flw flow;
};

template <class In, bool Aloud, class KeyOf, class Flw>
auto needs(Sharded<ShardOfKey<KeyOf>, LocalShards<Flw>>* /*part*/) {
  PENSTOCK_NEED_HASHED_KEY("flow::by_key", KeyOf, In)
  PENSTOCK_NEED_ACCEPTED(typename Flw::Part, In)
  PENSTOCK_NEED(
      "flow::by_key: the flow runs once for each shard, so it cannot have a materialized value; call "
      "drop_value()",
      std::same_as<MaterializedOf<Flw, In>, NotUsed>)
  return Met{};
}

inline constexpr std::size_t most_shards = 1024;

}  // namespace detail

namespace flow {

/// Runs `shards` copies of `each` on as many actors, and gives all elements with one `key_of(element)` to
/// the same copy. If `each` keeps the keys apart, the result is that of one copy: in the order of the input,
/// and on event time in the order of that time. Only results of timers that are due together may change
/// places. `each` cannot have a materialized value.
///
///     source::iota(1, 7) |
///         flow::by_key(2, [](int x) { return x % 3; }, flow::map([](int x) { return x * x; }))
///     // 1 4 9 16 25 36
///
/// Emits          what the copies do, once no copy can emit anything earlier
/// Backpressures  when the copy for an element is full
/// Completes      when all copies have
/// Cancels        when downstream does, or when all copies have
/// Holds          what the copies do, and a boundary's buffer before and after each
template <std::copy_constructible KeyOf, AnyFlow Each>
auto by_key(Count shards, KeyOf key_of, Each each, Where where = Where::current()) {
  require(shards.value > 0 && shards.value <= detail::most_shards,
          "flow::by_key needs from 1 to 1,024 shards");
  const detail::Label label{"flow::by_key", where};
  return Blueprint{detail::Sharded<detail::ShardOfKey<KeyOf>, detail::LocalShards<Each>>{
      label, {std::move(key_of)}, {label, shards.value, std::move(each)}}};
}

}  // namespace flow
}  // namespace penstock
