// The rules of Reactive Streams 1.0.4, each under its number. Those without a test:
//
//   3.1   binds whoever holds a subscription. Our subscriber hands its own to nobody, which no test can see.
//   3.15, 3.16 hold by type, since `cancel` and `request` are noexcept; that is asserted below.
//
// Of 2.13, the part on null elements does not apply: an element is a value. Of 1.11, only unicast is offered.

#include <penstock/interop/reactive_flow.hpp>
#include <support/allocations.hpp>
#include <support/stream_test.hpp>

#include <atomic>
#include <functional>
#include <thread>

namespace penstock::reactive_streams_test {
namespace {

using reactive::Subscription;
using reactive::unbounded;
using PublisherPtr = std::shared_ptr<reactive::Publisher<int>>;
using SubscriberPtr = std::shared_ptr<reactive::Subscriber<int>>;

/// Notes whether two calls ever overlap or nest.
struct OneAtATime {
  std::atomic<int> inside{0};
  std::atomic<bool> overlapped{false};

  std::shared_ptr<void> enter() {
    if (++inside > 1) overlapped = true;
    return {nullptr, [this](void* /*none*/) { --inside; }};
  }
};

/// A subscriber that writes its signals down, and then calls `react` with each.
struct Recorder final : reactive::Subscriber<int>, OneAtATime {
  std::function<void(Recorder&, const std::string&)> react;
  std::shared_ptr<Subscription> subscription;
  std::string signals;
  std::exception_ptr error;
  Promise<void> ended;

  void on_subscribe(std::shared_ptr<Subscription> given) override {
    subscription = std::move(given);
    note("subscribe");
  }
  void on_next(int element) override { note(std::to_string(element)); }
  void on_error(std::exception_ptr failure) override {
    error = failure;
    note("error");
    ended.set();
  }
  void on_complete() override {
    note("complete");
    ended.set();
  }

  void note(const std::string& signal) {
    const auto call = enter();
    signals += (signals.empty() ? "" : " ") + signal;
    if (react) react(*this, signal);
  }
};

/// A subscription that counts its calls. With `react`, it is a synchronous publisher.
struct Tally final : Subscription, OneAtATime {
  std::function<void(std::int64_t)> react;
  std::atomic<std::int64_t> requested{0};
  std::atomic<int> cancels{0};

  void request(std::int64_t count) noexcept override {
    const auto call = enter();
    requested += count;
    if (react) react(count);
  }
  void cancel() noexcept override {
    const auto call = enter();
    ++cancels;
  }
};

/// A publisher that keeps its subscribers.
struct Collector final : reactive::Publisher<int> {
  std::vector<SubscriberPtr> subscribers;
  void subscribe(SubscriberPtr subscriber) override { subscribers.push_back(std::move(subscriber)); }
};

PublisherPtr publish(Engine& engine, const Source<int>& source) {
  return (source | sink::as_publisher()).run(engine);
}

std::shared_ptr<Recorder> subscribe(const PublisherPtr& publisher, decltype(Recorder::react) react = {}) {
  auto recorder = std::make_shared<Recorder>();
  recorder->react = std::move(react);
  publisher->subscribe(recorder);
  return recorder;
}

void one_by_one(Recorder& recorder, const std::string& /*signal*/) { recorder.subscription->request(1); }

std::shared_ptr<reactive::Processor<int, int>> processor(Engine& engine, const Flow<int, int>& flow) {
  return reactive::to_processor<int>(engine, flow, {.buffer = 4});
}

enum class Made { alone, as_processor };

std::string name_of(const testing::TestParamInfo<Made>& info) {
  return info.param == Made::alone ? "Alone" : "Rule_4_1_AsProcessor";
}

// Rule 4.1 is that a processor keeps the rules of both its sides, so each of these runs twice.
class PublisherRules : public StreamTest, public testing::WithParamInterface<Made> {
 protected:
  PublisherPtr publisher(const Source<int>& source) {
    if (GetParam() == Made::alone) return publish(rt, source);
    const auto through = processor(rt, throw_on(-1));
    publish(rt, source)->subscribe(through);
    return through;
  }
  std::shared_ptr<Recorder> record(const Source<int>& source) { return subscribe(publisher(source)); }

