#include <penstock/flow/map_blocking.hpp>
#include <penstock/flow/map_parallel.hpp>
#include <penstock/graph/split.hpp>
#include <penstock/guard/guard.hpp>
#include <penstock/hot/broadcast_hub.hpp>
#include <penstock/hot/merge_hub.hpp>
#include <penstock/hot/partition_hub.hpp>
#include <penstock/hot/subject.hpp>
#include <penstock/sink/as_range.hpp>
#include <penstock/sink/pre_materialize.hpp>
#include <penstock/sink/queue.hpp>
#include <support/stream_test.hpp>

#include <thread>

namespace penstock::byte_bounds_test {
namespace {

/// Says that it owns a megabyte, and counts how many like it there are.
struct Load {
  static inline std::atomic<int> alive{0};
  std::shared_ptr<void> mark{(++alive, nullptr), [](void* /*none*/) { --alive; }};

  static std::size_t owned_bytes() { return std::size_t{1} << 20U; }
};
using Row = std::pair<long, Load>;

/// Takes enough elements for each buffer to have grown, and then no more.
struct Stall : Stage<Row, Row> {
  int left = 500;
  Waker for_ever{};

  void start(Context& context) { for_ever = context.waker(); }
  Ack ready(auto& /*next*/) const { return left > 0 ? Ack::more : Ack::pause; }
  Ack push(Row&& /*row*/, auto& next) { return --left, ready(next); }
};

struct ByteBounds : testing::Test {
  Source<Row> rows = source::iota(0L, 100'000L) | flow::map([](long i) { return Row{i, {}}; });
  Sink<Row, Future<void>> stalled = flow::stage(Stall{}) | sink::ignore();
  CapturedLog quiet;
  Runtime rt;
  std::shared_ptr<void> kept;

  void TearDown() override {
    EXPECT_TRUE(eventually([] { return Load::alive > 1; })) << "nothing is read ahead, so nothing is tested";
    for (int last = -1; std::exchange(last, Load::alive) != Load::alive;) std::this_thread::sleep_for(30ms);
    EXPECT_LE(Load::alive, 40);
    rt.shutdown(0s);
    kept.reset();
  }
};

TEST_F(ByteBounds, OfABoundary) { (rows | flow::boundary() | stalled).run(rt); }

TEST_F(ByteBounds, OfASubject) {
  const Subject<Row> subject;
  (subject.source() | stalled).run(rt);
  (rows | subject.sink()).run(rt);
}

TEST_F(ByteBounds, OfABroadcastHub) { ((rows | sink::broadcast_hub()).run(rt) | stalled).run(rt); }

TEST_F(ByteBounds, OfAPartitionHub) {
  const auto first = [](std::size_t /*consumers*/, const Row& /*row*/) { return 0; };
  ((rows | sink::partition_hub(first)).run(rt) | stalled).run(rt);
}

TEST_F(ByteBounds, OfAMergeHub) {
  const auto [hub, done] = (source::merge_hub<Row>() | stalled).run(rt);
  (rows | hub.sink()).run(rt);
}

TEST_F(ByteBounds, OfASinkThatIsPulled) {
  kept = std::make_shared<SinkQueue<Row>>((rows | sink::queue()).run(rt));
}

TEST_F(ByteBounds, OfARange) { kept = std::make_shared<decltype(as_range(rt, rows))>(as_range(rt, rows)); }

TEST_F(ByteBounds, OfASubstreamInAnotherRun) { ((rows | sink::as_source()).run(rt) | stalled).run(rt); }

TEST_F(ByteBounds, OfAParallelMap) { (rows | flow::map_parallel(64, std::identity{}) | stalled).run(rt); }

TEST_F(ByteBounds, OfAParallelMapThatMakesLargeResults) {
  (source::iota(0L, 100'000L) | flow::map_parallel(2, [](long i) { return Row{i, {}}; }) | stalled).run(rt);
}

TEST_F(ByteBounds, OfABlockingMap) { (rows | flow::map_blocking(64, std::identity{}) | stalled).run(rt); }

TEST_F(ByteBounds, OfAGuardsFlow) {
  const Guard<int> guard{rt, 0};
  (rows | guard.flow([](int& /*resource*/, Row row) { return row; }, {.in_flight = 64}) | stalled).run(rt);
}

TEST_F(ByteBounds, OfWhatAGuardsTaskEmits) {
  const Guard<int> guard{rt, 0};
  const auto emit_all = [](int& /*resource*/, Emitter<Row>& out) {
    for (long i = 0; i < 100'000; ++i) out.emit(Row{i, {}});
  };
  (guard.task(emit_all) | stalled).run(rt);
}

}  // namespace
}  // namespace penstock::byte_bounds_test
