// One chain of map, filter, map and sum: fused, with its types erased, and cut by boundaries.
#include <penstock/penstock.hpp>

#include "workload.hpp"
#include "workloads/steps.hpp"

namespace bench {
namespace {

using namespace penstock;

constexpr i64 elements = 1'000'000;

i64 hand_loop(i64 count) {
  i64 total = 0;
  for (i64 i = 0; i < count; ++i) total = peer::filter_and_add(total, peer::mix(i));
  return total;
}

void time_hand_loop(i64 count) {
  peer::time(count, "ns/element", [count] { return hand_loop(opaque(count)); });
}

/// A workload that runs the blueprint `make(count)`, whose result must be the hand loop's.
Workload chain(const char* name, auto make, std::vector<Peer> peers = {}) {
  auto time_stream = [make](i64 count) {
    Runtime rt;
    auto blueprint = make(count);
    peer::time(count, "ns/element", [&] { return blueprint.run(rt).get(); });
  };
  return {.name = name,
          .size = elements,
          .penstock = time_stream,
          .checksum = hand_loop,
          .by_hand = time_hand_loop,
          .peers = std::move(peers)};
}

// oneTBB is not tried with a single token, since then no two stages run at once.
std::vector<Peer> boundary_peers(std::vector<Peer> more = {}) {
  more.insert(more.begin(), {{"pekko", {0, 128, 1024, 16384}},
                             {"rxjava", {0, 1024, 16384, 131072}},
                             {"caf", {0, 100, 1000, 5000}},
                             {"tbb", {0, 16, 256}}});
  return more;
}

auto fused_chain(i64 count) { return numbers(count) | mixed() | kept() | incremented() | sum(); }

auto erased_chain(i64 count) {
  const Source<i64> first = numbers(count);
  const Flow<i64, i64> second = mixed();
  const Flow<i64, i64> third = kept();
  const Flow<i64, i64> fourth = incremented();
  const Sink<i64, Future<i64>> last = sum();
  return first | second | third | fourth | last;
}

auto chain_with_one_boundary(i64 count) {
  return numbers(count) | mixed() | flow::boundary() | kept() | incremented() | sum();
}

auto chain_with_three_boundaries(i64 count) {
  return numbers(count) | mixed() | flow::boundary() | kept() | flow::boundary() | incremented() |
         flow::boundary() | sum();
}

const Registration fused{chain("fused", fused_chain, {{"pekko"}, {"rxjava"}})};
const Registration erased4{chain("erased4", erased_chain)};
const Registration boundary1{chain(
    "boundary1", chain_with_one_boundary,
    boundary_peers({{"tbb", {0, 16384}, "boundary1_queue"}, {"baseline", {0, 16384}, "boundary1_batched"}}))};
const Registration boundary3{chain("boundary3", chain_with_three_boundaries, boundary_peers())};

}  // namespace
}  // namespace bench