  std::string signals(const std::shared_ptr<Recorder>& recorder) {
    rt.settle();
    return recorder->signals;
  }
  std::string after_request(const std::shared_ptr<Recorder>& recorder, std::int64_t count) {
    recorder->subscription->request(count);
    return signals(recorder);
  }

  SourceProbe<int> in;
  CapturedLog log;
};
INSTANTIATE_TEST_SUITE_P(, PublisherRules, testing::Values(Made::alone, Made::as_processor), name_of);

TEST_P(PublisherRules, Rule_1_1_SendsNoMoreThanWasRequested) {
  const auto out = record(range(1, 100));
  EXPECT_EQ(signals(out), "subscribe");
  EXPECT_EQ(after_request(out, 1), "subscribe 1");
  EXPECT_EQ(after_request(out, 2), "subscribe 1 2 3");
}

TEST_P(PublisherRules, Rule_1_2_MayEndWithDemandLeft) {
  EXPECT_EQ(after_request(record(range(1, 3)), 10), "subscribe 1 2 complete");
}

TEST_P(PublisherRules, Rule_1_4_SignalsAFailure) {
  const auto out = record(range(1, 9) | throw_on(2));
  EXPECT_EQ(after_request(out, 10), "subscribe 1 error");
  EXPECT_TRUE(holds<Boom>(out->error));
  EXPECT_EQ(log.text(), "");
}

TEST_P(PublisherRules, Rule_1_4_SignalsARunThatWasCutShortAsAFailure) {
  const auto out = record(range(1, 100));
  rt.settle();
  rt.shutdown(0s);
  EXPECT_EQ(signals(out), "subscribe error");
  EXPECT_TRUE(holds<Aborted>(out->error));
}

TEST_P(PublisherRules, Rule_1_5_SignalsCompletionEvenWithoutDemand) {
  EXPECT_EQ(signals(record(source::empty<int>())), "subscribe complete");
}

TEST_P(PublisherRules, Rule_1_6_TakesAnEndedSubscriptionAsCancelled) {
  const auto out = record(source::empty<int>());
  rt.settle();
  EXPECT_EQ(out.use_count(), 1);
  EXPECT_EQ(after_request(out, -1), "subscribe complete");
}

TEST_P(PublisherRules, Rule_1_7_IsSilentAfterItsEnding) {
  const auto out = record(failing());
  EXPECT_EQ(after_request(out, 1), "subscribe error");
  out->subscription->request(1);
  rt.shutdown(0s);
  EXPECT_EQ(signals(out), "subscribe error");
}

TEST_P(PublisherRules, Rule_1_8_StopsSignallingAfterACancel) {
  const auto out = subscribe(publisher(range(1, 100)), [](Recorder& self, const std::string& signal) {
    if (signal == "2") self.subscription->cancel();
  });
  EXPECT_EQ(after_request(out, unbounded), "subscribe 1 2");
}

TEST_P(PublisherRules, Rule_1_9_SubscribesFirstEvenIfTheStreamHasEndedAndRefusesNull) {
  const auto failed = publisher(failing());
  rt.settle();
  EXPECT_THROW(failed->subscribe(nullptr), std::invalid_argument);
  EXPECT_EQ(signals(subscribe(failed)), "subscribe error");
}

TEST_P(PublisherRules, Rule_1_10_And_1_11_ServesOneSubscriberAndRefusesOthersByTheRules) {
  const auto numbers = publisher(range(1, 3));
  const auto first = subscribe(numbers);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(after_request(subscribe(numbers), 1), "subscribe error");
  EXPECT_EQ(after_request(first, 5), "subscribe 1 2 complete");
}

TEST_P(PublisherRules, Rule_2_13_TakesASubscriberThatThrowsAsCancelledAndLogsIt) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"subscribe", "subscribe"}, {"1", "subscribe 1"}, {"complete", "subscribe 1 2 complete"}};
  for (const auto& [bad, expected] : cases) {
    SourceProbe<int> from;
    from.send(1).send(2).complete();
    const auto out = subscribe(publisher(from.source()), [at = bad](Recorder&, const std::string& signal) {
      if (signal == at) throw Boom{"at " + at};
    });
    EXPECT_EQ(after_request(out, 5), expected);
    EXPECT_FALSE(from.running());
    EXPECT_NE(log.text().find("(rule 2.13): at " + bad), std::string::npos);
  }
}

