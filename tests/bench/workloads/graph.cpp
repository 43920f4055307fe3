// Junctions: a broadcast whose branches are zipped again, and a merge of four sources.
#include <penstock/penstock.hpp>

#include "workload.hpp"
#include "workloads/steps.hpp"

namespace bench {
namespace {

using namespace penstock;

auto diamond_graph(i64 count) {
  return graph::build([count](graph::Builder& g) {
    auto [left, right] = graph::broadcast<2>(g.add(numbers(count)));
    return graph::zip_with(left | mixed(), right | incremented(), std::bit_xor{}) | sum();
  });
}

i64 diamond_by_hand(i64 count) {
  i64 total = 0;
  for (i64 i = 0; i < count; ++i) total = peer::add(total, peer::mix(i) ^ (i + 1));
  return total;
}

auto merged_quarters(i64 count) {
  const auto quarter = [count](i64 index) {
    return source::iota(count * index / 4, count * (index + 1) / 4);
  };
  return source::merge(quarter(0), quarter(1), quarter(2), quarter(3)) | sum();
}

i64 sum_below(i64 count) { return count * (count - 1) / 2; }

Workload junction(const char* name, auto make, i64 (*checksum)(i64)) {
  auto time_stream = [make](i64 count) {
    Runtime rt;
    auto blueprint = make(count);
    peer::time(count, "ns/element", [&] { return blueprint.run(rt).get(); });
  };
  return {.name = name,
          .size = 1'000'000,
          .penstock = time_stream,
          .checksum = checksum,
          .peers = {{"pekko"}, {"rxjava"}}};
}

const Registration diamond{junction("diamond", diamond_graph, diamond_by_hand)};
const Registration merge4{junction("merge4", merged_quarters, sum_below)};

}  // namespace
}  // namespace bench
