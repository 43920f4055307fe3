#include <penstock/sink/as_range.hpp>
#include <penstock/sink/queue.hpp>
#include <support/stream_test.hpp>

#include <atomic>
#include <memory>
#include <ranges>
#include <thread>

namespace penstock::sink_queue_test {
namespace {

using QueueSink = StreamTest;
using AsRange = StreamTest;

SinkQueue<int> queue_of(Engine& engine, const Source<int>& source, int buffer = 16) {
  return (source | sink::queue({.buffer = buffer})).run(engine);
}

Source<int> counted(int& read) {
  return range(0, 1'000'000) | flow::map([&read](int x) { return ++read, x; });
}

TEST_F(QueueSink, ServesWaitingPullsInOrderAndThenRepeatsTheEnding) {
  SourceProbe<int> in;
  const auto queue = queue_of(rt, in.source());
  const std::vector pulls{queue.pull(), queue.pull(), queue.pull()};
  in.send(1).send(2).complete();
  EXPECT_EQ(pulls[0].get(), 1);
  EXPECT_EQ(pulls[1].get(), 2);
  EXPECT_EQ(pulls[2].get(), std::nullopt);
  EXPECT_EQ(queue.pull().get(), std::nullopt);
}

TEST_F(QueueSink, GivesAFailureAfterTheElementsBeforeIt) {
  const auto queue = queue_of(rt, range(1, 5) | throw_on(2));
  rt.settle();
  EXPECT_EQ(queue.pull().get(), 1);
  EXPECT_THROW(queue.pull().get(), Boom);
}

TEST_F(QueueSink, LogsAFailureThatNobodyPulled) {
  CapturedLog log;
  {
    const auto queue = queue_of(rt, failing());
    rt.settle();
  }
  EXPECT_NE(log.text().find("boom"), std::string::npos);
}

TEST_F(QueueSink, ReadsNoFurtherAheadThanItsBuffer) {
  int read = 0;
  const auto queue = queue_of(rt, counted(read), 4);
  for (int pulled = 0; pulled < 20; ++pulled) {
    rt.settle();
    EXPECT_LE(read, pulled + 4);
    EXPECT_EQ(queue.pull().get(), pulled);
  }
  EXPECT_THROW(sink::queue({.buffer = 0}), std::invalid_argument);
}

TEST_F(QueueSink, StopsReadingAheadAtFourMebibytes) {
  SourceProbe<std::string> in;
  const auto queue = (in.source() | sink::queue()).run(rt);
  for (int i = 0; i < 4; ++i) in.send(std::string(std::size_t{2} << 20U, 'x'));
  EXPECT_EQ(in.taken(), 2U);
}

TEST_F(QueueSink, BoundsThePullsThatWait) {
  const auto queue = queue_of(rt, source::never<int>());
  for (int i = 0; i < 1024; ++i) ASSERT_FALSE(queue.pull().ready());
  EXPECT_THROW(queue.pull().get(), BufferOverflow);
}

TEST_F(QueueSink, CancelsUpstreamOnCancelAndWhenDropped) {
  SourceProbe<int> in;
  const auto queue = queue_of(rt, in.source());
  const auto waiting = queue.pull();
  queue.cancel();
  in.expect_cancelled();
  EXPECT_THROW(waiting.get(), Cancelled);
  EXPECT_THROW(queue.pull().get(), Cancelled);

  SourceProbe<int> other;
  const auto outlives_its_queue = queue_of(rt, other.source()).pull();
  other.expect_demand().send(1).expect_cancelled();
  EXPECT_EQ(outlives_its_queue.get(), 1);
}

TEST_F(QueueSink, NeverTakesAStreamThatWasCutShortForComplete) {
  const auto queue = queue_of(rt, range(0, 100), 1);
  rt.settle();
  rt.shutdown(1s);
  EXPECT_EQ(queue.pull().get(), 0);
  EXPECT_THROW(queue.pull().get(), Aborted);
}

TEST(QueueSinkOnThreads, GivesEachElementToOneOfManyThreads) {
  Runtime rt;
  const auto queue = queue_of(rt, range(0, 3000));
  std::atomic<int> sum{0};
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 3; ++i) {
      threads.emplace_back([&] {
        while (const auto element = queue.pull().get()) sum += *element;
      });
    }
  }
  EXPECT_EQ(sum, 2999 * 3000 / 2);
}

TEST_F(AsRange, MovesVirtualTimeAndWaitsForNoElementThatIsNotRead) {
  const Source<int> hourly = source::tick(1h) | flow::map([](std::int64_t n) { return static_cast<int>(n); });
  Ints seen;
  for (const int x : as_range(rt, hourly) | std::views::take(3)) seen.push_back(x);
  EXPECT_EQ(seen, (Ints{0, 1, 2}));
  EXPECT_EQ(clock.elapsed(), 3h);
}

TEST_F(AsRange, ThrowsAFailureAfterTheElementsBeforeIt) {
  Ints seen;
  EXPECT_THROW(for (const int x
                    : as_range(rt, Source<int>{range(1, 9) | throw_on(3)})) seen.push_back(x),
               Boom);
  EXPECT_EQ(seen, (Ints{1, 2}));
}

TEST_F(AsRange, IsBoundedAndHasCancelledOnceTheLoopIsLeft) {
  int read = 0;
  for (const int x : as_range(rt, counted(read), {.buffer = 8})) {
    rt.settle();
    EXPECT_LE(read, x + 2 * 8);
    if (x == 50) break;
  }
  SourceProbe<int> in;
  for (const int x : as_range(rt, in.send(1).source())) {
    if (x == 1) break;
  }
  EXPECT_TRUE(in.cancelled());
}

TEST_F(AsRange, LetsElementsBeMovedOut) {
  std::unique_ptr<int> kept;
  for (auto& element : as_range(rt, source::single(std::make_unique<int>(7)))) kept = std::move(element);
  EXPECT_EQ(*kept, 7);
}

TEST_F(AsRange, IsRefusedInsideAStage) {
  const auto nested = flow::map([this](int x) { return *as_range(rt, range(0, x)).begin(); });
  probe(range(1, 2) | nested).request(1).expect_failure<Error>("inside a stage");
}

TEST(AsRangeOnThreads, KeepsEveryElementInOrder) {
  Runtime rt;
  for (const int buffer : {1, 4096}) {
    const int count = buffer == 1 ? 500 : 50'000;
    int expected = 0;
    for (const int x : as_range(rt, range(0, count), {.buffer = buffer})) ASSERT_EQ(x, expected++);
    EXPECT_EQ(expected, count);
  }
}

}  // namespace
}  // namespace penstock::sink_queue_test