TEST_P(PublisherRules, Rule_3_2_TakesRequestsFromInsideSignals) {
  EXPECT_EQ(signals(subscribe(publisher(range(1, 4)), one_by_one)), "subscribe 1 2 3 complete");
}

TEST_P(PublisherRules, Rule_3_3_NeverRecurses) {
  const auto out = subscribe(publisher(range(0, 1000)), one_by_one);
  EXPECT_TRUE(signals(out).ends_with("999 complete"));
  EXPECT_FALSE(out->overlapped);
}

TEST_P(PublisherRules, Rule_3_4_RunsNothingOfTheStreamInsideARequest) {
  const auto out = record(in.send(1).source());
  rt.settle();
  out->subscription->request(1);
  EXPECT_EQ(in.taken(), 0U);
  EXPECT_EQ(signals(out), "subscribe 1");
}

TEST_P(PublisherRules, Rule_3_5_And_3_7_TakesCancelsFromAnyThreadAnyNumberOfTimes) {
  const auto out = record(in.source());
  rt.settle();
  {
    const auto cancel = [&] { out->subscription->cancel(); };
    const std::jthread one{cancel};
    const std::jthread other{cancel};
  }
  EXPECT_TRUE(in.running()) << "the stream's work ran inside cancel";
  in.expect_cancelled();
  out->subscription->cancel();
  EXPECT_EQ(signals(out), "subscribe");
}

TEST_P(PublisherRules, Rule_3_6_IgnoresRequestsAfterACancel) {
  const auto out = record(range(1, 9));
  out->subscription->cancel();
  out->subscription->request(0);
  EXPECT_EQ(after_request(out, 3), "subscribe");
}

TEST_P(PublisherRules, Rule_3_8_AddsRequestsUp) {
  const auto out = record(range(1, 9));
  out->subscription->request(1);
  EXPECT_EQ(after_request(out, 2), "subscribe 1 2 3");
}

TEST_P(PublisherRules, Rule_3_9_FailsARequestBelowOne) {
  for (const std::int64_t count : {std::int64_t{0}, std::int64_t{-1}, -unbounded - 1}) {
    SourceProbe<int> from;
    const auto out = record(from.source());
    EXPECT_EQ(after_request(out, count), "subscribe error");
    EXPECT_TRUE(holds<std::invalid_argument>(out->error));
    EXPECT_NE(describe(out->error).find("above zero"), std::string::npos);
    from.expect_cancelled();
  }
}

TEST_P(PublisherRules, Rule_3_12_CancelsUpstream) {
  const auto out = record(in.source());
  after_request(out, 1);
  out->subscription->cancel();
  in.expect_cancelled();
  EXPECT_FALSE(in.cause());
}

TEST_P(PublisherRules, Rule_3_13_LetsGoOfTheSubscriberAfterACancel) {
  const auto numbers = publisher(in.source());
  const auto out = subscribe(numbers);
  rt.settle();
  EXPECT_EQ(out.use_count(), 2);
  out->subscription->cancel();
  rt.settle();
  EXPECT_EQ(out.use_count(), 1);
}

