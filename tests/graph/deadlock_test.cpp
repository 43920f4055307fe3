#include <penstock/flow/delay.hpp>
#include <penstock/flow/drop.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/zip.hpp>
#include <penstock/source/queue.hpp>
#include <support/stream_test.hpp>

#include <gmock/gmock.h>

namespace penstock::deadlock_test {
namespace {

using Step = Flow<int, int>;

/// A diamond in which one branch takes five elements before it gives any.
Step knot(const Step& way = flow::drop(5)) {
  return flow::from_graph([way](graph::Builder& /*g*/, const graph::Port<int>& in) {
    auto [a, b] = graph::broadcast<2>(in);
    return graph::zip_with(a, b | way, std::plus{});
  });
}
Source<int> heartbeat() {
  return source::tick(1h) | flow::map([](auto /*n*/) { return 0; });
}

template <class Rt>
struct Stuck : testing::Test {
  Rt rt;
};
using Runtimes = testing::Types<Runtime, testkit::VirtualRuntime>;
TYPED_TEST_SUITE(Stuck, Runtimes);

TYPED_TEST(Stuck, FailsBehindAQueueThatIsOpenOrComplete) {
  for (const bool complete : {false, true}) {
    auto [queue, done] = (source::queue<int>(200) | knot() | sink::ignore()).run(this->rt);
    for (int i = 0; i < 100; ++i) std::ignore = queue.try_offer(i);
    if (complete) queue.complete();
    EXPECT_THROW(done.get(), Deadlock);
  }
}

TYPED_TEST(Stuck, FailsWhileAnUnrelatedTimerIsPending) {
  for (const Step& stuck : {knot(), Step{knot().async()}, knot(flow::drop(500).async())}) {
    const auto done = (range(0, 1'000'000) | stuck | flow::merge(heartbeat()) | sink::ignore()).run(this->rt);
    ASSERT_TRUE(done.wait_for(20s));
    EXPECT_THAT(describe(done.error()), testing::HasSubstr("graph::broadcast"));
    EXPECT_TRUE(holds<Deadlock>(done.error()));
  }
}

TYPED_TEST(Stuck, IsNotSaidOfAGraphThatWaitsForATimerOrTheOutside) {
  EXPECT_EQ((range(0, 3) | knot(flow::delay(150ms, {.buffer = 1})) | sink::count()).run(this->rt).get(), 3U);
  SourceProbe<int> gate;
  const auto gated = flow::zip_with(gate.source(), std::plus{});
  const auto count = (range(0, 9) | knot(gated) | sink::count()).run(this->rt);
  EXPECT_FALSE(count.wait_for(300ms));
  gate.send(1).complete();
  EXPECT_EQ(count.get(), 1U);
}

}  // namespace
}  // namespace penstock::deadlock_test
