#include <penstock/flow/aggregate_with_boundary.hpp>
#include <penstock/flow/batch.hpp>
#include <penstock/flow/buffer.hpp>
#include <penstock/flow/expand.hpp>
#include <penstock/flow/grouped_ready.hpp>
#include <penstock/sink/for_each.hpp>
#include <penstock/source/queue.hpp>
#include <support/stream_test.hpp>

#include <ranges>

namespace penstock::rate_test {
namespace {

using IntFlow = Flow<int, int>;

class Rate : public StreamTest {
 protected:
  SinkProbe<int> through(const Source<int>& source, const IntFlow& flow) {
    return probe(Source<int>{source | flow});
  }
  /// What comes out once the stream has gone as far as it can without demand.
  Ints after_stall(const Source<int>& source, const IntFlow& flow) {
    auto out = through(source, flow);
    rt.settle();
    return out.request(99).received();
  }

  SourceProbe<int> in;
};

int add_but_three(int sum, int x) { return x == 3 ? throw Boom{} : sum + x; }
auto count_from(int x) { return std::views::iota(x == 3 ? throw Boom{} : 10 * x); }

TEST_F(Rate, AStalledBufferKeepsWhatItsStrategySays) {
  const std::vector<std::pair<Overflow, Ints>> cases{{Overflow::backpressure, {1, 2, 3, 4, 5, 6, 7, 8}},
                                                     {Overflow::drop_head, {6, 7, 8}},
                                                     {Overflow::drop_tail, {1, 2, 8}},
                                                     {Overflow::drop_new, {1, 2, 3}},
                                                     {Overflow::drop_buffer, {7, 8}}};
  for (const auto& [overflow, kept] : cases)
    EXPECT_EQ(after_stall(range(1, 9), flow::buffer(3, overflow)), kept);
  through(range(1, 9), flow::buffer(3, Overflow::fail)).expect_failure<BufferOverflow>("full with 3");
}

TEST_F(Rate, ABufferReadsItsCapacityAndFailsAfterIt) {
  auto out = through(in.source(), flow::buffer(2));
  in.send(1).send(2).send(3).fail(Boom{});
  EXPECT_EQ(in.taken(), 2U);
  out.request(3).expect_all({1, 2, 3}).expect_failure<Boom>();
}

TEST_F(Rate, NothingIsDroppedOrCombinedForAFastSink) {
  for (const IntFlow& flow :
       {IntFlow{flow::buffer(1, Overflow::fail)}, IntFlow{flow::conflate(add_but_three)},
        IntFlow{flow::batch(9, std::identity{}, add_but_three)}}) {
    EXPECT_EQ(collect(Source<int>{range(1, 6) | flow}), (Ints{1, 2, 3, 4, 5}));
  }
}

TEST_F(Rate, BatchesObeySupervision) {
  const IntFlow sum = flow::conflate(add_but_three);
  EXPECT_EQ(after_stall(range(1, 6), sum.supervised(Directive::resume)), Ints{12});
  EXPECT_EQ(after_stall(range(1, 6), sum.supervised(Directive::restart)), Ints{9});
}

TEST_F(Rate, ABatchThatWouldBeMovedFromSurvivesAThrow) {
  const auto append = [](Ints batch, int x) {
    batch.push_back(add_but_three(0, x));
    return batch;
  };
  const Flow<int, Ints> batch = flow::batch(
                                    3, [](int x) { return Ints{x}; }, append)
                                    .supervised(Directive::resume);
  auto out = probe(Source<Ints>{range(1, 6) | batch});
  out.expect_nothing().request(2).expect({1, 2, 4}).expect({5}).expect_complete();
}

TEST_F(Rate, GroupedReadyTakesWhatWaitsInAQueueAndWaitsForNoMore) {
  std::vector<Ints> batches;
  const auto keep = sink::for_each([&](Ints batch) { batches.push_back(std::move(batch)); });
  const auto [queue, done] = (source::queue<int>(16) | flow::grouped_ready(3) | keep).run(rt);
  for (int x = 1; x <= 5; ++x) ASSERT_EQ(queue.try_offer(x), Offer::accepted);
  rt.settle();
  EXPECT_EQ(batches, (std::vector<Ints>{{1, 2, 3}, {4, 5}}));
  ASSERT_EQ(queue.try_offer(6), Offer::accepted);
  rt.settle();
  EXPECT_EQ(batches.back(), Ints{6});
  queue.complete();
  done.get();
  EXPECT_EQ(batches.size(), 3U);
}

TEST_F(Rate, GroupedReadyFillsOneVectorWithoutDemandAndFailsAfterIt) {
  auto out = probe(Source<Ints>{in.source() | flow::grouped_ready(2)});
  in.send(1).send(2).send(3).fail(Boom{});
  EXPECT_EQ(in.taken(), 2U);
  out.request(2).expect({1, 2}).expect({3}).expect_failure<Boom>();
  EXPECT_THROW(flow::grouped_ready(0), std::invalid_argument);
}

TEST_F(Rate, ExpandFillsInOnlyWhileUpstreamIsSilent) {
  auto out = through(in.source(), flow::expand(count_from));
  in.send(1);
  out.request(3).expect_all({10, 11, 12});
  in.send(2).send(4);
  out.request(3).expect_all({20, 40, 41});
  in.send(5).complete();
  out.request(9).expect(50).expect_complete();
}

TEST_F(Rate, ExpansionsObeySupervision) {
  EXPECT_EQ(after_stall(range(1, 6), IntFlow{flow::expand(count_from)}.supervised(Directive::resume)),
            (Ints{10, 20, 40, 50}));
  EXPECT_EQ(after_stall(range(1, 6), IntFlow{flow::extrapolate(count_from)}.supervised(Directive::resume)),
            (Ints{1, 2, 4, 5}));
}

TEST_F(Rate, AnAggregateIsAskedEachIntervalWhetherItIsDue) {
  const IntFlow sums = flow::aggregate_with_boundary(
      0, [](int& sum, int x) { return (sum = add_but_three(sum, x)) > 9; }, 1s,
      [](int sum) { return sum > 2; });
  auto out = through(in.source(), sums.supervised(Directive::resume)).request(9);
  in.send(1);
  clock.advance(1500ms);
  in.send(2).send(3);
  out.expect_nothing();
  clock.advance(500ms);
  out.expect(3);
  in.send(10).send(3).complete();
  out.expect(10).expect_complete();
}

}  // namespace
}  // namespace penstock::rate_test