TEST_P(PublisherRules, Rule_3_14_ShutsDownWithItsOnlySubscription) {
  const auto numbers = publisher(in.source());
  subscribe(numbers)->subscription->cancel();
  EXPECT_EQ(signals(subscribe(numbers)), "subscribe error");
  EXPECT_TRUE(rt.shutdown(0s));
}

static_assert(noexcept(std::declval<Subscription&>().cancel()), "rule 3.15");
static_assert(noexcept(std::declval<Subscription&>().request(0)), "rule 3.16");

TEST_P(PublisherRules, Rule_3_17_TakesDemandBeyondWhatFits) {
  const auto out = record(range(1, 4));
  for (int i = 0; i < 3; ++i) out->subscription->request(unbounded);
  EXPECT_EQ(after_request(out, 2), "subscribe 1 2 3 complete");
}

class SubscriberRules : public StreamTest, public testing::WithParamInterface<Made> {
 protected:
  SubscriberRules() {
    if (GetParam() == Made::alone) {
      std::tie(in, out) =
          source::as_subscriber<int>({.buffer = 4}).to(testkit::sink_probe<int>(), keep::both).run(rt);
    } else {
      const auto through = processor(rt, throw_on(-1));
      in = through;
      out = probe(source::from_publisher(PublisherPtr{through}));
    }
    in->on_subscribe(tally);
  }

  SubscriberPtr in;
  SinkProbe<int> out;
  std::shared_ptr<Tally> tally = std::make_shared<Tally>();
};
INSTANTIATE_TEST_SUITE_P(, SubscriberRules, testing::Values(Made::alone, Made::as_processor), name_of);

TEST_P(SubscriberRules, Rule_1_1_FailsAndCancelsAPublisherThatSendsTooMuch) {
  out.request(9);
  for (int i = 1; i <= 5; ++i) in->on_next(i);
  out.expect_all({1, 2, 3, 4}).expect_failure<BufferOverflow>("rule 1.1");
  EXPECT_EQ(tally->cancels, 1);
}

TEST_P(SubscriberRules, Rule_2_1_RequestsItsBufferOnceThereIsDemand) {
  rt.settle();
  EXPECT_EQ(tally->requested, 0);
  out.request(1);
  EXPECT_EQ(tally->requested, 4);
}

TEST_P(SubscriberRules, Rule_2_2_RunsNothingOfTheStreamInsideASignal) {
  out.request(9);
  for (int i = 1; i <= 4; ++i) in->on_next(i);
  EXPECT_EQ(tally->requested, 4);
  out.expect_all({1, 2, 3, 4});
  EXPECT_EQ(tally->requested, 8);
}

TEST_P(SubscriberRules, Rule_2_3_And_2_4_LeavesTheSubscriptionAloneAfterCompletion) {
  out.request(1);
  for (int i = 1; i <= 4; ++i) in->on_next(i);
  in->on_complete();
  EXPECT_EQ(tally.use_count(), 1);
  out.request(9).expect_all({1, 2, 3, 4}).expect_complete();
  EXPECT_EQ(tally->requested, 4);
  EXPECT_EQ(tally->cancels, 0);
}

TEST_P(SubscriberRules, Rule_2_3_And_2_4_LeavesTheSubscriptionAloneAfterAFailure) {
  in->on_error(std::make_exception_ptr(Boom{}));
  out.request(1).expect_failure<Boom>();
  EXPECT_EQ(tally->requested, 0);
  EXPECT_EQ(tally->cancels, 0);
}

TEST_P(SubscriberRules, Rule_2_5_CancelsASecondSubscription) {
  const auto second = std::make_shared<Tally>();
  in->on_subscribe(second);
  out.request(1);
  EXPECT_EQ(second->cancels, 1);
  EXPECT_EQ(second->requested, 0);
  EXPECT_EQ(tally->cancels, 0);
}

