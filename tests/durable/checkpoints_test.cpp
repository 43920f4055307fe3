#include <penstock/durable/checkpoints.hpp>
#include <penstock/flow/boundary.hpp>
#include <penstock/flow/filter.hpp>
#include <penstock/flow/fold.hpp>
#include <penstock/flow/grouped.hpp>
#include <penstock/flow/identity.hpp>
#include <penstock/flow/recover.hpp>
#include <penstock/flow/scan.hpp>
#include <penstock/flow/take.hpp>
#include <penstock/flow/take_within.hpp>
#include <penstock/graph/also_to.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/group_by.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/substream.hpp>
#include <penstock/hot/by_key.hpp>
#include <penstock/hot/on_event_time.hpp>
#include <penstock/hot/playback.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/for_each.hpp>
#include <penstock/source/queue.hpp>
#include <support/durability.hpp>

#include <gmock/gmock.h>

#include <map>
#include "durable.hpp"

namespace penstock::checkpoints_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Step = Flow<int, int>;

Step summed() { return flow::scan(0, std::plus{}); }
Step same() { return flow::identity(); }
int key_of(int x) { return x % 10; }

/// Emits how often it has seen the key of each element.
struct CountKeys : Stage<int, int> {
  int (*key)(int) = key_of;
  std::map<int, int> counts{};

  Ack push(int x, auto& next) { return next.push(++counts[key(x)]); }
  void persist(Archive& archive) {
    const auto each = [&](auto put) {
      for (const auto& [own, count] : counts) put(own, count);
    };
    archive.by_key<int, int>(each, [&](int own, int count) { counts[own] = count; });
  }
};
Step counted(std::size_t shards, const Step& step = flow::stage(CountKeys{})) {
  return flow::by_key(shards, key_of, step);
}

/// Emits the time on its clock.
struct Seconds : Stage<int, int> {
  static Ack push(int /*x*/, auto& next) {
    return next.push(static_cast<int>(next.context().now().time_since_epoch() / 1s));
  }
};

/// Ends at a 1.
struct UntilOne : Stage<int, int> {
  static constexpr bool ends_for_good = true;

  static Ack push(int x, auto& next) { return x == 1 ? Ack::stop : next.push(x); }
  static void persist(Archive& /*archive*/) {}
};

/// A source that fails after a second, and recovers.
Source<int> recovering() {
  return source::tick(1s) | flow::map([](auto /*tick*/) -> int { throw Boom{}; }) |
         flow::recover([](const std::exception& /*error*/) { return -1; });
}
Source<int> silence(int /*x*/) { return source::never<int>(); }

class Checkpointed : public StreamTest {
 protected:
  Future<Ints> start(const Step& step) { return (log.source() | step | sink::to_vector()).run(rt, saves); }

  /// Runs until that many numbers are saved, takes two more, and crashes.
  void crash_after(int end, const Step& step) {
    const auto result = start(step);
    log.extend_to(end);
    clock.advance(1500ms);
    log.extend_to(end + 2);
    rt.settle();
    result.cancel();
    result.wait();
    EXPECT_EQ(log.acknowledged(), end);
  }
  Ints finish_at(int end, const Step& step) {
    log.extend_to(end, true);
    return start(step).get();
  }
  void expect_misfit(const Step& step, const std::string& why) {
    const auto before = saves.all();
    EXPECT_THAT([&] { start(step); }, ThrowsMessage<SaveDoesNotFit>(HasSubstr(why)));
    EXPECT_EQ(saves.all(), before);
  }

  NumberLog log;
  SavesInMemory saves;
};

TEST_F(Checkpointed, ARunBeginsFromTheLastSave) {
  const Step step =
      summed().async() | flow::grouped(3) | flow::map([](const Ints& three) { return three.back(); });
  crash_after(4, step);
  crash_after(7, step);
  EXPECT_EQ(finish_at(11, step), collect(range(0, 11) | step));
  EXPECT_EQ(log.acknowledged(), 11);
  EXPECT_EQ(finish_at(11, step), collect(range(0, 11) | step))
      << "a run that has ended gives its result again";
  EXPECT_EQ(finish_at(13, step), collect(range(0, 13) | step)) << "and goes on if there is more";
}

TEST_F(Checkpointed, StagesWithoutStateMayComeAndGo) {
  crash_after(4, summed() | same().async());
  const Step changed = flow::filter([](int) { return true; }) | flow::boundary() | summed();
  EXPECT_EQ(finish_at(8, changed), collect(range(0, 8) | summed()));
}

