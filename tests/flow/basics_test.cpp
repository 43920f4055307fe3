#include <support/stream_test.hpp>

#include <array>
#include <memory>
#include <ranges>

namespace penstock::basics_test {
namespace {

using Take = StreamTest;

TEST_F(Take, ReadsNoMoreThanItPasses) {
  for (const int count : {0, 1, 3}) {
    int read = 0;
    const auto counted = range(1, 100) | flow::map([&](int x) { return ++read, x; });
    EXPECT_EQ(collect(counted | flow::take(count)), collect(range(1, count + 1)));
    EXPECT_EQ(read, count);
  }
}

TEST_F(Take, RefusesANegativeCount) { EXPECT_THROW(flow::take(-1), std::invalid_argument); }

using Filter = StreamTest;

TEST_F(Filter, DoesNotSpendDemandOnWhatItDrops) {
  auto out = probe(range(1, 7) | flow::filter([](int x) { return x % 3 == 0; }));
  out.request(1).expect(3).expect_nothing().request(1).expect(6).expect_complete();
}

using Scan = StreamTest;

TEST_F(Scan, EmitsItsStartValueFirstAndEvenForAnEmptyStream) {
  const Flow<int, int> sums = flow::scan(10, std::plus{});
  EXPECT_EQ(collect(range(1, 4) | sums), (Ints{10, 11, 13, 16}));
  probe(ints({}) | sums).expect_nothing().request(1).expect(10).expect_complete();
}

using Fold = StreamTest;

TEST_F(Fold, KeepsItsValueWhenASkippedElementThrows) {
  const auto append = [](std::string text, int x) {
    return x == 2 ? throw Boom{} : std::move(text) + std::to_string(x);
  };
  const Flow<int, std::string> joined = flow::fold(std::string{">"}, append);
  EXPECT_EQ(collect(range(1, 4) | joined.supervised(Directive::resume)).at(0), ">13");
  EXPECT_EQ(collect(range(1, 4) | joined.supervised(Directive::restart)).at(0), ">3");
}

using MapConcat = StreamTest;

TEST_F(MapConcat, EmitsOnDemandAndCompletesWithTheLastElement) {
  auto out = probe(range(1, 3) | flow::map_concat([](int x) { return std::array{x, -x}; }));
  out.request(3).expect_all({1, -1, 2}).expect_nothing().request(1).expect(-2).expect_complete();
}

TEST_F(MapConcat, MayReturnAViewOfItsElement) {
  const auto letters = flow::map_concat([](const std::string& text) { return std::string_view{text}; });
  auto out = probe(source::single(std::string(40, 'x') + "y") | letters);
  out.request(1).expect('x').request(100);
  EXPECT_EQ(out.received().back(), 'y');
}

TEST_F(MapConcat, LeavesAContainerAloneThatItsViewRefersTo) {
  std::vector<std::string> words{std::string(30, 'a')};
  EXPECT_EQ(collect(range(0, 2) | flow::map_concat([&](int) { return std::views::all(words); })),
            (std::vector{words[0], words[0]}));
  EXPECT_EQ(words[0].size(), 30U);
}

using Flatten = StreamTest;

TEST_F(Flatten, PassesOverEmptyRangesAndEmitsOnDemand) {
  auto out = probe(source::from(std::vector<Ints>{{}, {1, 2}, {}, {3}}) | flow::flatten());
  out.request(1).expect(1).expect_nothing().request(2).expect_all({2, 3}).expect_complete();
}

using DistinctUntilChanged = StreamTest;

TEST_F(DistinctUntilChanged, PassesChangesOfTheElementOrItsKey) {
  EXPECT_EQ(collect(ints({1, 1, 2, 2, 1}) | flow::distinct_until_changed()), (Ints{1, 2, 1}));
  EXPECT_EQ(collect(ints({1, 3, 4, 6, 7}) | flow::distinct_until_changed([](int x) { return x % 2; })),
            (Ints{1, 4, 7}));
}

using DoOnError = StreamTest;

TEST_F(DoOnError, SeesTheFailureAndPassesItOn) {
  std::string seen;
  auto out =
      probe(range(1, 5) | throw_on(2) | flow::do_on_error([&](const std::exception& e) { seen = e.what(); }));
  out.request(5).expect(1).expect_failure<Boom>();
  EXPECT_EQ(seen, "boom");
}

using KillSwitchTest = StreamTest;

TEST_F(KillSwitchTest, EndsBothSidesWithoutDemand) {
  SourceProbe<int> in;
  auto [kill, out] = (in.source() | flow::kill_switch() | testkit::sink_probe<int>()).run(rt);
  kill.abort(Boom{});
  kill.shutdown();
  out.expect_failure<Boom>();
  EXPECT_TRUE(holds<Boom>(in.expect_cancelled().cause()));
}

TEST_F(KillSwitchTest, ASharedOneEndsRunningStreamsAndLaterOnes) {
  const KillSwitch shared;
  const Source<int> stream = range(1, 9) | shared.flow();
  auto first = probe(stream);
  first.request(1).expect(1);
  shared.shutdown();
  first.expect_complete();
  probe(stream).request(1).expect_complete();
}

}  // namespace
}  // namespace penstock::basics_test
