// A function of a microsecond, and one of twenty, on two threads, with the results in order.
#include <penstock/penstock.hpp>

#include "workload.hpp"
#include "workloads/steps.hpp"

namespace bench {
namespace {

using namespace penstock;

Workload parallel(const char* name, i64 size, int microseconds) {
  const int rounds = microseconds * peer::rounds_per_microsecond;
  auto hand_loop = [rounds](i64 count) {
    i64 hash = 0;
    for (i64 i = 0; i < count; ++i) hash = peer::hash_in_order(hash, peer::work(i, rounds));
    return hash;
  };
  auto time_stream = [rounds](i64 count) {
    Runtime rt{{.threads = 2}};
    auto blueprint = numbers(count) |
                     flow::map_parallel(2, [rounds](i64 x) { return peer::work(x, rounds); }) |
                     sink::fold(i64{0}, [](i64 hash, i64 x) { return peer::hash_in_order(hash, x); });
    peer::time(count, "ns/element", [&] { return blueprint.run(rt).get(); });
  };
  return {.name = name,
          .size = size,
          .penstock = time_stream,
          .checksum = hand_loop,
          .by_hand =
              [=](i64 count) { peer::time(count, "ns/element", [&] { return hand_loop(opaque(count)); }); },
          .peers = {{"tbb", {0, 16, 256}}, {"pekko", {0, 16, 256}}},
          .size_matters = false};
}

const Registration parallel1us{parallel("parallel1us", 100'000, 1)};
const Registration parallel20us{parallel("parallel20us", 10'000, 20)};

}  // namespace
}  // namespace bench
