#include <penstock/hot/aggregates.hpp>

#include <gtest/gtest.h>

#include <chrono>
#include <limits>
#include <numeric>

namespace penstock::aggregates_test {
namespace {

using namespace std::chrono_literals;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

/// The result, which must be the same in every order.
template <class T, Aggregate<T> A>
auto result_of(A aggregate, const std::vector<T>& elements) {
  std::vector<std::size_t> order(elements.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<detail::AggregateResult<A, T>> results;
  do {
    auto state = aggregate.start(elements[order[0]]);
    for (std::size_t i = 1; i < order.size(); ++i) detail::add_to(aggregate, state, elements[order[i]]);
    results.push_back(detail::result_from(aggregate, state));
    EXPECT_EQ(results.back(), results.front());
  } while (std::ranges::next_permutation(order).found);
  return results[0];
}

TEST(Aggregates, ASumLosesNothingToItsTypeOrToRounding) {
  EXPECT_EQ(result_of<int>(agg::sum(), {2'000'000'000, 2'000'000'000}), 4'000'000'000);
  EXPECT_EQ(result_of<double>(agg::sum(), {1e16, 1, 1, -1e16}), 2);
  EXPECT_EQ(result_of<double>(agg::sum(), {0.1, 0.2, 0.3}), 0.6);
  EXPECT_EQ(result_of<double>(agg::sum(), {infinity, 1}), infinity);
  EXPECT_THROW(result_of<std::int64_t>(agg::sum(), {std::numeric_limits<std::int64_t>::max(), 1}), Error);
}

TEST(Aggregates, AMeanIsOfNumbersOrDurations) {
  EXPECT_EQ(result_of<int>(agg::mean(), {1, 2}), 1.5);
  EXPECT_EQ(result_of<std::chrono::milliseconds>(agg::mean(), {1s, 2s}), 1500ms);
}

TEST(Aggregates, NanIsNeverTheBest) {
  EXPECT_EQ(result_of<double>(agg::all(agg::min(), agg::max()), {2, nan, 1}), std::tuple(1, 2));
  EXPECT_EQ(result_of<double>(agg::top(2), {2, nan, 1, 3}), (std::vector<double>{3, 2}));
  EXPECT_THROW(agg::top(0), std::invalid_argument);
}

TEST(Aggregates, TheGreatestOfViewsIsOwned) {
  const auto name = [](const std::string& text) { return std::string_view{text}.substr(1); };
  const std::same_as<std::string> auto greatest = result_of<std::string>(agg::max(name), {"xa", "ac", "yb"});
  EXPECT_EQ(greatest, "c");
}

}  // namespace
}  // namespace penstock::aggregates_test