TEST_P(SubscriberRules, Rule_2_6_CancelsWhenDownstreamDoes) {
  out.cancel();
  EXPECT_EQ(tally->cancels, 1);
}

TEST_P(SubscriberRules, Rule_2_6_CancelsWhenTheRunIsAborted) {
  rt.shutdown(0s);
  rt.settle();
  EXPECT_EQ(tally->cancels, 1);
}

TEST_P(SubscriberRules, Rule_2_8_IgnoresElementsAfterItsCancel) {
  out.request(1).cancel();
  in->on_next(1);
  in->on_complete();
  EXPECT_EQ(out.received(), Ints{});
  EXPECT_EQ(tally->cancels, 1);
}

TEST_P(SubscriberRules, Rule_2_9_TakesCompletionWithoutARequest) {
  in->on_complete();
  out.expect_complete();
}

TEST_P(SubscriberRules, Rule_2_10_TakesAFailureWithoutARequest) {
  in->on_error(std::make_exception_ptr(Boom{}));
  out.expect_failure<Boom>();
}

TEST_P(SubscriberRules, Rule_2_13_ThrowsForNullAndGoesOn) {
  EXPECT_THROW(in->on_subscribe(nullptr), std::invalid_argument);
  EXPECT_THROW(in->on_error(nullptr), std::invalid_argument);
  in->on_complete();
  out.expect_complete();
}

TEST_P(SubscriberRules, Rule_3_10_And_3_11_TakesSignalsFromInsideItsRequest) {
  tally->react = [this, sent = 0](std::int64_t count) mutable {
    for (; count > 0 && sent < 6; --count) in->on_next(++sent);
    if (sent == 6) in->on_complete();
  };
  out.request(9).expect_all({1, 2, 3, 4, 5, 6}).expect_complete();
  EXPECT_FALSE(tally->overlapped);
}

TEST(RulesOnThreads, Rule_1_3_SignalsNeverOverlap) {
  Runtime rt;
  for (int i = 0; i < 100; ++i) {
    const auto out = subscribe(publish(rt, range(0, i % 4)), [](Recorder& self, const std::string& signal) {
      one_by_one(self, signal);
      std::this_thread::yield();
    });
    out->ended.future().wait();
    ASSERT_FALSE(out->overlapped);
    ASSERT_EQ(out->signals,
              "subscribe " + std::string("0 1 2 ", static_cast<std::size_t>(i % 4) * 2) + "complete");
  }
  rt.wait();
}

TEST(RulesOnThreads, Rule_2_7_And_2_11_CallsItsSubscriptionSeriallyAndSeesWhatAnotherThreadSends) {
  constexpr int count = 2000;
  Runtime rt;
  const auto tally = std::make_shared<Tally>();
  auto [in, all] =
      (source::as_subscriber<int>({.buffer = 64}) | flow::take(count) | sink::to_vector()).run(rt);
  in->on_subscribe(tally);
  Ints sent;
  for (int i = 0; i < count; ++i) {
    ASSERT_TRUE(eventually([&] { return tally->requested > i; }));
    in->on_next(sent.emplace_back(i));
  }
  EXPECT_EQ(all.get(), sent);
  EXPECT_EQ(tally->cancels, 1);
  EXPECT_FALSE(tally->overlapped);
}

using Adapters = StreamTest;

TEST_F(Adapters, Rule_2_12_SubscribesASubscriberOnce) {
  const auto out = std::make_shared<Recorder>();
  const auto stream = range(1, 3) | sink::from_subscriber(out);
  stream.run(rt);
  EXPECT_THROW(stream.run(rt), Error);
  out->subscription->request(5);
  rt.settle();
  EXPECT_EQ(out->signals, "subscribe 1 2 complete");
}

