#include <penstock/flow/take.hpp>
#include <penstock/guard/guard.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/for_each.hpp>
#include <penstock/source/iota.hpp>

#include <array>

#include "steady_state.hpp"

namespace penstock::guard_allocation_test {
namespace {

using GuardAllocations = SteadyState;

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

TEST_F(GuardAllocations, APollAnEmitAndASubmitMakeNone) {
  Runtime rt{{.threads = 2}};
  const Guard<int> guard{rt, 0};
  const auto read = [](int& x) { return x; };
  const auto drain = [&](const Source<int>& source) {
    return [&rt, source](int count) { (source | flow::take(count) | sink::ignore()).run(rt).get(); };
  };
  EXPECT_LT(for_each_element(drain(guard.poll(read, {.every = Duration{1}}))), 0.1);
  const auto endless = [](int& x, Emitter<int>& out) {
    for (;;) out.emit(x);
  };
  // The pools that pass blocks between threads may still be filling.
  EXPECT_LT(for_each_element(drain(guard.task(endless, {.buffer = 4, .stall = Duration::max()}))), 0.4);
  const auto submit = [&](int count) {
    while (count-- > 0) guard.submit(read).get();
  };
  EXPECT_LT(for_each_element(submit), 0.5);
}

}  // namespace
}  // namespace penstock::guard_allocation_test
