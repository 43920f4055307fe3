// What operators do to an element that is dear to move and dearer to copy.
#include <penstock/flow/batch.hpp>
#include <penstock/flow/buffer.hpp>
#include <penstock/flow/debounce.hpp>
#include <penstock/flow/delay.hpp>
#include <penstock/flow/keep_alive.hpp>
#include <penstock/flow/map_async.hpp>
#include <penstock/flow/map_async_partitioned.hpp>
#include <penstock/flow/map_blocking.hpp>
#include <penstock/flow/map_parallel.hpp>
#include <penstock/flow/reduce.hpp>
#include <penstock/flow/sliding.hpp>
#include <penstock/flow/take_last.hpp>
#include <penstock/flow/throttle.hpp>
#include <penstock/sink/queue.hpp>
#include <penstock/source/queue.hpp>
#include <support/allocations.hpp>
#include <support/stream_test.hpp>

#include <array>
#include <atomic>

namespace penstock::moves_test {
namespace {

struct Kilobyte {
  static inline std::atomic<int> copies{0};
  static inline std::atomic<int> moves{0};
  std::array<char, 1024> bytes{};

  Kilobyte() = default;
  Kilobyte(const Kilobyte& /*other*/) { ++copies; }
  Kilobyte(Kilobyte&& /*other*/) noexcept { ++moves; }
  Kilobyte& operator=(const Kilobyte& /*other*/) { return ++copies, *this; }
  Kilobyte& operator=(Kilobyte&& /*other*/) noexcept { return ++moves, *this; }
};

using Under = Flow<Kilobyte, Kilobyte>;

// These make their results anew, so that only the operator's own moves are counted.
Kilobyte another(const Kilobyte& /*element*/) { return {}; }
Kilobyte combined(const Kilobyte& /*sum*/, const Kilobyte& /*element*/) { return {}; }
Future<Kilobyte> at_once(const Kilobyte& /*element*/) { return ready_future(Kilobyte{}); }

constexpr int count = 4000;

void pass_through(Engine& engine, const Under& under) {
  const Source<Kilobyte> fresh = range(0, count) | flow::map([](int /*x*/) { return Kilobyte{}; });
  const Sink<Kilobyte, Future<void>> end = sink::ignore();
  Kilobyte::copies = Kilobyte::moves = 0;
  (fresh | under | end).run(engine).get();
}

using Moves = StreamTest;

TEST_F(Moves, AreFewAndNoElementIsCopiedThatGoesOneWay) {
  struct Row {
    const char* name;
    Under flow;
    int moves;  // for each element
    int copies = 0;
  };
  const std::vector<Row> rows{
      {"buffer", flow::buffer(4) | flow::throttle(1, 1ms, {.burst = 1}), 2},
      {"delay", flow::delay(1ms), 1},
      {"keep_alive", flow::keep_alive(1h, [] { return Kilobyte{}; }), 0},
      {"debounce", flow::debounce(1ms), 1},
      {"skip_last", flow::skip_last(3), 1},
      {"take_last", flow::take_last(3), 1},
      {"reduce", flow::reduce(combined), 1},
      {"conflate", flow::conflate(combined), 1},
      {"pairwise", flow::pairwise() | flow::map([](const auto& both) { return another(both.first); }), 3, 1},
      {"map_async", flow::map_async(2, at_once), 2},
      {"map_async_partitioned",
       flow::map_async_partitioned(
           2, [](const Kilobyte& /*element*/) { return 0; }, at_once),
       2},
      {"map_parallel", flow::map_parallel(2, another), 2},
  };
  for (const Row& row : rows) {
    SCOPED_TRACE(row.name);
    pass_through(rt, row.flow);
    EXPECT_LE(Kilobyte::moves, row.moves * count + 100);  // a buffer moves a few as it grows
    EXPECT_LE(Kilobyte::copies, row.copies * count);
  }
}

TEST_F(Moves, AreAllThatTheQueuesCost) {
  const auto [in, out] = (source::queue<Kilobyte>(4) | sink::queue()).run(rt);
  Kilobyte::copies = 0;
  const long before = allocations;
  for (int i = 0; i < count; ++i) {
    ASSERT_EQ(in.offer(Kilobyte{}).get(), Offer::accepted);
    rt.settle();
    ASSERT_TRUE(out.pull().get().has_value());
  }
  EXPECT_EQ(Kilobyte::copies, 0);
  EXPECT_LT(allocations - before, 100);
}

TEST(MapBlocking, NeverCopiesAResultHoweverSoonItIsRead) {
  Runtime rt{{.threads = 2}};
  for (const Under& under :
       {Under{flow::map_blocking(2, another)}, Under{flow::map_blocking_unordered(2, another)}}) {
    pass_through(rt, under);
    EXPECT_EQ(Kilobyte::copies, 0);
    EXPECT_EQ(Kilobyte::moves, 4 * count);
  }
}

TEST(LargeElements, GoThroughFuturesWithoutAnAllocationEach) {
  if (!counts_allocations) GTEST_SKIP() << "a sanitizer has its own allocator";
  Runtime rt{{.threads = 2, .blocking_threads = 2}};
  for (const Under& under : {Under{flow::map_async(2, at_once)}, Under{flow::map_blocking(2, another)}}) {
    const long before = allocations;
    pass_through(rt, under);
    EXPECT_LT(allocations - before, count / 4);
  }
}

}  // namespace
}  // namespace penstock::moves_test
