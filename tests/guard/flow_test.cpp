#include <penstock/testkit/sink_probe.hpp>
#include <penstock/testkit/source_probe.hpp>
#include <penstock/testkit/virtual_runtime.hpp>

#include <memory>
#include <numeric>

#include "fixture.hpp"

namespace penstock::flow_test {
namespace {

using namespace guard_helpers;
using testing::ElementsAre;
using testing::IsEmpty;

class GuardFlow : public GuardFixture {
 protected:
  /// Notes each element and passes it on, but throws on -1.
  Flow<int, int> noting(const GuardFlowOptions& options = {}) const {
    return guard.flow([](Journal& all, int x) { return note(x)(all) == -1 ? fail_with("jammed")(all) : x; },
                      options);
  }

  static Source<int> numbers(Journal all) { return source::from(std::move(all)); }
};

TEST_F(GuardFlow, KeepsTheOrderHoweverManyAreInFlight) {
  Journal all(3000);
  std::iota(all.begin(), all.end(), 0);
  for (const int in_flight : {1, 2, 64}) {
    EXPECT_EQ(collect(rt, numbers(all) | noting({.in_flight = in_flight})).get(), all);
  }
  EXPECT_THAT(collect(rt, numbers({}) | noting()).get(), IsEmpty());
}

TEST_F(GuardFlow, RunsOnlyWhatIsAskedFor) {
  auto out = testkit::probe(rt, numbers({1, 2, 3}) | noting());
  EXPECT_THAT(journal(), IsEmpty());
  out.request(1).expect(1);
  EXPECT_THAT(collect(rt, numbers({4, 5, 6}) | noting() | flow::take(2)).get(), ElementsAre(4, 5));
  EXPECT_THAT(journal(), ElementsAre(1, 4, 5));
  out.cancel();
}

TEST_F(GuardFlow, HoldsNoMoreThanItsLimitAndWithdrawsThemWhenCancelled) {
  testkit::VirtualRuntime on_this_thread;
  occupy();
  for (const std::size_t in_flight : {1U, 3U}) {
    testkit::SourceProbe<int> in;
    auto out = testkit::probe(on_this_thread, in.source() | noting({.in_flight = in_flight}));
    for (int x = 1; x <= 5; ++x) in.send(x);
    out.request(5).expect_nothing();
    EXPECT_EQ(in.taken(), in_flight);
    out.cancel();
    in.expect_cancelled();
  }
  release.open();
  EXPECT_THAT(journal(), ElementsAre(0));
}

TEST_F(GuardFlow, NoCommandFollowsOneThatFailed) {
  for (const int in_flight : {1, 8}) {
    auto out = testkit::probe(rt, numbers({1, -1, 2, 3}) | noting({.in_flight = in_flight}));
    out.request(4).expect(1).expect_failure("jammed");
  }
  EXPECT_THAT(journal(), ElementsAre(1, -1, 1, -1));
}

TEST_F(GuardFlow, SupervisionSkipsAFailedTaskButNotAClosedGuard) {
  const Source<int> forgiving =
      numbers({1, -1, -1, 2}) | noting({.in_flight = 2}).supervised(Directive::resume);
  EXPECT_THAT(collect(rt, forgiving).get(), ElementsAre(1, 2));
  guard.close();
  EXPECT_THROW(collect(rt, forgiving).get(), Aborted);
}

TEST_F(GuardFlow, AnUpstreamFailureComesAfterTheResultsBeforeIt) {
  testkit::SourceProbe<int> in;
  in.send(1).send(2).fail(std::runtime_error{"no sensor"});
  auto out = testkit::probe(rt, in.source() | noting({.in_flight = 4}));
  out.request(4).expect(1).expect(2).expect_failure("no sensor");
}

TEST_F(GuardFlow, ItsTasksHaveItsPriority) {
  testkit::VirtualRuntime on_this_thread;
  occupy();
  guard.submit(note(1));
  const auto urgent = collect(on_this_thread, numbers({2}) | noting({.priority = priority::high}));
  on_this_thread.settle();
  release.open();
  EXPECT_THAT(journal(), ElementsAre(0, 2, 1));
  EXPECT_THAT(urgent.get(), ElementsAre(2));
}

TEST_F(GuardFlow, ATaskMayEmitAndItsElementsMayBeMoveOnly) {
  using Box = std::unique_ptr<int>;
  const auto boxed = flow::map([](int x) { return std::make_unique<int>(x); });
  const auto copies = [](Journal&, Box count, Emitter<Box>& out) {
    for (int i = 0; i < *count; ++i) out.emit(std::make_unique<int>(*count));
  };
  const Source<int> all = numbers({2, 0, 3}) | boxed | guard.flow(copies, {.in_flight = 3, .buffer = 1}) |
                          flow::map([](Box box) { return *box; });
  EXPECT_THAT(collect(rt, all).get(), ElementsAre(2, 2, 3, 3, 3));
}

TEST_F(GuardFlow, KeepsNeitherAnElementNorAResultOnceItsTaskIsOver) {
  using Token = std::shared_ptr<int>;
  Token token = std::make_shared<int>();
  auto out = testkit::probe(rt, numbers({1, 2}) | flow::map([&](int) { return token; }) |
                                    guard.flow([](Journal&, const Token& given) { return given; }) |
                                    flow::map([](Token result) { return *result; }));
  out.request(1).expect(0);
  EXPECT_TRUE(eventually([&] { return token.use_count() == 1; }));
  out.cancel();
}

}  // namespace
}  // namespace penstock::flow_test
