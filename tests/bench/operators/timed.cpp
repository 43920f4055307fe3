#include <array>
#include <optional>

#include "timing.hpp"

namespace bench {
namespace {

Future<i64> ready(i64 x) {
  const Promise<i64> promise;
  promise.set(x);
  return promise.future();
}

Generator<i64> count_up() {
  for (i64 i = 0; i < elements; ++i) co_yield i;
}

Generator<i64> pass_on(Upstream<i64>& in) {
  while (const auto element = co_await in.next()) co_yield *element;
}

FLOW(buffer, 16);
CHAIN(detach, flow::detach());
CHAIN(boundary, flow::boundary());
FLOW(batch, 16, same, add);
FLOW(grouped_ready, 16);
FLOW(conflate, add);
FLOW(expand, [](i64 x) { return std::array{x}; });
FLOW(throttle, 1'000'000'000, 1s);
FLOW(delay, 0ms);
FLOW(initial_delay, 0ms);
FLOW(take_within, 1h);
FLOW(drop_within, 0ms);
FLOW(grouped_within, 16, 1h);
FLOW(initial_timeout, 1h);
FLOW(completion_timeout, 1h);
FLOW(idle_timeout, 1h);
FLOW(backpressure_timeout, 1h);
FLOW(keep_alive, 1h, [] { return i64{0}; });
FLOW(debounce, 1h);
FLOW(sample, 1h);
FLOW(throttle_first, 1h);
CHAIN(timestamp, flow::timestamp());
CHAIN(time_interval, flow::time_interval());

constexpr auto as_time = [](i64 x) { return Duration{x}; };
constexpr auto by_turns = [](i64 x) {
  using Sides = std::variant<i64, i64>;
  return x % 2 == 0 ? Sides{std::in_place_index<0>, x / 2} : Sides{std::in_place_index<1>, x / 2};
};

FLOW(
    reorder, [](i64 x) { return Duration{x ^ 1}; }, 2ns);
FLOW(window_by_time, Windows::tumbling(1h), block, agg::sum());
FLOW(merge_by_time, numbers(elements / 100), either(as_time, as_time));
CHAIN(stateful_by_key, flow::stateful_by_key<i64>(
                           block, i64{0}, [](i64& sum, i64 x, auto& key) { key.emit(sum += x); }, nothing));
CHAIN(join_within, flow::map(by_turns) | flow::join_within(either(same, same), {.after = 1ms}));
CHAIN(join_latest, flow::map(by_turns) | flow::join_latest(either(block, block)));

FLOW(map_async, 4, ready);
FLOW(map_async_unordered, 4, ready);
FLOW(fold_async, i64{0}, [](i64 sum, i64 x) { return ready(sum + x); });
FLOW(map_parallel, 2, same);
FLOW(map_blocking, 2, same);

SOURCE(coroutine, count_up);
FLOW(coroutine, pass_on);
SOURCE(restart_on_failure, numbers());
FLOW(restart_on_failure, flow::map(same));
FLOW(recover_with, [](const std::exception& /*error*/) { return numbers(); });
CHAIN(retry, retry(numbers()));
CHAIN(repeat, repeat(numbers(100), elements / 100));

}  // namespace
}  // namespace bench
