#include <penstock/inspect/detail/advice.hpp>
#include <penstock/inspect/detail/judgement.hpp>

#include <random>

#include "inspect/support.hpp"

namespace penstock::judgement_test {
namespace {

using namespace detail::survey;
using inspect::Doubt;
using Repeats = std::vector<double>;

Repeats steady(double rate) { return {0.98 * rate, 0.99 * rate, rate, 1.01 * rate, 1.02 * rate}; }
Repeats noisy(double rate) { return {0.6 * rate, 0.8 * rate, rate, 1.1 * rate, 1.2 * rate}; }

Measurements on_two_cores(std::vector<Repeats> rates, Repeats free = {1.98, 2, 1.95}) {
  return {std::move(rates), 2, std::move(free)};
}

TEST(Judge, ChoosesTheSimplestThatTiesWithTheFastest) {
  const Judgement judgement = judge(on_two_cores({steady(100), steady(178), steady(180), steady(120)}));
  EXPECT_EQ(judgement.simplest, 1U);
  EXPECT_EQ(judgement.fastest, 2U);
  EXPECT_FALSE(judgement.wide_tie);
  EXPECT_EQ(judgement.doubt, Doubt::none);
}

TEST(Judge, DoubtsATieThatOnlyNoiseMakes) {
  const Judgement judgement = judge(on_two_cores({noisy(100), noisy(125)}));
  EXPECT_TRUE(judgement.wide_tie);
  EXPECT_EQ(judgement.doubt, Doubt::noise);
  EXPECT_EQ(
      explain_doubt(judgement),
      "Cannot tell: the timings were too noisy twice, with a spread of 60%. Stop other work and compare "
      "again, or raise `sample` and `repeats`.");
}

TEST(Judge, DoubtsALoserWhoseBestRepeatsWin) {
  EXPECT_EQ(judge(on_two_cores({steady(100), {69, 70, 71, 180, 182}})).doubt, Doubt::noise);
  EXPECT_EQ(judge(on_two_cores({noisy(100), steady(95)})).doubt, Doubt::noise);
}

TEST(Judge, IsSureWhereNoiseCannotChangeTheOrder) {
  EXPECT_EQ(judge(on_two_cores({noisy(100), noisy(20)})).doubt, Doubt::none);
  EXPECT_EQ(judge(on_two_cores({noisy(100), noisy(300)})).doubt, Doubt::none);

  Repeats one_hiccup(15, 100);
  one_hiccup.push_back(40);
  EXPECT_EQ(judge(on_two_cores({one_hiccup, steady(95)})).doubt, Doubt::none);
}

TEST(Judge, DoubtsSteadyTimingsFromAMachineThatIsShortOfACore) {
  const Judgement judgement = judge(on_two_cores({steady(100), steady(70)}, {1, 1.3, 2}));
  EXPECT_EQ(judgement.doubt, Doubt::too_few_cores);
  EXPECT_THAT(explain_doubt(judgement), testing::HasSubstr("short of a core twice, with 1.30 free of 2"));

  EXPECT_EQ(judge(on_two_cores({steady(100), steady(70)}, {1, 2, 2})).doubt, Doubt::none);
  EXPECT_EQ(judge({{steady(100), steady(70)}, 64, {63}}).doubt, Doubt::none);
}

TEST(Judge, NeverSurelyAdvisesALayoutThatIsMuchSlowerThanAnother) {
  std::mt19937 random{15};
  std::uniform_real_distribution<double> unit;
  int sure = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const Repeats truth{100, 30 + 250 * unit(random), 30 + 250 * unit(random)};
    const double worst_slowdown = 0.7 * unit(random);
    std::vector<Repeats> rates;
    for (const double rate : truth) {
      std::generate_n(rates.emplace_back(5).begin(), 5,
                      [&] { return rate * (1 - worst_slowdown * unit(random)); });
    }
    const Judgement judgement = judge(on_two_cores(rates));
    if (judgement.doubt != Doubt::none) continue;
    ++sure;
    ASSERT_LT(std::ranges::max(truth) / truth[judgement.simplest], 1.5) << "trial " << trial;
  }
  EXPECT_GT(sure, 1000);
}

TEST(Judge, MeasuresOnceMoreWhenInDoubt) {
  const Measurements clear = on_two_cores({steady(100), steady(180)});
  const Measurements crowded = on_two_cores({steady(100), steady(70)}, {1});
  const Measurements disturbed = on_two_cores({noisy(100), noisy(110)});
  const auto judge_all_of = [](const std::vector<Measurements>& tries) {
    std::size_t taken = 0;
    const Judgement judgement = judge_with_second_try([&] { return tries.at(taken++); });
    EXPECT_EQ(taken, tries.size());
    return std::pair{judgement.simplest, judgement.doubt};
  };
  EXPECT_EQ(judge_all_of({clear}), (std::pair{std::size_t{1}, Doubt::none}));
  EXPECT_EQ(judge_all_of({crowded, clear}), (std::pair{std::size_t{1}, Doubt::none}));
  EXPECT_EQ(judge_all_of({crowded, disturbed}).second, Doubt::noise);
  EXPECT_EQ(judge_all_of({disturbed, crowded}).second, Doubt::too_few_cores);
}

}  // namespace
}  // namespace penstock::judgement_test
