#include <penstock/durable/checkpoints.hpp>
#include <penstock/durable/disk_queue.hpp>
#include <penstock/flow/grouped.hpp>
#include <penstock/flow/grouped_within.hpp>
#include <penstock/sink/pre_materialize.hpp>
#include <penstock/sink/queue.hpp>

#include <sys/resource.h>

#include <numeric>
#include <thread>

#include "durable.hpp"

namespace penstock::disk_queue_test {

/// It cannot be decoded if it is negative.
class Picky {
 public:
  explicit Picky(int value) : number(value) {}
  int number;
};

}  // namespace penstock::disk_queue_test

template <>
struct penstock::Codec<penstock::disk_queue_test::Picky> {
  static std::string name() { return "Picky"; }
  static std::string encode(const disk_queue_test::Picky& picky) { return std::to_string(picky.number); }
  static disk_queue_test::Picky decode(std::string_view text) {
    if (text.starts_with('-')) throw Boom{};
    return disk_queue_test::Picky{std::stoi(std::string{text})};
  }
};

namespace penstock::disk_queue_test {
namespace {

using Queue = DiskQueue<int>;

Ints numbers(int first, int last) {
  Ints all(last - first);
  std::iota(all.begin(), all.end(), first);
  return all;
}

class DiskQueues : public testing::Test {
 protected:
  Future<Ints> start(const Source<int>& source) { return (source | sink::to_vector()).run(rt); }
  /// With a sink that acknowledges as it goes, whereas `to_vector` would at its end.
  Ints take(const Source<int>& source, std::size_t count) {
    Ints taken;
    (source | flow::take(count) | sink::for_each([&taken](int x) { taken.push_back(x); })).run(rt).get();
    return taken;
  }
  Future<void> fill(const Queue& queue, const Source<int>& source) { return (source | queue.sink()).run(rt); }

  /// Offers numbers from 0 on until one is not accepted, and returns its answer.
  Future<Offer> fill_up(const Queue& queue) {
    for (accepted = 0;; ++accepted) {
      Future<Offer> answer = queue.offer(accepted);
      rt.wait();
      if (!answer.ready() || answer.error() || answer.get() != Offer::accepted) return answer;
    }
  }

  [[nodiscard]] std::uintmax_t size_of_files() const {
    std::uintmax_t sum = 0;
    for (const auto& entry : std::filesystem::directory_iterator{folder}) sum += entry.file_size();
    return sum;
  }