TEST_F(Checkpointed, ANameKeepsAStageItsState) {
  const Step plus = summed().named("plus");
  const Step most = flow::scan(0, [](int a, int b) { return std::max(a, b); }).named("most");
  crash_after(4, plus | most);
  expect_misfit(plus | most.named("other"), "no state for flow::scan \"other/most\" at checkpoints_test.cpp");
  EXPECT_EQ(finish_at(8, plus | most), collect(range(0, 8) | plus | most));
}

TEST_F(Checkpointed, ASaveThatDoesNotFitIsRefusedAndKept) {
  crash_after(4, summed());
  expect_misfit(summed() | summed(), "no state for flow::scan at checkpoints_test.cpp");
  expect_misfit(same(), "no stage takes the state of flow::scan #1");
  expect_misfit(flow::scan(0.0, std::plus{}) | flow::map([](double x) { return static_cast<int>(x); }),
                "f64");
}

TEST_F(Checkpointed, AnOptionalFieldMayBeAdded) {
  struct Old {
    int sum;
  };
  struct New {
    std::optional<int> last;
    int sum;
  };
  crash_after(4, flow::scan(Old{}, [](Old old, int x) { return Old{old.sum + x}; }) | flow::map(&Old::sum));
  const Step later = flow::scan(New{},
                                [](New old, int x) {
                                  return New{x, old.sum + x};
                                }) |
                     flow::map(&New::sum);
  EXPECT_EQ(finish_at(8, later), collect(range(0, 8) | summed()));
}

TEST_F(Checkpointed, WhatCannotBeSavedIsRefusedByNameAndLine) {
  const auto expect_refusal = [&](const Step& step, const std::string& name, const std::string& why) {
    EXPECT_THAT([&] { start(step); }, ThrowsMessage<CannotSave>(AllOf(
                                          HasSubstr(name + " at checkpoints_test.cpp:"), HasSubstr(why))));
    EXPECT_TRUE(saves.all().empty());
  };
  const Step counter = flow::map([n = 0](int) mutable { return n++; });
  expect_refusal(counter, "flow::map", "mutable lambda");
  expect_refusal(flow::scan(static_cast<int*>(nullptr), [](int* p, int) { return p; }) |
                     flow::map([](int*) { return 0; }),
                 "flow::scan", "int*, which is not Portable");
  expect_refusal(flow::group_by(2, key_of) | flow::merge_substreams(), "flow::group_by", "forgettable()");

  crash_after(3, counter.forgettable());
  EXPECT_EQ(finish_at(5, counter.forgettable()), (Ints{0, 1, 2, 0, 1}));
}

TEST_F(Checkpointed, StateByKeyIsDealtToAnotherNumberOfShards) {
  crash_after(25, counted(2));
  crash_after(47, counted(5));
  crash_after(58, counted(5));
  EXPECT_EQ(finish_at(70, counted(1)), collect(range(0, 70) | flow::stage(CountKeys{})));
}

TEST_F(Checkpointed, OtherStateNeedsItsShards) {
  const Step by_another_key = flow::stage(CountKeys{{}, [](int x) { return x % 7; }});
  crash_after(25, counted(2, by_another_key) | counted(2, flow::take(1000)));
  expect_misfit(counted(3, by_another_key) | counted(2, flow::take(1000)), "its key is not that of by_key");
  expect_misfit(counted(2, by_another_key) | counted(3, flow::take(1000)), "needs the 2 shards that it had");
}

TEST_F(Checkpointed, EventTimeAndUnsortedEventsAreSaved) {
  const Step step = flow::on_event_time([](int x) { return (x ^ 3) * 1s; },
                                        counted(2) | flow::stage(Seconds{}), {.disorder = 5s});
  crash_after(14, step);
  EXPECT_EQ(finish_at(32, step), collect(range(0, 32)));
}

TEST_F(Checkpointed, ShutdownSavesWhatAQueueHasAcceptedAndSumsNothingUp) {
  const auto stream = source::queue<int>(10) | flow::fold(0, std::plus{}) | sink::to_vector();
  {
    testkit::VirtualRuntime first;
    const auto [queue, sums] = stream.run(first, saves);
    ASSERT_EQ(queue.try_offer(3), Offer::accepted);
    ASSERT_EQ(queue.try_offer(4), Offer::accepted);
    EXPECT_TRUE(first.shutdown(1s));
    EXPECT_EQ(sums.get(), Ints{});
  }
  const auto [queue, sums] = stream.run(rt, saves);
  ASSERT_EQ(queue.try_offer(5), Offer::accepted);
  queue.complete();
  EXPECT_EQ(sums.get(), Ints{12});
}

