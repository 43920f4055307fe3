// Sources inside a stream: one after another, several at once, a group for each key, and long chains.
#include <penstock/penstock.hpp>

#include "workload.hpp"
#include "workloads/steps.hpp"

namespace bench {
namespace {

using namespace penstock;

i64 sum_below(i64 count) { return count * (count - 1) / 2; }

/// Times the source `make(count)` into a sum.
Measure summed(const char* unit, auto make) {
  return [unit, make](i64 count) {
    Runtime rt;
    peer::time(count, unit, [&] { return (make(count) | sum()).run(rt).get(); });
  };
}

/// `count` elements, in short inner sources that `flatten(f)` runs.
Workload flattened(const char* name, auto flatten) {
  const auto make = [flatten](i64 count) {
    const i64 length = peer::inner;
    return numbers(count / length) | flatten([length](i64 /*x*/) { return numbers(length); });
  };
  return {.name = name,
          .size = 1'000'000,
          .penstock = summed("ns/element", make),
          .checksum = [](i64 count) { return count / peer::inner * sum_below(peer::inner); },
          .peers = {{"pekko"}, {"rxjava"}}};
}

auto group_for_each(i64 count) {
  return numbers(count) | flow::group_by(count, [](i64 x) { return x; }) | flow::merge_substreams();
}

Source<i64> chained(i64 count) {
  Source<i64> all = source::empty<i64>();
  for (i64 i = 0; i < count; ++i) all = all | flow::concat(source::single(i));
  return all;
}

Source<i64> recursive(i64 count) {
  if (count == 0) return source::empty<i64>();
  return source::single(count - 1) |
         flow::concat(source::lazy_source([count] { return recursive(count - 1); }));
}

Workload growing(const char* name, i64 size, const char* unit, auto make) {
  return {.name = name, .size = size, .penstock = summed(unit, make), .checksum = sum_below};
}

const Registration concat{flattened("concat", [](auto f) { return flow::flat_map_concat(f); })};
const Registration merge_inner{flattened("merge_inner", [](auto f) { return flow::flat_map_merge(4, f); })};
const Registration group_keys{growing("group_keys", 100'000, "ns/key", group_for_each)};
const Registration concat_loop{growing("concat_loop", 10'000, "ns/source", chained)};
const Registration concat_recursion{growing("concat_recursion", 10'000, "ns/source", recursive)};

}  // namespace
}  // namespace bench
