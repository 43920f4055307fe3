// oneTBB as a benchmark peer, on two threads.
//
//   tbb_peer WORKLOAD [SIZE]
//
// Workloads: boundary1, boundary3, parallel1us, parallel20us (parallel_pipeline; SIZE is the number
// of tokens, 2 unless given, as TBB has no default) and boundary1_queue (two threads and a
// concurrent_bounded_queue; SIZE is its capacity, 1024 unless given).
// A pipeline thread may carry a token through several stages, so its boundaries allow a change of
// thread but do not force one.

#include "peer.hpp"

#include <tbb/concurrent_queue.h>
#include <tbb/global_control.h>
#include <tbb/parallel_pipeline.h>

using namespace peer;

namespace {

template <class In, class Out, class Body>
auto serial(Body body) {
  return tbb::make_filter<In, Out>(tbb::filter_mode::serial_in_order, body);
}

template <class Map>
auto source(i64& next, i64 count, Map map) {
  return serial<void, i64>([&next, count, map](tbb::flow_control& control) {
    if (next == count) control.stop();
    return map(next++);
  });
}

std::size_t tokens() { return size > 0 ? size : 2; }

i64 boundary1() {
  i64 next = 0, total = 0;
  tbb::parallel_pipeline(tokens(),
                         source(next, elements, [](i64 x) { return mix(x); }) & serial<i64, void>([&](i64 x) {
                           if (keep(x)) total = add(total, add(x, 1));
                         }));
  return total;
}

// A pipeline stage cannot drop a token, so 0 stands for an element that was filtered out.
i64 boundary3() {
  i64 next = 0, total = 0;
  tbb::parallel_pipeline(tokens(), source(next, elements, [](i64 x) { return mix(x); }) &
                                       serial<i64, i64>([](i64 x) { return keep(x) ? x : 0; }) &
                                       serial<i64, i64>([](i64 x) { return x ? add(x, 1) : 0; }) &
                                       serial<i64, void>([&](i64 x) { total = add(total, x); }));
  return total;
}

i64 boundary1_queue() {
  tbb::concurrent_bounded_queue<i64> queue;
  queue.set_capacity(size > 0 ? size : 1024);
  const i64 count = elements;
  std::jthread producer{[&queue, count] {
    for (i64 i = 0; i < count; ++i) queue.push(mix(i));
  }};
  i64 total = 0;
  for (i64 i = 0, x = 0; i < count; ++i) {
    queue.pop(x);
    if (keep(x)) total = add(total, add(x, 1));
  }
  return total;
}

void parallel(i64 count, int rounds) {
  time(count, "ns/element", [=] {
    i64 next = 0, hash = 0;
    auto workers =
        tbb::make_filter<i64, i64>(tbb::filter_mode::parallel, [=](i64 x) { return work(x, rounds); });
    tbb::parallel_pipeline(tokens(), source(next, count, [](i64 x) { return x; }) & workers &
                                         serial<i64, void>([&](i64 x) { hash = hash_in_order(hash, x); }));
    return hash;
  });
}

}  // namespace

int main(int argc, char** argv) {
  parse("tbb", argc, argv);
  tbb::global_control threads{tbb::global_control::max_allowed_parallelism, 2};
  if (workload == "boundary1")
    time_elements(boundary1);
  else if (workload == "boundary3")
    time_elements(boundary3);
  else if (workload == "boundary1_queue")
    time_elements(boundary1_queue);
  else if (workload == "parallel1us")
    parallel(100'000, rounds_per_microsecond);
  else if (workload == "parallel20us")
    parallel(10'000, 20 * rounds_per_microsecond);
  else
    return unknown_workload();
}