TEST_F(Checkpointed, APlaybackSavesItsClockAndItsQueries) {
  const auto play = [&](int end, bool last) {
    Playback playback{rt, saves};
    playback.add(log.source(), [](int x) { return x * 10s; });
    const auto first = (playback.get<int>() | flow::take(2) | sink::to_vector()).run(playback);
    const auto times =
        (playback.get<int>() | counted(2) | flow::stage(Seconds{}) | summed() | sink::to_vector())
            .run(playback);
    const auto played = playback.run();
    log.extend_to(end, last);
    clock.advance(1500ms);
    if (!last) return;
    EXPECT_EQ(played.get(), 6U);
    EXPECT_EQ(first.get(), (Ints{0, 1}));
    EXPECT_EQ(times.get(), (Ints{0, 0, 10, 30, 60, 100, 150}));
  };
  play(4, false);
  EXPECT_EQ(log.acknowledged(), 4);
  play(6, true);
}

TEST_F(Checkpointed, ARunThatOutlivesAFailureIsNotLeftUnsaved) {
  CapturedLog complaints;
  const auto result = start(flow::merge(recovering()));
  clock.advance(1min);
  EXPECT_FALSE(result.ready());
  EXPECT_THAT(complaints.text(), HasSubstr("cannot save the run"));
  clock.advance(5min);
  ASSERT_TRUE(result.ready());
  EXPECT_THAT([&] { result.get(); },
              ThrowsMessage<CannotSave>(AllOf(HasSubstr("flow::map at checkpoints_test.cpp"),
                                              HasSubstr("boom"), HasSubstr("forgettable()"))));
}

TEST_F(Checkpointed, AFailureThatStaysInAForgettablePartStopsNoSave) {
  const auto result = start(flow::merge(recovering().forgettable()));
  clock.advance(3s);
  log.extend_to(2);
  clock.advance(10min);
  EXPECT_EQ(log.acknowledged(), 2);
  log.extend_to(2, true);
  EXPECT_EQ(result.get(), (Ints{-1, 0, 1}));
}

TEST_F(Checkpointed, AFailureThatEndsAStageOutsideSuchAPartDoes) {
  CapturedLog complaints;
  const NumberLog other;
  const Step fails = throw_on(1) | flow::recover([](const std::exception& /*error*/) { return -1; });
  const auto result = start(flow::merge(other.source() | fails.forgettable()));
  other.extend_to(2);
  log.extend_to(2);
  clock.advance(10min);
  EXPECT_EQ(log.acknowledged(), 0);
  ASSERT_TRUE(result.ready());
  EXPECT_THROW(result.get(), CannotSave);
}

TEST_F(Checkpointed, AStageThatIsAlwaysBusyFailsARunThatTakesInput) {
  CapturedLog complaints;
  const auto result = start(flow::flat_map_merge(4, silence));
  log.extend_to(1);
  clock.advance(10min);
  ASSERT_TRUE(result.ready());
  EXPECT_THAT([&] { result.get(); },
              ThrowsMessage<CannotSave>(AllOf(HasSubstr("flow::flat_map_merge"), HasSubstr("patience"))));
}

TEST_F(Checkpointed, TheSavesThatMayBeMissedAreCountedInARow) {
  CapturedLog complaints;
  const auto busy = [](int seconds) -> Source<int> { return silence(0) | flow::take_within(seconds * 1s); };
  const SavesInMemory strict{{.max_missed = 2}};
  SourceProbe<int> in;
  const auto done =
      (in.source().forgettable() | Step{flow::flat_map_merge(4, busy)} | sink::to_vector()).run(rt, strict);
  for (const int seconds : {14, 14, 20}) {
    ASSERT_FALSE(done.ready());
    in.send(seconds);
    clock.advance(30s);
  }
  ASSERT_TRUE(done.ready());
  EXPECT_THROW(done.get(), CannotSave);
}

