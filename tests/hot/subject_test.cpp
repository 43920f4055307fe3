#include <penstock/flow/grouped.hpp>
#include <penstock/hot/subject.hpp>
#include <support/stream_test.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <numeric>
#include <thread>

namespace penstock::subject_test {
namespace {

Source<int> of(const Subject<int>& subject) { return subject.source(); }
Sink<int, Future<Ints>> all() { return sink::to_vector(); }
Sink<int, Future<void>> into(const Subject<int>& subject) { return subject.sink(); }

void push_all(const Subject<int>& subject, const Ints& values) {
  for (const int x : values) EXPECT_TRUE(subject.push(x));
}

class Subjects : public StreamTest {
 protected:
  std::pair<DropCount, SinkProbe<int>> start(const Source<int, DropCount>& lossy) {
    return lossy.to(testkit::sink_probe<int>(), keep::both).run(rt);
  }
};

TEST_F(Subjects, ASubscriberSeesWhatComesAfterItJoins) {
  const Subject<int> subject;
  subject.push(1);
  auto early = probe(of(subject));
  subject.push(2);
  auto late = probe(of(subject));
  subject.push(3);
  subject.fail(Boom{});
  EXPECT_FALSE(subject.push(4));
  early.request(9).expect_all({2, 3}).expect_failure<Boom>();
  late.request(1).expect(3).expect_failure<Boom>();
  probe(of(subject)).expect_failure<Boom>();
  EXPECT_EQ(subject.subscribers(), 0);
}

TEST_F(Subjects, TheSlowestSetsThePaceUntilItLeaves) {
  const Subject<int> subject{{.buffer = 2}};
  auto fast = probe(of(subject));
  auto slow = probe(of(subject));
  push_all(subject, {1, 2});
  fast.request(9).expect_all({1, 2});
  EXPECT_EQ(subject.try_push(3), Offer::dropped);
  slow.request(1).expect(1);
  EXPECT_EQ(subject.try_push(3), Offer::accepted);
  EXPECT_EQ(subject.try_push(4), Offer::dropped);
  slow.cancel();
  push_all(subject, {4, 5, 6, 7});
  fast.expect_all({3, 4, 5, 6, 7});
}

TEST_F(Subjects, ASubscriberMayAskToLoseElementsAndTheyAreCounted) {
  const std::vector<std::pair<Overflow, Ints>> cases{{Overflow::drop_head, {4, 5}},
                                                     {Overflow::drop_tail, {1, 5}},
                                                     {Overflow::drop_new, {1, 2}},
                                                     {Overflow::drop_buffer, {5}}};
  for (const auto& [overflow, kept] : cases) {
    const Subject<int> subject{{.buffer = 1}};
    auto [count, out] = start(subject.source(2, overflow));
    for (int x = 1; x <= 5; ++x) EXPECT_EQ(subject.try_push(x), Offer::accepted);
    subject.complete();
    out.request(9).expect_all(kept).expect_complete();
    EXPECT_EQ(count.dropped(), 5 - kept.size());
  }
}

TEST_F(Subjects, OneSubscriberConflatesOneFailsAndOneGetsAll) {
  const Subject<int> subject;
  auto [skipped, newest] = start(subject.conflated());
  auto strict = start(subject.source(2, Overflow::fail)).second;
  auto whole = probe(of(subject));
  push_all(subject, {1, 2, 3, 4});
  newest.request(2).expect(4).expect_nothing();
  strict.request(9).expect_all({1, 2}).expect_failure<BufferOverflow>("full with 2");
  subject.push(5);
  newest.expect(5);
  EXPECT_EQ(skipped.dropped(), 3);
  whole.request(9).expect_all({1, 2, 3, 4, 5});
  EXPECT_EQ(subject.subscribers(), 2);
}

TEST_F(Subjects, ReplaysTheLastFewAndThenGoesLive) {
  const Subject<int> subject{{.buffer = 1, .replay = 3}};
  push_all(subject, {1, 2, 3, 4, 5});
  auto out = probe(of(subject));
  auto lossy = start(subject.source(9, Overflow::fail)).second;
  out.request(9);
  subject.push(6);
  out.expect_all({3, 4, 5, 6});
  lossy.request(9).expect_all({3, 4, 5, 6});
}

TEST_F(Subjects, ReplaysOnlyWhatIsYoungerThanTheSpan) {
  const Subject<int> subject{{.replay = 9, .replay_span = 2s, .clock = &clock}};
  for (int x = 1; x <= 4; ++x) {
    clock.advance(1s);
    subject.push(x);
  }
  subject.complete();
  EXPECT_EQ(collect(of(subject)), (Ints{3, 4}));
  clock.advance(2s);
  EXPECT_EQ(collect(of(subject)), Ints{});
}

TEST_F(Subjects, ABehaviorSubjectAlwaysHasAValue) {
  const BehaviorSubject<int> level{1};
  auto early = probe(of(level));
  level.push(2);
  EXPECT_EQ(level.value(), 2);
  early.request(9).expect_all({1, 2});
  probe(of(level)).request(9).expect(2).expect_nothing();
}

TEST_F(Subjects, StreamsFeedItAndTheirEndingsAreTheirOwn) {
  const Subject<int> topic{{.buffer = 1}};
  const auto seen = (of(topic) | all()).run(rt);
  (range(0, 3) | into(topic)).run(rt).get();
  EXPECT_THROW((range(3, 9) | throw_on(5) | into(topic)).run(rt).get(), Boom);
  SourceProbe<int> idle;
  const auto cut_off = (idle.source() | into(topic)).run(rt);
  idle.expect_demand();
  topic.complete();
  EXPECT_EQ(seen.get(), (Ints{0, 1, 2, 3, 4}));
  EXPECT_THROW(cut_off.get(), Cancelled);
}

TEST_F(Subjects, AtShutdownAllThatWasAcceptedArrives) {
  const Subject<int> subject;
  const Flow<int, int> batch_sums =
      flow::grouped(2) | flow::map([](const Ints& xs) { return std::accumulate(xs.begin(), xs.end(), 0); });
  const auto sums = (of(subject) | flow::boundary() | batch_sums | all()).run(rt);
  push_all(subject, {1, 2, 4});
  EXPECT_TRUE(rt.shutdown(1s));
  EXPECT_EQ(sums.get(), (Ints{3, 4}));
  EXPECT_FALSE(subject.push(5));
}

TEST_F(Subjects, LetsGoOfAnElementThatAllHaveRead) {
  const Subject<std::shared_ptr<int>> subject;
  const auto element = std::make_shared<int>();
  subject.push(element);
  EXPECT_EQ(element.use_count(), 1);
  (subject.source() | sink::ignore()).run(rt);
  subject.push(element);
  EXPECT_EQ(element.use_count(), 2);
  rt.settle();
  EXPECT_EQ(element.use_count(), 1);
  subject.complete();
}

TEST_F(Subjects, TakesExactlyItsBufferHoweverLongOneThreadWrites) {
  const Subject<int> subject{{.buffer = 1000}};
  auto out = probe(of(subject));
  for (int x = 0; x < 1000; ++x) ASSERT_EQ(subject.try_push(x), Offer::accepted);
  EXPECT_EQ(subject.try_push(1000), Offer::dropped);
  out.request(2).expect_all({0, 1});
  EXPECT_EQ(subject.try_push(1000), Offer::accepted);
  subject.complete();
  EXPECT_EQ(subject.try_push(1001), Offer::closed);
}

TEST_F(Subjects, NeverFillsOnceItsLastSubscriberHasLeftABusyWriter) {
  const Subject<int> subject{{.buffer = 1000}};
  auto out = probe(of(subject));
  for (int x = 0; x < 500; ++x) subject.push(x);
  out.cancel();
  for (int x = 0; x < 3000; ++x) ASSERT_EQ(subject.try_push(x), Offer::accepted);
}

TEST_F(Subjects, HasALargestBuffer) {
  constexpr std::size_t largest = 268'435'456;
  EXPECT_NO_THROW(detail::check_hub({.buffer = largest, .replay = largest}));
  EXPECT_THROW(Subject<int>({.buffer = largest + 1}), std::invalid_argument);
  EXPECT_THROW(Subject<int>({.replay = largest + 1}), std::invalid_argument);
}

TEST_F(Subjects, RefusesMisuse) {
  EXPECT_THROW(Subject<int>({.buffer = 0}), std::invalid_argument);
  EXPECT_THROW(Subject<int>({.replay = SIZE_MAX}), std::invalid_argument);
  EXPECT_THROW(Subject<int>({.replay_span = 1s}), std::invalid_argument);
  const Subject<int> subject;
  EXPECT_THROW((void)subject.source(0, Overflow::fail), std::invalid_argument);
  EXPECT_THROW((void)subject.source(1, Overflow::backpressure), std::invalid_argument);
  const Source<int> pushing = range(0, 1) | flow::filter([subject](int x) { return subject.push(x); });
  probe(pushing).request(1).expect_failure<Error>("use its sink()");
}

TEST(SubjectOnThreads, TwoWhoAttachedBeforeGetAllTenEveryTime) {
  const Ints ten{1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  Runtime rt;
  for (int round = 0; round < 1000; ++round) {
    const Subject<int> subject;
    const auto stream = of(subject) | all();
    const std::array consumers{stream.run(rt), stream.run(rt)};
    push_all(subject, ten);
    subject.complete();
    for (const auto& consumer : consumers) ASSERT_EQ(consumer.get(), ten);
  }
}

TEST(SubjectOnThreads, EightProducersKeepTheirOrderWhileConsumersJoinAndLeave) {
  constexpr int producers = 8;
  constexpr int each = 100'000;
  const auto expect_unbroken_runs = [](const Ints& seen) {
    std::array<int, producers> last{};
    last.fill(-1);
    for (const int x : seen) {
      const int before = std::exchange(last.at(x / each), x);
      ASSERT_TRUE(before == -1 || x == before + 1) << x << " came after " << before;
    }
  };

  Runtime rt;
  const Subject<int> subject;
  const auto steady = (of(subject) | all()).run(rt);
  std::atomic<int> finished = 0;
  std::vector<std::jthread> threads;
  threads.reserve(producers);
  for (int p = 0; p < producers; ++p) {
    threads.emplace_back([&, p] {
      for (int i = 0; i < each; ++i) subject.push(p * each + i);
      if (++finished == producers) subject.complete();
    });
  }
  const Source<int, DropCount> newest = subject.conflated();
  const Flow<int, int> a_few = flow::take(500);
  while (!steady.ready()) {
    const auto [dropped, glimpse] = (newest | a_few | all()).run(rt);
    expect_unbroken_runs((of(subject) | a_few | all()).run(rt).get());
    glimpse.cancel();
  }
  EXPECT_EQ(steady.get().size(), producers * each);
  expect_unbroken_runs(steady.get());
}

}  // namespace
}  // namespace penstock::subject_test
