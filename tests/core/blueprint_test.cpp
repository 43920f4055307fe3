#include <support/stream_test.hpp>

#include <memory>
#include <tuple>

namespace penstock::blueprint_test {
namespace {

using Blueprints = StreamTest;

TEST_F(Blueprints, AMutableLambdaStartsAfreshInEachRun) {
  const auto numbered = range(0, 3) | flow::map([n = 0](int) mutable { return ++n; });
  EXPECT_EQ(collect(numbered), (Ints{1, 2, 3}));
  EXPECT_EQ(collect(numbered), (Ints{1, 2, 3}));
}

TEST_F(Blueprints, ThePipeKeepsEveryValueAndLeavesAUsersTupleWhole) {
  const auto valued = [](auto value) {
    return throw_on(-1).map_materialized([value](NotUsed) { return value; });
  };
  auto [pair, letter, count] =
      (range(0, 2) | valued(std::tuple{1, 2}) | (valued('x') | sink::count())).run(rt);
  EXPECT_EQ(pair, std::tuple(1, 2));
  EXPECT_EQ(letter, 'x');
  EXPECT_EQ(count.get(), 2U);
}

TEST_F(Blueprints, ViaAndToKeepWhatTheyAreTold) {
  const Source<int, char> left = range(0, 2).map_materialized([](NotUsed) { return 'l'; });
  const Sink<int, Future<std::size_t>> right = sink::count();
  EXPECT_EQ(left.to(right).run(rt), 'l');
  EXPECT_EQ(left.to(right, keep::right).run(rt).get(), 2U);
  EXPECT_EQ(left.to(right, keep::both).run(rt).first, 'l');
  EXPECT_EQ(left.to(right, keep::none).run(rt), NotUsed{});
  EXPECT_EQ(left.via(throw_on(-1), [](char l, NotUsed) { return l + 1; }).to(right).run(rt), 'm');
}

TEST_F(Blueprints, ElementsWidenAtAnErasedEnd) {
  const Flow<long, double> halved = flow::map([](long x) { return static_cast<float>(x) / 2; });
  EXPECT_EQ(collect(range(1, 3) | halved), (std::vector{0.5, 1.0}));
  static_assert(!detail::PassesAs<std::int64_t, int> && !detail::PassesAs<std::string, std::string_view> &&
                detail::PassesAs<const char*, std::string>);
}

TEST_F(Blueprints, MoveOnlyElementsCrossSeamsAndBoundaries) {
  using Box = std::unique_ptr<int>;
  const Source<Box> boxes = range(0, 100) | flow::map([](int x) { return std::make_unique<int>(x); });
  EXPECT_EQ(*collect(boxes.async() | Flow<Box, Box>{flow::take(50)}).back(), 49);
}

struct Counted {
  int* copies;
  explicit Counted(int* counter) : copies(counter) {}
  Counted(const Counted& other) : copies(other.copies) { ++*copies; }
  Counted(Counted&&) noexcept = default;
};

TEST_F(Blueprints, ElementsAreNeverCopied) {
  int copies = 0;
  const Source<Counted> made = range(0, 100) | flow::map([&](int) { return Counted{&copies}; });
  EXPECT_EQ(collect(made | flow::filter([](const Counted&) { return true; }) | flow::boundary()).size(),
            100U);
  EXPECT_EQ(copies, 0);
}

TEST_F(Blueprints, NestingHasALimitThatIsRefusedCleanly) {
  const Flow<int, int> same = throw_on(-1);
  Source<int> chain = ints({1});
  for (int i = 0; i < 1990; ++i) chain = chain | same;
  EXPECT_EQ(collect(chain), Ints{1});
  for (int i = 0; i < 20; ++i) chain = chain | same;
  EXPECT_THROW(collect(chain), Error);
}

}  // namespace
}  // namespace penstock::blueprint_test
