#include <penstock/guard/guard.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/for_each.hpp>
#include <penstock/source/iota.hpp>

#include <array>

#include "allocations.hpp"

namespace penstock::guard_allocation_test {
namespace {

using GuardAllocations = guard_helpers::Allocations;

TEST_F(GuardAllocations, AFlowMakesNoneHoweverLargeItsTasks) {
  Runtime rt{{.threads = 2}};
  const Guard<int> guard{rt, 0};
  const auto kilobyte = [](int&, int x) { return std::array<int, 256>{x}; };
  for (const int in_flight : {1, 16}) {
    const auto run = [&](int count) {
      (source::iota(0, count) | guard.flow(kilobyte, {.in_flight = in_flight}) | sink::ignore())
          .run(rt)
          .get();
    };
    EXPECT_LT(for_each_element(run), 0.1) << in_flight;
  }
}

}  // namespace
}  // namespace penstock::guard_allocation_test
