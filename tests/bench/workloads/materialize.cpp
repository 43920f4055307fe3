// Starts a stream of one element and waits for it, again and again.
#include <penstock/penstock.hpp>

#include "workload.hpp"
#include "workloads/steps.hpp"

namespace bench {
namespace {

using namespace penstock;

void time_materialize(i64 streams) {
  Runtime rt;
  peer::time(streams, "ns/stream", [&] {
    i64 total = 0;
    for (i64 i = 0; i < streams; ++i)
      total = peer::add(total, (source::single(i) | mixed() | sum()).run(rt).get());
    return total;
  });
}

// RxJava stays on the calling thread unless it is given a tuning.
const Registration materialize{
    {.name = "materialize",
     .size = 2'000,
     .penstock = time_materialize,
     .checksum = sum_of_mixed,
     .peers = {{"pekko"}, {"rxjava", {1}}, {.name = "caf", .tunings = {0, 100}, .size = 20}}}};

}  // namespace
}  // namespace bench