TEST_F(Checkpointed, ALastSaveThatNeverComesIsLogged) {
  CapturedLog complaints;
  const auto endless = [](int x) -> Source<int> {
    return source::tick(1s) | flow::map([x](auto /*tick*/) { return x; });
  };
  const auto result = start(flow::flat_map_merge(2, endless));
  log.extend_to(1, true);
  clock.advance(10min);
  EXPECT_THAT(complaints.text(), HasSubstr("because of flow::flat_map_merge"));
  EXPECT_FALSE(result.ready());
  result.cancel();
}

TEST_F(Checkpointed, AStageThatHoldsTheSourcesUpMayTakeAnyTime) {
  CapturedLog complaints;
  const auto slow = [](int x) -> Source<int> {
    return source::tick(1h) | flow::take(2) | flow::map([x](auto /*tick*/) { return x; });
  };
  const auto result = start(flow::flat_map_concat(slow));
  log.extend_to(2, true);
  EXPECT_EQ(result.get(), (Ints{0, 0, 1, 1}));
}

TEST_F(Checkpointed, AStageOfAUserCanEndForGood) {
  Ints seen;
  const Step step = flow::wire_tap(flow::stage(UntilOne{}) |
                                   sink::for_each([&](int x) { seen.push_back(x); }).drop_value());
  crash_after(3, step);
  finish_at(6, step);
  EXPECT_EQ(seen, Ints{0});
}

TEST_F(Checkpointed, ASaveOfDaysNeedsItsTimeZone) {
  const auto days_in = [](std::chrono::hours ahead) -> Step {
    const Windows days = Windows::days([ahead](auto /*moment*/) { return ahead; });
    return flow::on_event_time([](int x) { return x * 1h; }, flow::window_by_time(days, 0, std::plus{})) |
           flow::map(&Window<int>::value);
  };
  crash_after(4, days_in(1h));
  expect_misfit(days_in(2h), "time zone");
  EXPECT_EQ(finish_at(24, days_in(1h)), (Ints{253, 23}));
}

// The save in version1/checkpoints is of this stream, after the numbers 0 to 13.
TEST_F(Checkpointed, ASaveOfVersion1OpensAndOneThatIsDamagedIsKept) {
  const Step step = flow::on_event_time([](int x) { return (x ^ 3) * 1s; }, counted(2), {.disorder = 5s}) |
                    summed().async();
  const Scratch scratch;
  const Checkpoints saved{copy_of_version_1("checkpoints", scratch)};
  const auto stream = log.source() | step | sink::to_vector();
  log.extend_to(12, true);
  const auto expected = collect(range(0, 14) | step);
  EXPECT_EQ(stream.run(rt, saved).get(), expected);

  std::string damaged = scratch.read("checkpoints/save");
  damaged.back() ^= 1;
  scratch.write("checkpoints/save", damaged);
  EXPECT_THAT([&] { stream.run(rt, saved); }, ThrowsMessage<Malformed>(HasSubstr("damaged")));
  EXPECT_EQ(scratch.read("checkpoints/save"), damaged);
}

TEST_F(Checkpointed, EachSaveOfABusyRunOnThreadsGivesTheUnbrokenResult) {
  Runtime threads{{.threads = 2}};
  const auto mixed = [](std::uint64_t hash, int x) { return hash * 31 + static_cast<std::uint64_t>(x); };
  const auto stream = range(0, 30'000) | same().async() | counted(3) |
                      flow::fold(std::uint64_t{0}, mixed).async() | sink::to_vector();
  const SavesInMemory often{{.every = 100us}};
  const auto expected = stream.run(threads).get();
  EXPECT_EQ(stream.run(threads, often).get(), expected);
  ASSERT_GT(often.all().size(), 2U);
  for (std::size_t i = 0; i < often.all().size(); i += 1 + often.all().size() / 5) {
    EXPECT_EQ(stream.run(threads, SavesInMemory{often.all()[i], {}}).get(), expected);
  }
}

TEST(ASavedRun, GoesOnWhileItIsSearchedForADeadlock) {
  Runtime rt{{.threads = 2}};
  const Step cut = flow::boundary({.buffer = 1});
  const auto count =
      (range(0, 3000) | cut | cut | cut | sink::count()).run(rt, SavesInMemory{{.every = 1us}});
  for (const auto& run : rt.runs()) {
    run->note_blocked();
    while (!count.ready()) run->look_for_deadlock();
  }
  EXPECT_EQ(count.get(), 3000U);
}

}  // namespace
}  // namespace penstock::checkpoints_test
