#include <penstock/sink/cancelled.hpp>
#include <penstock/sink/collection.hpp>
#include <penstock/sink/element_at.hpp>
#include <penstock/sink/exists.hpp>
#include <penstock/sink/first_optional.hpp>
#include <penstock/sink/on_complete.hpp>
#include <penstock/sink/reduce.hpp>
#include <penstock/sink/sum.hpp>

#include <support/stream_test.hpp>

#include <cstdint>
#include <limits>

namespace penstock::simple_sinks_test {
namespace {

bool is_even(int x) { return x % 2 == 0; }

struct SimpleSink : StreamTest {
  auto result(const Source<int>& in, const auto& sink) { return (in | sink).run(rt).get(); }

  const Source<int> two_then_boom = range(1, 9) | throw_on(3);
};

TEST_F(SimpleSink, EachHasItsAnswerForAnEmptyStream) {
  const Source<int> empty = ints({});
  EXPECT_FALSE(result(empty, sink::exists(is_even)));
  EXPECT_TRUE(result(empty, sink::forall(is_even)));
  EXPECT_TRUE(result(empty, sink::none(is_even)));
  EXPECT_EQ(result(empty, sink::last_optional()), std::nullopt);
  EXPECT_EQ(result(empty, sink::sum()), 0);
  EXPECT_THROW(result(empty, sink::average()), NoSuchElement);
  EXPECT_THROW(result(empty, sink::min()), NoSuchElement);
  EXPECT_THROW(result(ints({1}), sink::element_at(1)), NoSuchElement);
}

TEST_F(SimpleSink, ReadsNoFurtherOnceTheAnswerIsKnown) {
  EXPECT_TRUE(result(two_then_boom, sink::exists(is_even)));
  EXPECT_FALSE(result(two_then_boom, sink::forall(is_even)));
  EXPECT_FALSE(result(two_then_boom, sink::none(is_even)));
  EXPECT_EQ(result(two_then_boom, sink::first_optional()), 1);
  EXPECT_EQ(result(two_then_boom, sink::element_at(1)), 2);
}

TEST_F(SimpleSink, MinAndMaxKeepTheFirstOfEquals) {
  const auto by_tens = [](int a, int b) { return a / 10 < b / 10; };
  EXPECT_EQ(result(ints({25, 15, 11, 29}), sink::min(by_tens)), 15);
  EXPECT_EQ(result(ints({15, 25, 29, 11}), sink::max(by_tens)), 25);
}

TEST_F(SimpleSink, SumFailsRatherThanWrap) {
  const auto large = source::from({std::numeric_limits<std::int64_t>::max(), std::int64_t{1}});
  EXPECT_THROW((large | sink::sum()).run(rt).get(), std::overflow_error);
}

TEST_F(SimpleSink, ToMapFailsRatherThanOverwrite) {
  EXPECT_THROW(result(range(1, 4), sink::to_map(is_even)), Error);
}

TEST_F(SimpleSink, CancelledTakesNothing) {
  SourceProbe<int> in;
  result(in.send(1).source(), sink::cancelled());
  EXPECT_EQ(in.expect_cancelled().taken(), 0U);
}

TEST_F(SimpleSink, NeverWaitsWithoutBeingTakenForADeadlock) {
  const auto done = (range(0, 9) | sink::never()).run(rt);
  clock.advance(1h);
  EXPECT_FALSE(done.ready());
  done.cancel();
  EXPECT_THROW(done.get(), Cancelled);
}

TEST_F(SimpleSink, OnCompleteIsToldOfEachEndingOnce) {
  std::vector<std::exception_ptr> endings;
  const auto note = sink::on_complete([&](const std::exception_ptr& error) { endings.push_back(error); });
  result(range(0, 3), note);
  EXPECT_THROW(result(two_then_boom, note), Boom);
  ASSERT_EQ(endings.size(), 2U);
  EXPECT_FALSE(endings[0]);
  EXPECT_TRUE(holds<Boom>(endings[1]));
}

}  // namespace
}  // namespace penstock::simple_sinks_test