TEST_F(Adapters, Rule_1_10_BringsANewSubscriberForEachRun) {
  const auto publisher = std::make_shared<Collector>();
  const Source<int> source = source::from_publisher(publisher);
  probe(source).expect_nothing();
  probe(source).expect_nothing();
  ASSERT_EQ(publisher->subscribers.size(), 2U);
  EXPECT_NE(publisher->subscribers[0], publisher->subscribers[1]);
}

TEST_F(Adapters, Rule_2_6_CancelsASubscriptionThatComesAfterTheStreamHasEnded) {
  const auto publisher = std::make_shared<Collector>();
  probe(Source<int>{source::from_publisher(publisher)}).cancel();
  const auto late = std::make_shared<Tally>();
  publisher->subscribers.at(0)->on_subscribe(late);
  EXPECT_EQ(late->cancels, 1);
}

TEST_F(Adapters, Rule_4_2_AProcessorPassesAFailureOnWithoutWaitingForDemand) {
  const auto through = processor(rt, throw_on(-1));
  const auto out = subscribe(through);
  publish(rt, range(1, 9) | throw_on(3))->subscribe(through);
  out->subscription->request(1);
  rt.settle();
  EXPECT_EQ(out->signals, "subscribe 1 error");
}

TEST_F(Adapters, ASourceKeepsTheElementsBeforeAFailure) {
  auto out = probe(source::from_publisher(publish(rt, range(1, 9) | throw_on(3))));
  out.request(1).expect(1).expect_nothing().request(1).expect(2).expect_failure<Boom>();
}

TEST_F(Adapters, APublisherDroppedUnusedCancelsAndAFailureThatNobodyHearsIsLogged) {
  CapturedLog log;
  SourceProbe<int> in;
  publish(rt, in.source());
  in.expect_cancelled();
  {
    const auto unused = publish(rt, failing());
    rt.settle();
  }
  EXPECT_EQ(log.text(), "stream failed, and no subscriber was told: boom\n");
}

TEST_F(Adapters, AFlowMakesAProcessorForEachRunAndFollowsItsEnding) {
  const auto through = [this](const Flow<int, int>& inner) -> Flow<int, int> {
    return flow::from_processor([this, inner] { return processor(rt, inner); });
  };
  const Source<int> first_two = range(1, 1000) | through(flow::take(2));
  EXPECT_EQ(collect(first_two), (Ints{1, 2}));
  EXPECT_EQ(collect(first_two), (Ints{1, 2}));
  EXPECT_EQ(collect(range(1, 101) | through(flow::fold(0, std::plus{}))), Ints{5050});
  probe(range(1, 9) | through(throw_on(2))).request(9).expect(1).expect_failure<Boom>();
  probe(failing() | through(throw_on(2))).expect_failure<Boom>();
}

TEST_F(Adapters, AllocateNothingForAnElement) {
  if (!counts_allocations) GTEST_SKIP() << "this allocator cannot be counted";
  const auto cost = [&](int count) {
    const long before = allocations;
    const PublisherPtr publisher = (range(0, count) | sink::as_publisher()).run(rt);
    (source::from_publisher(publisher, {.buffer = 1}) | sink::ignore()).run(rt).get();
    return allocations - before;
  };
  const long of_few = cost(100);
  EXPECT_LT(cost(2100) - of_few, 200);
}

TEST_F(Adapters, RefuseNullAndAnEmptyOrUnboundedBuffer) {
  EXPECT_NO_THROW(source::as_subscriber<int>({.buffer = std::min<std::uint64_t>(unbounded, SIZE_MAX) - 1}));
  EXPECT_THROW(source::as_subscriber<int>({.buffer = unbounded}), std::invalid_argument);
  EXPECT_THROW(source::from_publisher(PublisherPtr{}), std::invalid_argument);
  EXPECT_THROW(sink::from_subscriber(SubscriberPtr{}), std::invalid_argument);
  EXPECT_THROW(source::as_subscriber<int>({.buffer = 0}), std::invalid_argument);
}

}  // namespace
}  // namespace penstock::reactive_streams_test
