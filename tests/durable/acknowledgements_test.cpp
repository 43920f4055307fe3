#include <penstock/flow/boundary.hpp>
#include <penstock/flow/filter.hpp>
#include <penstock/flow/fold.hpp>
#include <penstock/flow/grouped.hpp>
#include <penstock/flow/identity.hpp>
#include <penstock/flow/map_async.hpp>
#include <penstock/flow/map_concat.hpp>
#include <penstock/flow/take.hpp>
#include <penstock/graph/also_to.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/build.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/group_by.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/zip.hpp>
#include <penstock/hot/by_key.hpp>
#include <penstock/hot/on_event_time.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/for_each.hpp>
#include <support/durability.hpp>

#include <gmock/gmock.h>

namespace penstock::acknowledgements_test {
namespace {

/// A sink whose rows are safe once it has committed them.
struct Table {
  std::mutex mutex;
  Ints written;
  std::size_t safe = 0;
  bool is_slow = false;  ///< a commit ends only with `finish_commit`
  std::optional<std::pair<Promise<void>, std::size_t>> committing;

  void finish_commit(const std::exception_ptr& error = nullptr) {
    const auto [done, rows] = *std::exchange(committing, std::nullopt);
    if (!error) safe = rows;
    error ? done.fail(error) : done.set();
  }
};

struct Insert : Stage<int, void> {
  Table* table;

  Ack push(int row, auto& /*next*/) const {
    const std::lock_guard lock{table->mutex};
    table->written.push_back(row);
    return Ack::more;
  }
  [[nodiscard]] Future<void> commit() const {
    const std::lock_guard lock{table->mutex};
    EXPECT_FALSE(table->committing);
    Future<void> done = table->committing.emplace(Promise<void>{}, table->written.size()).first.future();
    if (!table->is_slow) table->finish_commit();
    return done;
  }
};

using Step = Flow<int, int>;
Step flattened(Count size) {
  return flow::grouped(size) | flow::map_concat([](Ints batch) { return batch; });
}
Step same() { return flow::identity(); }

class Acknowledgements : public StreamTest {
 protected:
  Sink<int, Future<void>> insert() { return sink::stage(Insert{{}, &table}); }
  Future<void> run(const Step& step) { return (log.source() | step | insert()).run(rt); }
  /// What is acknowledged once the log has that many numbers, and all has come to rest.
  int after(int end) {
    log.extend_to(end);
    clock.advance(1s);
    return log.acknowledged();
  }

