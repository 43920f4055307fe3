// An outside thread keeps a number of tasks open on a guard. Each task only returns its own number.
#include <deque>
#include <functional>
#include <penstock/penstock.hpp>

#include "workload.hpp"

namespace bench {
namespace {

using namespace penstock;

struct Resource {};

void time_tasks(std::size_t in_flight, i64 tasks) {
  Runtime rt;
  Guard<Resource> guard{rt, Resource{}};
  peer::time(tasks, "ns/task", [&] {
    std::deque<Future<i64>> open;
    i64 total = 0;
    for (i64 sent = 0; sent < tasks || !open.empty(); open.pop_front()) {
      for (; sent < tasks && open.size() < in_flight; ++sent) {
        open.push_back(
            guard.submit([sent](Resource&) { return sent; }, {.priority = static_cast<int>(sent & 3)}));
      }
      total += open.front().get();
    }
    return total;
  });
}

Workload guarded(std::size_t in_flight) {
  return {.name = "guard" + std::to_string(in_flight),
          .size = 10'000,
          .penstock = std::bind_front(time_tasks, in_flight),
          .checksum = [](i64 tasks) { return tasks * (tasks - 1) / 2; },
          .peers = {{"pekko"}, {"rxjava"}, {"caf"}}};
}

const Registration guard1{guarded(1)};
const Registration guard64{guarded(64)};

}  // namespace
}  // namespace bench
