#include <penstock/penstock.hpp>

#include <gtest/gtest.h>

#include <iostream>

// The public spellings, as the project's tour gives them.
namespace penstock::tour_test {
namespace {

using namespace std::chrono_literals;

void linear(Runtime& rt) {                               // Runtime rt;  or  Runtime rt{{.threads = 2}};
  auto adder = flow::map([](auto x) { return x + 1; });  // generic until connected
  Flow<int, int> multiplier = flow::map([](int x) { return x * 10; });  // erased
  Source<int> numbers = source::iota(1, 16);                            // 1 to 15

  // A blueprint does nothing until it runs, and runs any number of times, from any thread.
  auto blueprint = numbers | adder | multiplier | sink::fold(0, std::plus{});
  Future<int> sum = blueprint.run(rt);
  std::cout << sum.get() << '\n';  // also wait_for(1s) -> bool, then(f), cancel(), co_await

  // boundary() cuts a stream once. async() gives a part an actor of its own, as in Akka.
  (numbers | adder | flow::boundary({.buffer = 64}) | multiplier | sink::ignore()).run(rt).get();
  (numbers | adder.async() | multiplier.async() | sink::ignore()).run(rt).get();  // four actors

  // `|` keeps every materialized value that is not NotUsed: none, the one, or several.
  auto [kill, done] = (source::tick(10ms) | flow::kill_switch() | sink::ignore()).run(rt);
  kill.shutdown();
  done.get();

  // via and to keep the left one, as in Akka, unless told: keep::left, right, both, none.
  [[maybe_unused]] NotUsed nothing = numbers.via(adder).to(sink::ignore()).run(rt);
  numbers.via(adder).to(sink::to_vector(), keep::right).run(rt).get();
}
struct Rising : Stage<int, int> {  // a stage of one's own; the base has the other hooks' defaults
  int top = 0;
  Ack push(int x, auto& next) { return x > top ? next.push(top = x) : Ack::more; }
};
const Flow<int, int> rising = flow::stage(Rising{});

TEST(Tour, LinearStreamsRun) {
  Runtime rt;
  testing::internal::CaptureStdout();
  linear(rt);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "1350\n");
}

TEST(Tour, AStageOfOnesOwnRuns) {
  Runtime rt{{.threads = 2}};
  EXPECT_EQ((source::from({1, 3, 2, 5}) | rising | sink::to_vector()).run(rt).get(), (std::vector{1, 3, 5}));
}

}  // namespace
}  // namespace penstock::tour_test
