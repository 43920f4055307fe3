#include <penstock/source/queue.hpp>
#include <support/stream_test.hpp>

#include <array>
#include <thread>

namespace penstock::source_queue_test {
namespace {

using Queued = Source<int, SourceQueue<int>>;

class OfferedQueue : public StreamTest {
 protected:
  std::pair<SourceQueue<int>, SinkProbe<int>> start(const Queued& source) {
    return source.to(testkit::sink_probe<int>(), keep::both).run(rt);
  }
};

TEST_F(OfferedQueue, EachOfferToAQueueOfTenGetsAPromptAnswer) {
  auto [queue, out] = start(source::queue<int>(10, Overflow::fail));
  for (int x = 1; x <= 15; ++x) {
    const Future<Offer> answer = queue.offer(x);
    ASSERT_TRUE(answer.ready());
    EXPECT_EQ(answer.get(), x <= 10 ? Offer::accepted : x == 11 ? Offer::failed : Offer::closed);
  }
  out.request(10).expect_all({1, 2, 3, 4, 5, 6, 7, 8, 9, 10}).expect_failure<BufferOverflow>("full with 10");
  EXPECT_EQ(queue.try_offer(16), Offer::closed);
}

TEST_F(OfferedQueue, CountsWhatItDrops) {
  const std::vector<std::tuple<Overflow, Offer, Ints>> cases{
      {Overflow::drop_head, Offer::accepted, {2, 3}},
      {Overflow::drop_tail, Offer::accepted, {1, 3}},
      {Overflow::drop_buffer, Offer::accepted, {3}},
      {Overflow::drop_new, Offer::dropped, {1, 2}},
      {Overflow::backpressure, Offer::dropped, {1, 2}}};
  for (const auto& [overflow, answer, kept] : cases) {
    auto [queue, out] = start(source::queue<int>(2, overflow));
    for (int x = 1; x <= 3; ++x) EXPECT_EQ(queue.try_offer(x), x < 3 ? Offer::accepted : answer);
    queue.complete();
    out.request(9).expect_all(kept).expect_complete();
    EXPECT_EQ(queue.dropped(), 3 - kept.size());
  }
}

TEST_F(OfferedQueue, OffersOverTheBoundAreCountedAndTheFirstIsLogged) {
  CapturedLog log;
  auto [queue, out] = start(source::queue<int>(16));
  for (int x = 0; x < 2000; ++x) (void)queue.offer(x);
  queue.complete();
  EXPECT_EQ(out.request(2000).received().size() + queue.dropped(), 2000U);
  EXPECT_TRUE(log.text().starts_with("source::queue refuses elements, as 1024 offers are waiting"));
  EXPECT_EQ(std::ranges::count(log.text(), '\n'), 1);
}

TEST_F(OfferedQueue, OffersWaitInOrderUpToABound) {
  const CapturedLog quiet;
  auto [queue, out] = start(source::queue<int>(1));
  std::vector<Future<Offer>> answers;
  for (int x = 0; x <= int{SourceQueue<int>::most_waiting}; ++x) answers.push_back(queue.offer(x));
  EXPECT_EQ(queue.offer(-1).get(), Offer::failed);
  EXPECT_FALSE(answers[1].ready());
  out.request(2).expect(0).expect(1);
  EXPECT_EQ(answers[2].get(), Offer::accepted);
  EXPECT_FALSE(answers[3].ready());
  out.cancel();
  EXPECT_EQ(answers[3].get(), Offer::closed);
  EXPECT_EQ(answers.back().get(), Offer::closed);
}

TEST_F(OfferedQueue, FailsAfterWhatWasOffered) {
  auto [queue, out] = start(source::queue<int>(1));
  const std::array answers{queue.offer(1), queue.offer(2)};
  queue.fail(Boom{});
  out.request(2).expect(1).expect(2).expect_failure<Boom>();
  EXPECT_EQ(answers[1].get(), Offer::accepted);
}

TEST_F(OfferedQueue, CompletesAtShutdownAfterWhatItAccepted) {
  const Sink<int, Future<Ints>> all = sink::to_vector();
  auto [queue, result] = (Queued{source::queue<int>(2)} | all).run(rt);
  const std::array answers{queue.offer(1), queue.offer(2), queue.offer(3)};
  EXPECT_TRUE(rt.shutdown(1s));
  EXPECT_EQ(result.get(), (Ints{1, 2}));
  EXPECT_EQ(answers[2].get(), Offer::closed);

  auto [too_late, aborted] = (Queued{source::queue<int>(2)} | all).run(rt);
  EXPECT_THROW(aborted.get(), Aborted);
  EXPECT_EQ(too_late.try_offer(1), Offer::closed);
}

TEST(OfferedQueueOnThreads, KeepsEachProducersOrder) {
  constexpr int each = 1000;
  Runtime rt;
  auto [queue, result] =
      (Queued{source::queue<int>(16)} | Sink<int, Future<Ints>>{sink::to_vector()}).run(rt);
  std::array<int, 4> counts{};
  {
    std::vector<std::jthread> producers;
    for (int p = 0; p < 4; ++p) {
      producers.emplace_back([p, handle = queue] {
        for (int i = 0; i < each; ++i) EXPECT_EQ(handle.offer(p * each + i).get(), Offer::accepted);
      });
    }
  }
  queue.complete();
  for (const int x : result.get()) ASSERT_EQ(x % each, counts.at(x / each)++);
  EXPECT_EQ(counts, (std::array{each, each, each, each}));
}

}  // namespace
}  // namespace penstock::source_queue_test
