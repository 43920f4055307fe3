#include <penstock/flow/concat.hpp>
#include <penstock/testkit/sink_probe.hpp>
#include <penstock/testkit/virtual_runtime.hpp>

#include <atomic>
#include <memory>
#include <numeric>

#include "fixture.hpp"

namespace penstock::task_test {
namespace {

using namespace guard_helpers;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

using GuardTask = GuardFixture;

TEST_F(GuardTask, IsColdAndQueuedAnewByEachRun) {
  const Source<int> counting = task([calls = 0](Journal& all) mutable { return all.emplace_back(++calls); });
  EXPECT_THAT(journal(), IsEmpty());
  EXPECT_THAT(collect(rt, counting).get(), ElementsAre(1));
  EXPECT_THAT(collect(rt, repeat(counting, 2)).get(), ElementsAre(1, 1));
  EXPECT_THAT(journal(), ElementsAre(1, 1, 1));
}

TEST_F(GuardTask, IsRetriedAndGivesOnlyTheResultThatSucceeded) {
  const Task third_time = [](Journal& all) {
    return note(1)(all), all.size() < 3 ? fail_with("no")(all) : 9;
  };
  EXPECT_THAT(collect(rt, retry(task(third_time), {.attempts = 5})).get(), ElementsAre(9));
  EXPECT_THAT(journal(), ElementsAre(1, 1, 1));
  EXPECT_EQ(describe(collect(rt, task(fail_with("jammed"))).error()), "jammed");
}

TEST_F(GuardTask, EmitsDoneForNoResultAndMovesWhatCannotBeCopied) {
  EXPECT_THAT((guard.task([](Journal&) {}) | sink::to_vector()).run(rt).get(), ElementsAre(Done{}));
  auto hand_over = [owned = std::make_unique<int>(3)](Journal&) mutable { return std::move(owned); };
  EXPECT_EQ(*(guard.task(std::move(hand_over)) | sink::first()).run(rt).get(), 3);
}

TEST_F(GuardTask, WaitsForDemandAndKeepsNobodyWaitingMeanwhile) {
  EXPECT_THAT(collect(rt, task(note(1)) | flow::take(0)).get(), IsEmpty());
  auto out = testkit::probe(rt, task(note(2), {.priority = priority::highest}));
  EXPECT_THAT(journal(), IsEmpty());
  out.request(1).expect(2).expect_complete();
}

TEST_F(GuardTask, RepeatRunsNoMoreThanIsAskedFor) {
  EXPECT_THAT(collect(rt, repeat(task(note(1))) | flow::take(2)).get(), ElementsAre(1, 1));
  EXPECT_THAT(journal(), ElementsAre(1, 1));
}

TEST_F(GuardTask, RunsAndSubmitsOfOneThreadKeepTheirOrder) {
  Journal in_order(600);
  std::iota(in_order.begin(), in_order.end(), 0);
  for (int number = 0; number < 600;) {
    collect(rt, task(note(number++)));
    guard.submit(note(number++));
    collect(rt, retry(task(note(number++))));
    collect(rt, task(note(number++)).async());
  }
  EXPECT_EQ(journal(), in_order);
}

TEST_F(GuardTask, KeepsItsPlaceWhileItsStreamHasNotBeenScheduled) {
  testkit::VirtualRuntime on_this_thread{{.shuffle = 3}};
  for (const int number : {1, 2, 3}) collect(on_this_thread, task(note(number)));
  guard.submit(note(4));
  guard.submit(note(0), {.priority = priority::high});
  EXPECT_THAT(journal(), ElementsAre(0, 1, 2, 3, 4));
}

TEST_F(GuardTask, OneThatWaitsBehindAnotherSourceDoesNotHoldTheGuardUp) {
  const Source<int> second = task(note(2), {.priority = priority::highest});
  const auto in_turn = (repeat(task(note(1)), 2) | flow::concat(second) | sink::to_vector()).run(rt);
  EXPECT_THAT(in_turn.get(), ElementsAre(1, 1, 2));
  EXPECT_THAT(journal(), ElementsAre(1, 1, 2));
}

TEST_F(GuardTask, CancelledWhileQueuedItNeverTouchesTheResource) {
  occupy();
  const auto awaited = collect(rt, task(note(1)));
  awaited.cancel();
  EXPECT_THROW(awaited.get(), Cancelled);
  release.open();
  EXPECT_THAT(journal(), ElementsAre(0));
}

TEST_F(GuardTask, CancelHoldsEvenBeforeTheStreamHasHeardOfIt) {
  testkit::VirtualRuntime on_this_thread;
  occupy();
  const auto doomed = collect(on_this_thread, task(note(1)));
  on_this_thread.settle();
  doomed.cancel();
  Gate passed;
  guard.submit([&](Journal&) { passed.open(); });
  release.open();
  passed.wait();
  EXPECT_THROW(doomed.get(), Cancelled);
  EXPECT_THAT(journal(), ElementsAre(0));
}

TEST_F(GuardTask, ACancelledRunIsNotOverUntilItsTaskIs) {
  const auto witness = std::make_shared<int>();
  const auto run = collect(rt, task([witness, wait = held(1)](Journal& all) { return wait(all); }));
  started.wait();
  run.cancel();
  EXPECT_FALSE(run.wait_for(20ms));
  release.open();
  EXPECT_THROW(run.get(), Cancelled);
  EXPECT_EQ(witness.use_count(), 1);
}

class GuardEmit : public GuardFixture {
 protected:
  using Emitting = std::function<void(Journal&, Emitter<int>&)>;

