// An outside thread keeps a number of tasks open on a guard. Each task only returns its own number.
// Each reply's callback releases a semaphore, as in the peers.
#include <penstock/guard/guard.hpp>
#include <penstock/runtime/runtime.hpp>

#include <atomic>
#include <functional>
#include <semaphore>

#include "workload.hpp"

namespace bench {
namespace {

using namespace penstock;

struct Resource {};

Future<i64> submit(const Guard<Resource>& guard, i64 number) {
  return guard.submit([number](Resource&) { return number; }, {.priority = static_cast<int>(number & 3)});
}

void time_tasks(std::ptrdiff_t in_flight, i64 tasks) {
  std::counting_semaphore<> slots{in_flight};
  std::atomic<i64> total = 0;
  Runtime rt;
  Guard<Resource> guard{rt, Resource{}};
  peer::time(tasks, "ns/task", [&] {
    total = 0;
    for (i64 number = 0; number < tasks; ++number) {
      slots.acquire();
      submit(guard, number).on_ready([&](const Future<i64>& reply) {
        total += reply.get();
        slots.release();
      });
    }
    for (std::ptrdiff_t i = 0; i < in_flight; ++i) slots.acquire();
    slots.release(in_flight);
    return total.load();
  });
}

Workload guarded(std::ptrdiff_t in_flight) {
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
