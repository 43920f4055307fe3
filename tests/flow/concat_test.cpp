#include <penstock/flow/concat.hpp>
#include <penstock/source/concat.hpp>
#include <penstock/source/lazy.hpp>
#include <support/stream_test.hpp>

#include <numeric>

namespace penstock::concat_test {
namespace {

using ConcatTest = StreamTest;
constexpr int many = 10'000;

Source<int> one(int x) { return source::single(x); }

Ints up_to(int count) {
  Ints all(static_cast<std::size_t>(count));
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Source<int> counting_from(int first) {
  if (first == many) return source::empty<int>();
  return one(first) | flow::concat(source::lazy_source([first] { return counting_from(first + 1); }));
}

/// Both the fused stage, and the node that erasing it gives.
template <class Join>
std::vector<Source<int>> both_forms(const Source<int>& input, const Join& join) {
  return {input | Flow<int, int>{join}, input | join};
}

TEST_F(ConcatTest, ChainsManySourcesInALoop) {
  Source<int> appended = ints({});
  Source<int> lazily = ints({});
  Source<int> prepended = ints({});
  Source<int> to_the_right = ints({});
  for (int i = 0; i < many; ++i) {
    appended = appended | flow::concat(one(i));
    lazily = lazily.via(flow::concat_lazy(one(i)));
    prepended = prepended | flow::prepend(one(many - 1 - i));
    to_the_right = one(many - 1 - i) | flow::concat_lazy(to_the_right);
  }
  for (const auto& all : {appended, lazily, prepended, to_the_right}) EXPECT_EQ(collect(all), up_to(many));
  EXPECT_EQ(collect(appended | flow::take(2)), up_to(2));
}

TEST_F(ConcatTest, ChainsManySourcesByLazyRecursion) { EXPECT_EQ(collect(counting_from(0)), up_to(many)); }

TEST_F(ConcatTest, DestroysABlueprintThatIsTooDeepToRun) {
  const auto token = std::make_shared<int>();
  {
    const Flow<int, int> step = throw_on(-1);
    Source<int> deep = source::lazy_source([token] { return one(0); });
    for (int i = 0; i < 100'000; ++i) deep = deep | step;
    EXPECT_THROW(collect(deep), Error);
  }
  EXPECT_EQ(token.use_count(), 1);
}

Source<int> nested_without_end() { return source::lazy_source(nested_without_end) | throw_on(-1); }

TEST_F(ConcatTest, RefusesARecursionThatWouldOverflowTheStack) {
  probe(nested_without_end()).request(1).expect_failure<Error>("nests more than");
}

TEST_F(ConcatTest, StartsTheSecondSourceAtOnceButReadsItInItsTurn) {
  for (const std::size_t form : {0U, 1U}) {
    SourceProbe<int> first;
    SourceProbe<int> second;
    auto out = probe(both_forms(first.source(), flow::concat(second.source()))[form]);
    second.send(2).fail(Boom{});
    out.request(9).expect_nothing();
    EXPECT_TRUE(second.running());
    EXPECT_EQ(second.taken(), 0);
    first.send(1).complete();
    out.expect_all({1, 2}).expect_failure<Boom>();
  }
}

TEST_F(ConcatTest, LazilyStartsTheSecondSourceOnDemand) {
  for (const std::size_t form : {0U, 1U}) {
    SourceProbe<int> second;
    auto out = probe(both_forms(one(1), flow::concat_lazy(second.source()))[form]);
    out.request(1).expect(1).expect_nothing();
    EXPECT_FALSE(second.running());
    out.request(1);
    second.expect_demand();
  }
}

TEST_F(ConcatTest, CancelsTheSecondSourceWithTheFailureOfTheFirst) {
  for (const std::size_t form : {0U, 1U}) {
    SourceProbe<int> second;
    probe(both_forms(failing(), flow::concat(second.source()))[form]).expect_failure<Boom>();
    EXPECT_TRUE(holds<Boom>(second.expect_cancelled().cause()));
  }
}

TEST_F(ConcatTest, GivesTheValueOfTheSecondSource) {
  const Source<int, KillSwitch> second = source::never<int>() | flow::kill_switch();
  auto [kill, all] = (one(1) | flow::concat_lazy(second) | sink::to_vector()).run(rt);
  rt.settle();
  kill.shutdown();
  EXPECT_EQ(all.get(), Ints{1});
}

TEST_F(ConcatTest, IsCutShortByAShutdownBetweenSources) {
  const auto all = (source::concat<int>({source::never<int>(), one(1)}) | sink::ignore()).run(rt);
  rt.settle();
  rt.shutdown(1s);
  EXPECT_THROW(all.get(), Aborted);
}

TEST_F(ConcatTest, PrependKeepsItsElementsAheadOfAFailure) {
  for (const auto& all : both_forms(failing(), flow::prepend(range(1, 3)))) {
    probe(all).expect_nothing().request(2).expect_all({1, 2}).expect_failure<Boom>();
  }
}

TEST_F(ConcatTest, OrElseCancelsTheOtherSourceAtTheFirstElement) {
  SourceProbe<int> in;
  SourceProbe<int> other;
  auto out = probe(in.source() | flow::or_else(other.source()));
  in.send(1);
  out.request(2).expect(1);
  other.expect_cancelled();
  in.complete();
  out.expect_complete();
}

}  // namespace
}  // namespace penstock::concat_test
