#include <penstock/flow/fold_async.hpp>
#include <penstock/flow/map_async.hpp>
#include <penstock/flow/map_async_partitioned.hpp>
#include <penstock/sink/for_each_async.hpp>
#include <support/stream_test.hpp>

#include <algorithm>
#include <map>
#include <numeric>

namespace penstock::map_async_test {
namespace {

using IntFlow = Flow<int, int>;
using Call = std::function<Future<int>(int)>;
using Step = std::function<Future<int>(int, int)>;

int parity(int x) { return x % 2; }

class MapAsync : public StreamTest {
 protected:
  SinkProbe<int> through(const IntFlow& flow) { return probe(Source<int>{range(1, 6) | flow}); }
  Ints started() {
    rt.settle();
    Ints all;
    for (const auto& entry : calls) all.push_back(entry.first);
    return all;
  }
  void answer(int x) {
    rt.settle();
    calls.at(x).set(10 * x);
  }

  std::map<int, Promise<int>> calls;
  const Call call = [this](int x) { return calls[x].future(); };
};

TEST_F(MapAsync, StartsOnTheFirstDemandAndKeepsOrderAndLimit) {
  auto out = through(flow::map_async(2, call));
  EXPECT_EQ(started(), Ints{});
  out.request(1);
  answer(2);
  out.expect_nothing();
  EXPECT_EQ(started(), (Ints{1, 2}));
  answer(1);
  out.expect(10).expect_nothing();
  EXPECT_EQ(started(), (Ints{1, 2, 3}));
}

TEST_F(MapAsync, AFailureKeepsItsPlaceAndNeedsNoDemand) {
  auto out = through(flow::map_async(3, call)).request(1);
  calls.at(2).fail(detail::to_exception_ptr(Boom{}));
  out.expect_nothing();
  answer(1);
  out.expect(10).expect_failure<Boom>();
}

TEST_F(MapAsync, AThrowStartsNothingMoreAndFollowsEarlierResults) {
  const Call throws = [this](int x) { return x == 2 ? throw Boom{} : call(x); };
  auto out = through(flow::map_async(4, throws)).request(9);
  answer(1);
  out.expect(10).expect_failure<Boom>();
  EXPECT_EQ(started(), Ints{1});
}

TEST_F(MapAsync, UnorderedEmitsWhatIsReady) {
  auto out = through(flow::map_async_unordered(3, call)).request(9);
  for (const int x : {3, 4, 1, 5, 2}) answer(x);
  out.expect_all({30, 40, 10, 50, 20}).expect_complete();
}

TEST_F(MapAsync, APartitionHasOneCallAtATime) {
  auto out = through(flow::map_async_partitioned(4, parity, call)).request(9);
  answer(2);
  EXPECT_EQ(started(), (Ints{1, 2}));
  answer(1);
  out.expect(10).expect(20);
  EXPECT_EQ(started(), (Ints{1, 2, 3, 4}));
}

TEST_F(MapAsync, AnUnorderedPartitionOvertakesASlowOne) {
  auto out = through(flow::map_async_partitioned_unordered(4, parity, call)).request(9);
  for (const int x : {2, 4}) answer(x);
  EXPECT_EQ(started(), (Ints{1, 2, 4}));
  for (const int x : {1, 3, 5}) answer(x);
  out.expect_all({20, 40, 10, 30, 50}).expect_complete();
}

TEST_F(MapAsync, SupervisionCoversThrowsAndFailedFutures) {
  const Call throws = [](int x) { return x == 3 ? throw Boom{} : ready_future(x); };
  const Call fails = [](int x) { return x == 3 ? failed_future<int>(Boom{}) : ready_future(x); };
  for (const Call& f : {throws, fails}) {
    const Step add = [f](int sum, int x) { return f(x).then([sum](int y) { return sum + y; }); };
    const std::vector<std::tuple<IntFlow, Directive, Ints>> cases{
        {flow::map_async(2, f), Directive::resume, {1, 2, 4, 5}},
        {flow::map_async_unordered(2, f), Directive::resume, {1, 2, 4, 5}},
        {flow::map_async_partitioned(2, parity, f), Directive::resume, {1, 2, 4, 5}},
        {flow::fold_async(0, add), Directive::resume, {12}},
        {flow::fold_async(0, add), Directive::restart, {9}},
        {flow::scan_async(0, add), Directive::resume, {0, 1, 3, 7, 12}},
        {flow::scan_async(0, add), Directive::restart, {0, 1, 3, 0, 4, 9}}};
    for (const auto& [flow, directive, expected] : cases) {
      through(flow.supervised(directive)).request(9).expect_all(expected).expect_complete();
      EXPECT_THROW(collect(Source<int>{range(1, 6) | flow}), Boom);
    }
  }
}

TEST_F(MapAsync, AFoldWaitsForItsLastFuture) {
  auto out = through(flow::fold_async(0, Step{[this](int /*sum*/, int x) { return call(x); }})).request(1);
  for (const int x : {1, 2, 3, 4}) answer(x);
  out.expect_nothing();
  answer(5);
  out.expect(50).expect_complete();
}

TEST_F(MapAsync, ForEachAsyncEndsWithItsLastFuture) {
  const Future<void> done = (range(1, 3) | sink::for_each_async(2, call)).run(rt);
  answer(2);
  rt.settle();
  EXPECT_FALSE(done.ready());
  answer(1);
  EXPECT_FALSE(done.error());
}

TEST(MapAsyncOnThreads, GetsEveryResultOfOtherRuns) {
  Runtime rt;
  const Sink<int, Future<int>> first = sink::first();
  const Call echo = [&](int x) { return (range(x, x + 1) | first).run(rt); };
  const Sink<int, Future<Ints>> all = sink::to_vector();
  Ints expected(2000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ((range(0, 2000) | IntFlow{flow::map_async(8, echo)} | all).run(rt).get(), expected);
  Ints unordered = (range(0, 2000) | IntFlow{flow::map_async_unordered(8, echo)} | all).run(rt).get();
  std::ranges::sort(unordered);
  EXPECT_EQ(unordered, expected);
}

}  // namespace
}  // namespace penstock::map_async_test
