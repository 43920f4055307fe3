// One thread pushes into a subject with the default buffer, and each subscriber sums what it gets.
// The time is for each element pushed, and includes starting the subscribers.
#include <penstock/penstock.hpp>

#include <vector>

#include "workload.hpp"
#include "workloads/steps.hpp"

namespace bench {
namespace {

using namespace penstock;

i64 push_to(Runtime& rt, int subscribers, i64 count) {
  const Subject<i64> subject;
  std::vector<Future<i64>> sums;
  sums.reserve(subscribers);
  for (int i = 0; i < subscribers; ++i) sums.push_back((subject.source() | sum()).run(rt));
  for (i64 i = 0; i < count; ++i) subject.push(i);
  subject.complete();
  i64 total = 0;
  for (const auto& each : sums) total = peer::add(total, each.get());
  return total;
}

Workload subject_to(int subscribers, i64 size, i64 pekko_size) {
  auto time_pushes = [subscribers](i64 count) {
    Runtime rt;
    peer::time(count, "ns/element", [&] { return push_to(rt, subscribers, count); });
  };
  return {.name = "subject" + std::to_string(subscribers),
          .size = size,
          .penstock = time_pushes,
          .checksum = [subscribers](i64 count) { return count * (count - 1) / 2 * subscribers; },
          .peers = {{.name = "pekko", .tunings = {0, 2048}, .size = pekko_size}, {"rxjava"}}};
}

const Registration subject1{subject_to(1, 1'000'000, 1'000'000)};
const Registration subject8{subject_to(8, 1'000'000, 100'000)};
const Registration subject1000{subject_to(1000, 20'000, 1'000)};

}  // namespace
}  // namespace bench
