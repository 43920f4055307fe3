// A thread that has a hub to itself writes with no lock. Each test disturbs one that does.
#include <penstock/hot/subject.hpp>
#include <support/stream_test.hpp>

#include <atomic>
#include <string>
#include <thread>

namespace penstock::lone_writer_test {
namespace {

using Texts = std::vector<std::string>;

/// Too long to be stored in place, so that a sanitizer sees a slot that is used too early or too late.
std::string text(int number) { return std::to_string(number).append(20, '.'); }

Future<Ints> numbers(const Source<std::string>& texts, Engine& engine) {
  const Sink<std::string, Future<Ints>> parse =
      flow::map([](const std::string& each) { return std::stoi(each); }) | sink::to_vector();
  return (texts | parse).run(engine);
}

bool unbroken(const Ints& seen) {
  return std::ranges::adjacent_find(seen, [](int a, int b) { return b != a + 1; }) == seen.end();
}

class LoneWriter : public testing::Test {
 protected:
  /// Pushes until the subject ends, and returns once that is well under way.
  std::jthread write_on(const Subject<std::string>& subject) {
    accepted = 0;
    const Promise<void> under_way;
    std::jthread writer{[this, subject, under_way] {
      while (subject.push(text(accepted))) {
        if (++accepted == 500) under_way.set();
      }
    }};
    under_way.future().get();
    return writer;
  }

  Runtime rt;
  int accepted = 0;
};

TEST_F(LoneWriter, AllThatWasAcceptedBeforeTheEndArrives) {
  for (int round = 0; round < 20; ++round) {
    const Subject<std::string> subject{{.buffer = 300}};
    const auto seen = numbers(subject.source(), rt);
    std::jthread writer = write_on(subject);
    subject.complete();
    writer.join();
    ASSERT_EQ(std::ssize(seen.get()), accepted);
    ASSERT_TRUE(unbroken(seen.get()));
  }
}

TEST_F(LoneWriter, SubscribersComeAndGoAndAnotherThreadCutsIn) {
  const Flow<std::string, std::string> a_few = flow::take(200);
  for (const int replay : {0, 3}) {
    const Subject<std::string> subject{{.buffer = 300, .replay = replay}};
    const auto steady = numbers(subject.source(), rt);
    std::jthread writer = write_on(subject);
    const Source<std::string> lossy = subject.source(200, Overflow::drop_new).drop_value();
    for (int round = 0; round < 5; ++round) {
      EXPECT_TRUE(unbroken(numbers(subject.source() | a_few, rt).get()));
      EXPECT_TRUE(unbroken(numbers(lossy | a_few, rt).get()));
    }
    for (int round = 0; round < 5; ++round) {
      subject.push(text(-1));
      numbers(subject.source() | a_few, rt).get();
    }
    subject.complete();
    writer.join();
    Ints seen = steady.get();
    EXPECT_EQ(std::erase(seen, -1), 5U);
    EXPECT_EQ(std::ssize(seen), accepted);
    EXPECT_TRUE(unbroken(seen));
  }
}

TEST_F(LoneWriter, TheLastElementOfABurstWaitsForNoOther) {
  const Subject<std::string> subject;
  const auto steady = numbers(subject.source(), rt);
  for (int length = 50; length < 3000; length += 150) {
    const auto burst = numbers(subject.source() | Flow<std::string, std::string>{flow::take(length)}, rt);
    for (int i = 0; i < length; ++i) subject.push(text(i));
    ASSERT_EQ(burst.get().back(), length - 1);
  }
  subject.complete();
  steady.get();
}

}  // namespace
}  // namespace penstock::lone_writer_test
