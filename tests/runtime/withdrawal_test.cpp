#include <penstock/core/scheduler/island.hpp>
#include <penstock/graph/signalled.hpp>
#include <penstock/hot/merge_hub.hpp>
#include <penstock/hot/subject.hpp>
#include <penstock/sink/queue.hpp>
#include <penstock/source/future.hpp>
#include <penstock/source/queue.hpp>
#include <support/stream_test.hpp>

#include <atomic>

namespace penstock::withdrawal_test {
namespace {

using Withdrawal = StreamTest;

TEST_F(Withdrawal, OfAPullTakesNoLaterElementAndFreesItsPlace) {
  auto [in, out] = (source::queue<int>(10) | sink::queue()).run(rt);
  for (int i = 0; i < 5000; ++i) {
    const auto pull = out.pull();
    pull.cancel();
    ASSERT_TRUE(holds<Cancelled>(pull.error()));
  }
  EXPECT_EQ(in.try_offer(1), Offer::accepted);
  EXPECT_EQ(out.pull().get(), 1);
}

TEST_F(Withdrawal, OfAnOfferFreesItsElementAndItsPlace) {
  auto [in, out] = (source::queue<std::shared_ptr<int>>(1) | sink::queue({.buffer = 1})).run(rt);
  for (const int x : {1, 2}) EXPECT_EQ(in.offer(std::make_shared<int>(x)).get(), Offer::accepted);
  const auto element = std::make_shared<int>(0);
  for (int i = 0; i < 5000; ++i) {
    const auto offer = in.offer(element);
    ASSERT_FALSE(offer.ready());
    offer.cancel();
    ASSERT_EQ(element.use_count(), 1);
  }
  const auto last = in.offer(std::make_shared<int>(3));
  for (const int x : {1, 2, 3}) EXPECT_EQ(**out.pull().get(), x);
  EXPECT_EQ(last.get(), Offer::accepted);
}

TEST(WithdrawalOnThreads, OfAQueuedJobFreesItsCapturesAndItsPlace) {
  Runtime rt{{.blocking_threads = 1, .blocking_queue = 2}};
  std::atomic<int> phase = 0;
  const auto busy = rt.spawn_blocking([&] { phase = 1, phase.notify_all(), phase.wait(1); });
  phase.wait(0);
  const auto capture = std::make_shared<int>();
  for (int i = 0; i < 100; ++i) {
    const auto job = rt.spawn_blocking([capture] {});
    job.cancel();
    EXPECT_TRUE(holds<Cancelled>(job.error()));
    EXPECT_EQ(capture.use_count(), 1);
  }
  phase = 2;
  phase.notify_all();
  busy.wait();
}

TEST_F(Withdrawal, OfAWatchLeavesNothingOnTheFuture) {
  const Promise<int> stopping;
  std::weak_ptr<detail::Run> run;
  const auto note_run =
      flow::map([&](int x) { return run = detail::Island::current()->run().weak_from_this(), x; });
  EXPECT_EQ(collect(range(0, 3) | note_run | flow::take_until(source::future(stopping.future()))).size(), 3U);
  rt.settle();
  EXPECT_TRUE(run.expired());
}

using ProducerGone = StreamTest;

TEST_F(ProducerGone, AQueueFailsAfterWhatItAccepted) {
  auto out = [&] {
    auto [queue, seen] = (source::queue<int>(8) | testkit::sink_probe<int>()).run(rt);
    EXPECT_EQ(queue.try_offer(1), Offer::accepted);
    return seen;
  }();
  out.request(9).expect(1).expect_failure<Aborted>("last handle");
}

TEST_F(ProducerGone, ASubjectFailsAfterWhatItAccepted) {
  std::optional<Subject<int>> subject{std::in_place};
  auto out = probe(subject->source());
  subject->push(1);
  subject.reset();
  out.request(9).expect(1).expect_failure<Aborted>();
}

TEST_F(ProducerGone, AMergeHubFailsOnceItsLastStreamHasEnded) {
  SourceProbe<int> in;
  auto out = [&] {
    auto [hub, seen] = (source::merge_hub<int>() | testkit::sink_probe<int>()).run(rt);
    (in.source() | hub.sink()).run(rt);
    return seen;
  }();
  in.send(1);
  out.request(9).expect(1).expect_nothing();
  in.complete();
  out.expect_failure<Aborted>();
}

}  // namespace
}  // namespace penstock::withdrawal_test