  Source<int> emitting(Emitting f, const TaskOptions& options) const {
    return guard.task(std::move(f), options);
  }

  /// Emits 1, 2, 3 and so on, and counts those that were accepted.
  Source<int> endless(const TaskOptions& options) {
    return emitting(
        [this](Journal&, Emitter<int>& out) {
          for (;; ++accepted) out.emit(accepted + 1);
        },
        options);
  }

  std::atomic<int> accepted = 0;
};

TEST_F(GuardEmit, StreamsAsItGoesAndFailsAfterWhatItEmitted) {
  const auto two_then_fail = [&](Journal& all, Emitter<int>& out) {
    out.emit(1);
    release.wait();
    out.emit(2);
    fail_with("jammed")(all);
  };
  auto out = testkit::probe(rt, emitting(two_then_fail, {}));
  out.request(1).expect(1);
  release.open();
  journal();
  out.expect_nothing().request(1).expect(2).expect_failure("jammed");
}

TEST_F(GuardEmit, LosesNothingThroughASmallBuffer) {
  Journal all(5000);
  std::iota(all.begin(), all.end(), 0);
  const auto dump = [&](Journal&, Emitter<int>& out) {
    for (const int number : all) out.emit(number);
  };
  EXPECT_EQ(collect(rt, emitting(dump, {.buffer = 2, .stall = never})).get(), all);
}

TEST_F(GuardEmit, WaitsWhileItsBufferIsFull) {
  auto out = testkit::probe(rt, endless({.buffer = 3, .stall = never}));
  out.request(1).expect(1);
  ASSERT_TRUE(eventually([&] { return accepted == 4; }));
  out.request(1).expect(2);
  ASSERT_TRUE(eventually([&] { return accepted == 5; }));
  out.cancel();
  journal();
  EXPECT_EQ(accepted, 5);
}

TEST_F(GuardEmit, AStuckConsumerFailsTheTaskAndFreesTheGuard) {
  testkit::VirtualRuntime on_this_thread;
  auto out = testkit::probe(on_this_thread, endless({.buffer = 2, .stall = 5ms}));
  out.request(1);
  on_this_thread.settle();
  journal();
  out.request(10);
  for (int number = 1; number <= accepted; ++number) out.expect(number);
  out.expect_failure<BufferOverflow>("took none of the waiting elements for 5 ms");
  EXPECT_THAT(accepted.load(), testing::AnyOf(2, 3));
}

TEST_F(GuardEmit, ATaskThatSwallowsTheRefusalFailsAllTheSame) {
  const auto careless = [&](Journal&, Emitter<int>& out) {
    try {
      for (;;) out.emit(1);
    } catch (const BufferOverflow&) {
      started.open();
    }
  };
  auto out =
      testkit::probe(rt, emitting(careless, {.buffer = 1, .stall = 0s}) | flow::distinct_until_changed());
  out.request(1).expect(1);
  started.wait();
  out.request(1).expect_failure<BufferOverflow>();
}

TEST_F(GuardEmit, ATaskThatIsCutShortIsRecoveredFrom) {
  guard = Guard<Journal>{rt, {}, {.recover = note(-1)}};
  EXPECT_THAT(collect(rt, endless({.stall = never}) | flow::take(2)).get(), ElementsAre(1, 2));
  EXPECT_THAT(journal(), ElementsAre(-1));
}

TEST_F(GuardEmit, ClosingTheGuardEndsAnEmitThatWaits) {
  auto out = testkit::probe(rt, endless({.buffer = 1, .stall = never}));
  out.request(1).expect(1);
  ASSERT_TRUE(eventually([&] { return accepted == 2; }));
  guard.close();
  out.request(2).expect(2).expect_failure<Aborted>("guard was closed");
}

}  // namespace
}  // namespace penstock::task_test