  CapturedLog log;
  const Scratch scratch;
  const std::string folder = scratch / "spool";
  Runtime rt{{.threads = 2}};
  int accepted = 0;
};

TEST_F(DiskQueues, KeepsWhatIsOfferedForItsNextOwner) {
  {
    const Queue queue{rt, folder};
    EXPECT_EQ(queue.offer(0).get(), Offer::accepted);
    fill(queue, range(1, 50'000)).get();
    EXPECT_EQ(queue.counts().elements, 50'000U);
    EXPECT_EQ(queue.counts().bytes, size_of_files());
    static_cast<void>(queue.offer(50'000));  // closing writes it
  }
  EXPECT_EQ(take(Queue{rt, folder}.source(), 50'001), numbers(0, 50'001));
  EXPECT_EQ(log.text(), "");
}

TEST_F(DiskQueues, ItsSourceWaitsForWritersOnManyThreads) {
  const Queue queue{rt, folder};
  const Future<Ints> read = start(queue.source() | flow::take(40));
  std::vector<std::jthread> writers;
  writers.reserve(4);
  for (int first = 0; first < 40; first += 10) {
    writers.emplace_back([&queue, first] {
      for (int i = first; i < first + 10; ++i) queue.offer(i).get();
    });
  }
  EXPECT_THAT(read.get(), testing::UnorderedElementsAreArray(numbers(0, 40)));
}

TEST_F(DiskQueues, RemovesAnElementOnceItIsAcknowledged) {
  {
    const Queue queue{rt, folder};
    fill(queue, range(0, 10)).get();
    EXPECT_EQ(take(queue.source(), 4), numbers(0, 4));
    EXPECT_EQ(queue.counts().elements, 6U);
    EXPECT_THROW(start(queue.source() | throw_on(4)).get(), Boom);
  }
  EXPECT_EQ(take(Queue{rt, folder}.source(), 6), numbers(4, 10));
  EXPECT_EQ(Queue(rt, folder).counts().elements, 0U);
  EXPECT_LT(size_of_files(), 200U);
}

TEST_F(DiskQueues, PassesMuchMoreThanItHolds) {
  const Queue queue{rt, folder, {.max_bytes = 16 << 10}};
  const Future<void> written = fill(queue, range(0, 3000));
  EXPECT_EQ(take(queue.source(), 3000), numbers(0, 3000));
  written.get();
}

TEST_F(DiskQueues, ItsSinkAcknowledgesAnotherQueueOnlyWhatIsOnTheDisk) {
  const Queue from{rt, scratch / "from"};
  const Queue to{rt, folder, {.max_bytes = 1024}};
  const Future<Offer> waiting = fill_up(to);
  fill(from, range(1000, 1005)).get();
  const Future<void> copied = fill(to, from.source() | flow::take(5));
  EXPECT_EQ(from.counts().elements, 5U);
  EXPECT_EQ(take(to.source(), accepted + 6).back(), 1004);
  copied.get();
  EXPECT_EQ(from.counts().elements, 0U);
}

TEST_F(DiskQueues, AnOfferToAFullQueueWaitsAndCanBeWithdrawn) {
  const Queue queue{rt, folder, {.max_bytes = 1024}};
  const Future<Offer> withdrawn = fill_up(queue);
  EXPECT_LE(size_of_files(), 1024U);
  const Future<Offer> waiting = queue.offer(-1);
  withdrawn.cancel();
  EXPECT_THROW(withdrawn.get(), Cancelled);
  EXPECT_EQ(take(queue.source(), accepted), numbers(0, accepted));
  EXPECT_EQ(waiting.get(), Offer::accepted);
  EXPECT_EQ(take(queue.source(), 1), Ints{-1});
}

TEST_F(DiskQueues, OffersThatWaitAreBoundedAndEndWithTheQueue) {
  std::optional<DiskQueue<std::string>> queue{std::in_place, rt, folder,
                                              DiskQueueOptions{.max_bytes = 1 << 20}};
  const std::string text(200'000, 'x');
  for (int i = 0; i < 5; ++i) queue->offer(text).get();
  const Future<Offer> first = queue->offer(text);
  Future<Offer> last = first;
  while (!last.ready()) last = queue->offer(text);
  EXPECT_THAT(describe(last.error()), HasSubstr("64 MiB of offers are waiting"));
  queue.reset();
  EXPECT_THROW(first.get(), Aborted);
}

TEST_F(DiskQueues, DropsTheNewestOrFails) {
  const Queue dropping{rt, folder, {.max_bytes = 1024, .overflow = Overflow::drop_new}};
  EXPECT_EQ(fill_up(dropping).get(), Offer::dropped);
  fill(dropping, range(0, 4)).get();
  EXPECT_EQ(dropping.counts().dropped, 5U);
  EXPECT_EQ(take(dropping.source(), accepted), numbers(0, accepted));

  const Queue failing{rt, scratch / "other", {.max_bytes = 1024, .overflow = Overflow::fail}};
  EXPECT_THROW(fill_up(failing).get(), BufferOverflow);
  EXPECT_THROW(fill(failing, range(0, 1)).get(), BufferOverflow);
}

TEST_F(DiskQueues, DropsTheOldest) {
  const Queue queue{rt, folder, {.max_bytes = 16 << 10, .overflow = Overflow::drop_head}};
  fill(queue, range(0, 1500)).get();
  const DiskQueueCounts counts = queue.counts();
  EXPECT_EQ(counts.elements + counts.dropped, 1500U);
  EXPECT_THAT(size_of_files(), testing::AllOf(testing::Le(16 << 10), testing::Gt(14 << 10)));
  EXPECT_EQ(take(queue.source(), counts.elements), numbers(static_cast<int>(counts.dropped), 1500));
}

TEST_F(DiskQueues, RefusesWhatCouldNeverWork) {
  EXPECT_THROW(Queue(rt, folder, {.max_bytes = 1000}), std::invalid_argument);
  EXPECT_THROW(Queue(rt, folder, {.overflow = Overflow::drop_tail}), std::invalid_argument);
  const DiskQueue<std::string> texts{rt, folder, {.max_bytes = 4000}};
  EXPECT_THAT(describe(texts.offer(std::string(1000, 'x')).error()), HasSubstr("too large"));
  EXPECT_THAT(message_of<IoError>([&] { Queue{rt, folder}; }), HasSubstr("it is in use"));
}

TEST_F(DiskQueues, HasOneSourceAtATimeWhichCompletesAtShutdown) {
  const Queue queue{rt, folder};
  const Promise<void> reading;
  const Future<Ints> first = start(queue.source() | flow::map([reading](int x) { return reading.set(), x; }));
  queue.offer(7).get();
  reading.future().get();
  EXPECT_THAT(describe(start(queue.source()).error()), HasSubstr("can have only one"));
  EXPECT_TRUE(rt.shutdown(20s));
  EXPECT_EQ(first.get(), Ints{7});
  EXPECT_THROW(queue.offer(8).get(), Aborted);
  EXPECT_EQ(queue.counts().elements, 0U);
}

TEST_F(DiskQueues, OutlivesItsRuntime) {
  std::optional<Runtime> brief{std::in_place};
  const Queue queue{*brief, folder};
  const Future<Offer> before = queue.offer(1);
  brief.reset();
  EXPECT_EQ(before.get(), Offer::accepted);
  EXPECT_THROW(queue.offer(2).get(), Aborted);
}

TEST_F(DiskQueues, WorksOnVirtualTime) {
  testkit::VirtualRuntime virtual_rt;
  const Queue queue{virtual_rt, folder};
  const Future<Ints> read = (Source<int>{queue.source() | flow::take(3)} | sink::to_vector()).run(virtual_rt);
  (range(0, 3) | queue.sink()).run(virtual_rt).get();
  EXPECT_EQ(read.get(), numbers(0, 3));
}

TEST_F(DiskQueues, ItsSinkWritesWhatCameBeforeAFailure) {
  const Queue queue{rt, folder};
  EXPECT_THROW(fill(queue, range(0, 9) | throw_on(5)).get(), Boom);
  EXPECT_EQ(queue.counts().elements, 5U);
}

TEST_F(DiskQueues, AWriteThatFailsIsAnErrorAndTheQueueGoesOn) {
  const Queue queue{rt, folder};
  queue.offer(0).get();
  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{110, usual.rlim_max};
  ::setrlimit(RLIMIT_FSIZE, &tight);
  const std::exception_ptr of_offer = queue.offer(-1).error();
  const rlimit none{0, usual.rlim_max};
  ::setrlimit(RLIMIT_FSIZE, &none);
  const std::exception_ptr of_sink = fill(queue, range(-9, 0)).error();
  rt.wait();
  ::setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_TRUE(holds<IoError>(of_offer) && holds<IoError>(of_sink));
  queue.offer(1).get();
  EXPECT_EQ(take(queue.source(), 2), numbers(0, 2));
}

TEST_F(DiskQueues, AnElementThatCannotBeDecodedStaysUnlessItsSourceIsSupervised) {
  const DiskQueue<Picky> queue{rt, folder};
  for (const int number : {-1, 2}) queue.offer(Picky{number}).get();
  const auto number = flow::map(&Picky::number);
  EXPECT_THAT(describe(start(queue.source() | number).error()), HasSubstr("cannot decode element 0"));
  EXPECT_EQ(take(queue.source().supervised(Directive::resume) | number, 1), Ints{2});
  EXPECT_EQ(queue.counts().damaged, 1U);
}

TEST_F(DiskQueues, WithCheckpointsItGoesOnExactlyWhereTheSaveWasMade) {
  // Offers some numbers, and stops a run that sums the queue up once it has had them.
  const auto sum_after = [this](const Ints& offered) {
    testkit::VirtualRuntime run_rt;
    const Queue queue{run_rt, folder};
    for (const int number : offered) queue.offer(number).get();
    int sum = -1;
    const Source<int> sums = queue.source() | flow::scan(0, std::plus{});
    const Future<void> run =
        (sums | sink::for_each([&sum](int x) { sum = x; })).run(run_rt, Checkpoints{scratch / "state"});
    run_rt.settle();
    run_rt.shutdown(20s);
    run.get();
    EXPECT_EQ(queue.counts().elements, 0U);
    return sum;
  };
  fill(Queue{rt, folder}, ints({1, 2})).get();
  std::filesystem::copy(folder, scratch / "unacknowledged");
  EXPECT_EQ(sum_after({}), 3);

  // As if it had been killed between the save and the acknowledgement.
  std::filesystem::remove_all(folder);
  std::filesystem::rename(scratch / "unacknowledged", folder);
  EXPECT_EQ(sum_after({10, 20}), 33);

  std::filesystem::remove_all(folder);
  EXPECT_THAT(message_of<Malformed>([&] { sum_after({5}); }), HasSubstr("made with another queue"));
}

// The files in version1/queue hold {"a", 1}, which is acknowledged, {"b", 2} and {"c", 3}.
struct Reading {
  std::string sensor;
  int value;
};

TEST_F(DiskQueues, OpensVersion1AlsoAsATypeThatFits) {
  struct Newer {
    int value;
    std::optional<int> quality;
    std::string sensor;
  };
  const DiskQueue<Newer> queue{rt, copy_of_version_1("queue", scratch)};
  queue.offer({4, 50, "d"}).get();
  const auto digest = [](const Newer& x) { return x.sensor.at(0) * 100 + x.quality.value_or(0) + x.value; };
  EXPECT_EQ(take(queue.source() | flow::map(digest), 3), (Ints{9802, 9903, 10054}));
  EXPECT_EQ(log.text(), "");
}

TEST_F(DiskQueues, RefusesAnotherTypeUntilItIsEmpty) {
  const std::string old = copy_of_version_1("queue", scratch);
  EXPECT_THAT(message_of<Malformed>([&] { Queue{rt, old}; }), HasSubstr("holds elements of another type"));
  EXPECT_EQ(take(DiskQueue<Reading>{rt, old}.source() | flow::map(&Reading::value), 2), (Ints{2, 3}));
  EXPECT_EQ(Queue(rt, old).counts().elements, 0U);
}

/// A queue that holds far fewer numbers than are written to it.
class FullDiskQueue : public StreamTest {
 protected:
  template <class Mat>
  Mat read_into(const Sink<int, Mat>& sink) {
    written = (range(0, 1000) | queue.sink()).run(rt);
    return (numbers_in_it | sink).run(rt);
  }

  CapturedLog log;
  const Scratch scratch;
  const Queue queue{rt, scratch / "spool", {.max_bytes = 8 << 10}};
  const Source<int> numbers_in_it = queue.source() | flow::take(1000);
  std::optional<Future<void>> written;
};

TEST_F(FullDiskQueue, FailsAReaderThatWouldNeverMakeRoom) {
  const auto done = read_into<Future<Ints>>(sink::to_vector());
  clock.advance(1min);
  ASSERT_TRUE(done.ready());
  EXPECT_THAT(message_of<Deadlock>([&] { done.get(); }), HasSubstr("raise max_bytes"));
  EXPECT_EQ((numbers_in_it | sink::to_vector().forgettable()).run(rt).get(), numbers(0, 1000));
}

TEST_F(FullDiskQueue, FailsItAlsoWhenEachElementHasAMarkOfItsOwn) {
  const auto done = (numbers_in_it | flow::grouped(900) | sink::ignore()).run(rt);
  int offered = 0;
  for (bool has_room = true; has_room; ++offered) {
    const Future<Offer> answer = queue.offer(offered);
    rt.settle();
    has_room = answer.ready();
  }
  ASSERT_GT(offered, 256);
  clock.advance(1min);
  ASSERT_TRUE(done.ready());
  EXPECT_THROW(done.get(), Deadlock);
}

TEST_F(FullDiskQueue, WaitsForATimer) {
  read_into<Future<void>>(flow::grouped_within(900, 1h) | sink::ignore()).get();
  written->get();
  EXPECT_THAT(log.text(), HasSubstr("raise max_bytes"));
}

TEST_F(FullDiskQueue, WaitsForAConsumerThatPulls) {
  const auto pulled = read_into<SinkQueue<int>>(sink::queue({.buffer = 1000}));
  clock.advance(20s);
  for (int x = 0; x < 1000; ++x) ASSERT_EQ(pulled.pull().get(), x);
}

TEST_F(FullDiskQueue, WaitsForAnotherRun) {
  written = (range(0, 1000) | queue.sink()).run(rt);
  const Source<int> passed_on = (numbers_in_it | sink::as_source()).run(rt);
  const auto done = (passed_on | flow::grouped_within(900, 1h) | sink::ignore()).run(rt);
  done.get();
}

}  // namespace
}  // namespace penstock::disk_queue_test