  NumberLog log;
  Table table;
};

TEST_F(Acknowledgements, WaitForTheSinksCommit) {
  table.is_slow = true;
  const auto done = run(flow::filter([](int x) { return x < 3; }) | flow::boundary());
  EXPECT_EQ(after(5), 0);
  EXPECT_EQ(after(9), 0);
  table.finish_commit();
  EXPECT_EQ(after(9), 5);
  log.extend_to(12, true);
  rt.settle();
  table.finish_commit();
  rt.settle();
  EXPECT_FALSE(done.ready());
  table.finish_commit();
  done.get();
  EXPECT_EQ(log.acknowledged(), 12);
}

TEST_F(Acknowledgements, AFailedCommitFailsTheStream) {
  for (const bool is_last : {false, true}) {
    table.is_slow = true;
    log.extend_to(5, is_last);
    const auto done = run(same());
    rt.settle();
    table.finish_commit(std::make_exception_ptr(Boom{}));
    EXPECT_THROW(done.get(), Boom);
    EXPECT_EQ(log.acknowledged(), 0);
  }
}

TEST_F(Acknowledgements, WaitBehindABatch) {
  run(flattened(4));
  EXPECT_EQ(after(3), 0);
  EXPECT_EQ(after(6), 3);
  EXPECT_EQ(after(8), 8);
}

TEST_F(Acknowledgements, WaitForEachGroupAndEachBranch) {
  const Step groups =
      flow::group_by(2, [](int x) { return x % 2; }) | flow::merge_substreams(flattened(2).async());
  run(flow::from_graph([&](graph::Builder&, const graph::Port<int>& in) {
    const auto [left, right] = graph::broadcast<2>(in);
    return graph::merge(left | groups, right | flattened(3));
  }));
  EXPECT_EQ(after(3), 0);
  EXPECT_EQ(after(4), 3);
  EXPECT_EQ(after(6), 4);
  EXPECT_EQ(after(12), 12);
}

TEST_F(Acknowledgements, WaitForAnElementThatAZipHolds) {
  SourceProbe<int> other;
  run(flow::zip_with(other.source(), [](int x, int) { return x; }));
  other.send(0);
  EXPECT_EQ(after(2), 0);
  other.send(0);
  EXPECT_EQ(after(2), 2);
}

TEST_F(Acknowledgements, WaitForTheInnerSourceOfAnElement) {
  SourceProbe<int> slow;
  run(flow::flat_map_merge(4, [&](int x) { return x == 1 ? slow.source() : ints({x}); }));
  EXPECT_EQ(after(1), 1);
  EXPECT_EQ(after(5), 1);
  slow.complete();
  EXPECT_EQ(after(5), 5);
}

TEST_F(Acknowledgements, WaitForABranchThatHasTakenEnough) {
  const Promise<int> slow;
  const Sink<int> branch =
      (flow::take(1) | flow::map_async(1, [&](int) { return slow.future(); }) | sink::ignore()).drop_value();
  (log.source() | sink::broadcast(branch.async(), insert())).run(rt);
  EXPECT_EQ(after(3), 0);
  EXPECT_EQ(after(6), 0);
  slow.set(0);
  EXPECT_EQ(after(6), 6);
}

TEST_F(Acknowledgements, ATakeAcknowledgesWhatItHasTaken) {
  log.extend_to(100);
  EXPECT_EQ(collect(Source<int>{log.source() | flow::take(3)}), (Ints{0, 1, 2}));
  EXPECT_EQ(log.acknowledged(), 3);
}

TEST_F(Acknowledgements, NoneCoversWhatACancelHasDroppedInABoundary) {
  log.extend_to(10, true);
  run(flow::boundary() | flow::take(3)).get();
  EXPECT_LE(log.acknowledged(), 3);
}

TEST_F(Acknowledgements, NoneCoversAnElementThatFailed) {
  for (const Step& step : {throw_on(7), Step{throw_on(7).async()}}) {
    log.extend_to(10, true);
    EXPECT_THROW(run(step).get(), Boom);
    EXPECT_LE(log.acknowledged(), 7);
  }
}

TEST_F(Acknowledgements, AFailedBranchFailsTheOthers) {
  const auto [failed, other] =
      (log.source() | sink::broadcast(throw_on(2) | sink::ignore(), insert())).run(rt);
  EXPECT_EQ(after(2), 2);
  EXPECT_EQ(after(4), 2);
  EXPECT_THROW(failed.get(), Boom);
  EXPECT_THROW(other.get(), Boom);
}

TEST_F(Acknowledgements, AFoldHoldsAllUntilItsResultIsOut) {
  const auto done = run(flow::fold(0, std::plus{}));
  EXPECT_EQ(after(4), 0);
  log.extend_to(5, true);
  done.get();
  EXPECT_EQ(log.acknowledged(), 5);
}

TEST_F(Acknowledgements, AForgettablePartHoldsNothingBack) {
  run(flattened(100).forgettable());
  EXPECT_EQ(after(4), 4);
}

TEST_F(Acknowledgements, ShutdownAcknowledgesAllThatWasRead) {
  run(flattened(4) | flow::boundary());
  EXPECT_EQ(after(6), 0);
  EXPECT_TRUE(rt.shutdown(1s));
  EXPECT_EQ(log.acknowledged(), 6);
}

TEST_F(Acknowledgements, ACycleIsRefused) {
  const auto done = run(flow::from_graph([](graph::Builder& builder, const graph::Port<int>& in) {
    const auto [back, loop] = builder.feedback<int>();
    const auto [out, again] = graph::broadcast<2>(graph::merge_preferred(back, in));
    again | flow::filter([](int) { return false; }) | loop;
    return out;
  }));
  EXPECT_THAT([&] { done.get(); },
              testing::ThrowsMessage<CannotSave>(testing::HasSubstr("the feedback edge at")));
}

TEST_F(Acknowledgements, OnThreadsNoneIsAheadOfWhatIsSafe) {
  Runtime threads{{.threads = 2}};
  constexpr int count = 1000;
  const Step away = flow::map_async(8, [&](int x) { return threads.spawn_blocking([x] { return x; }); });
  const Step sharded = flow::on_event_time([](int x) { return (x ^ 3) * 1ms; },
                                           flow::by_key(
                                               3, [](int x) { return x % 5; }, flattened(2)),
                                           {.disorder = 4ms});
  const auto done = (log.source() | flattened(7).async() | away | sharded | insert()).run(threads);
  const auto written = [&] {
    const std::lock_guard lock{table.mutex};
    return static_cast<int>(table.written.size());
  };
  int end = 0;
  for (int acknowledged = 0; acknowledged < count; acknowledged = log.acknowledged()) {
    log.extend_to(end += 50);
    ASSERT_TRUE(eventually([&] { return written() >= end - 30; }));
    ASSERT_LT(end, 100 * count) << "nothing is acknowledged";
    acknowledged = log.acknowledged();
    const std::lock_guard lock{table.mutex};
    const auto safe = std::span{table.written}.first(table.safe);
    ASSERT_EQ(std::ranges::count_if(safe, [&](int x) { return x < acknowledged; }), acknowledged);
  }
  log.extend_to(end, true);
  done.get();
  EXPECT_EQ(log.acknowledged(), end);
}

}  // namespace
}  // namespace penstock::acknowledgements_test
