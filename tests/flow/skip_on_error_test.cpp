#include <penstock/flow/collect.hpp>
#include <penstock/flow/distinct.hpp>
#include <penstock/flow/do_on_next.hpp>
#include <penstock/flow/drop.hpp>
#include <penstock/flow/filter_not.hpp>
#include <penstock/flow/fold_while.hpp>
#include <penstock/flow/grouped.hpp>
#include <penstock/flow/limit.hpp>
#include <penstock/flow/log.hpp>
#include <penstock/flow/map_with_resource.hpp>
#include <penstock/flow/reduce.hpp>
#include <penstock/flow/stateful_map.hpp>
#include <penstock/flow/take_while.hpp>
#include <penstock/flow/with_context.hpp>
#include <penstock/sink/collection.hpp>
#include <penstock/sink/exists.hpp>
#include <penstock/sink/reduce.hpp>

#include <support/stream_test.hpp>

#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <string>

namespace penstock::skip_on_error_test {
namespace {

int same(int x) { return x == 3 ? throw Boom{} : x; }
int one(int x) { return same(x) / x; }
int one_more(int x) { return x + 1; }
bool yes(int x) { return same(x) > 0; }
bool no(int x) { return !yes(x); }
bool below_four(int x) { return same(x) < 4; }
bool any_value(int /*value*/) { return true; }
int append(int digits, int x) { return digits * 10 + same(x); }
int shift_in(int digits, int x) { return digits * 10 + x; }
bool ends_well(int digits) { return yes(digits % 10); }
int count_up(int& digits, int x) { return digits = append(digits, x); }
std::optional<int> some(int x) { return same(x); }
std::optional<int> from_three(int x) { return same(x) >= 3 ? std::optional{x} : std::nullopt; }

using SkipOnError = StreamTest;

TEST_F(SkipOnError, LosesOnlyTheElementOnWhichAFlowThrew) {
  struct Row {
    const char* name;
    Flow<int, int> flow;
    Ints expected{1, 2, 4, 5};
  };
  const Flow<Ints, int> flatten = flow::map_concat(std::identity{});
  const auto flat = [&](const Flow<int, Ints>& groups) { return groups | flatten; };
  const auto data = [](const Flow<int, std::pair<int, int>>& pairs) {
    return pairs | flow::map(&std::pair<int, int>::first);
  };
  const std::vector<Row> rows{
      {"map", flow::map(same)},
      {"filter", flow::filter(yes)},
      {"filter_not", flow::filter_not(no)},
      {"map_concat", flow::map_concat([](int x) { return Ints{same(x)}; })},
      {"collect", flow::collect(some)},
      {"collect_while", flow::collect_while(some)},
      {"collect_first", flow::collect_first(from_three), {4}},
      {"take_while", flow::take_while(yes)},
      {"drop_while", flow::drop_while(below_four), {4, 5}},
      {"distinct", flow::distinct(4, same)},
      {"distinct_until_changed", flow::distinct_until_changed(same)},
      {"limit_weighted", flow::limit_weighted(12, same)},
      {"grouped_weighted", flat(flow::grouped_weighted(5, same))},
      {"grouped_adjacent_by", flat(flow::grouped_adjacent_by(one, 9))},
      {"grouped_adjacent_by_weighted", flat(flow::grouped_adjacent_by_weighted(one, 9, same))},
      {"do_on_next", flow::do_on_next(same)},
      {"log", flow::log("numbers", same)},
      {"with_context", data(flow::with_context(same))},
      {"map_data", data(flow::with_context(one_more) | flow::map_data(same))},
      {"filter_data", data(flow::with_context(one_more) | flow::filter_data(yes))},
      {"scan", flow::scan(0, append), {0, 1, 12, 124, 1245}},
      {"stateful_map", flow::stateful_map(0, count_up), {1, 12, 124, 1245}},
      {"map_with_resource",
       flow::map_with_resource([] { return 0; }, count_up, [](int /*digits*/) {}),
       {1, 12, 124, 1245}},
      {"fold", flow::fold(0, append), {1245}},
      {"fold_while", flow::fold_while(0, any_value, append), {1245}},
      {"fold_while, by its test", flow::fold_while(0, ends_well, shift_in), {1245}},
      {"map_concat, as its view is read", flow::map_concat([](int x) {
         return std::views::iota(1, x == 5 ? 6 : 1) | std::views::transform(same);
       })},
      {"reduce", flow::reduce(append), {1245}},
  };
  const CapturedLog quiet;
  for (const Row& row : rows) {
    SCOPED_TRACE(row.name);
    EXPECT_EQ(collect(Source<int>{range(1, 6) | row.flow.supervised(Directive::resume)}), row.expected);
    EXPECT_THROW(collect(range(1, 6) | row.flow), Boom);
  }
}

TEST_F(SkipOnError, LosesOnlyTheElementOnWhichASinkThrew) {
  const auto result = [&](const auto& sink) {
    return (range(1, 6) | sink.supervised(Directive::resume)).run(rt).get();
  };
  int digits = 0;
  result(sink::for_each([&](int x) { count_up(digits, x); }));
  EXPECT_EQ(digits, 1245);
  EXPECT_EQ(result(sink::fold(0, append)), 1245);
  EXPECT_EQ(result(sink::fold_while(0, any_value, append)), 1245);
  EXPECT_EQ(result(sink::reduce(append)), 1245);
  EXPECT_EQ(result(sink::max([](int a, int b) { return same(a) < same(b); })), 5);
  EXPECT_EQ(result(sink::to_map(same)), (std::map<int, int>{{1, 1}, {2, 2}, {4, 4}, {5, 5}}));
  EXPECT_FALSE(result(sink::forall(below_four)));
  EXPECT_FALSE(result(sink::exists(no)));
}

TEST_F(SkipOnError, KeepsTheValueOfAFoldWhoseTestThrew) {
  const auto letters = flow::fold_while(
      std::string(40, '-'), [](const std::string& text) { return yes(text.back() - '0'); },
      [](std::string text, int x) { return std::move(text) + std::to_string(x); });
  EXPECT_EQ(collect(range(1, 6) | letters.supervised(Directive::resume)).at(0).substr(39), "-1245");
  EXPECT_EQ(collect(range(1, 6) | letters.supervised(Directive::restart)).at(0).substr(39), "-45");
}

TEST_F(SkipOnError, IsRefusedBeforeAnyElementWhereAThrowWouldLoseTheValue) {
  using Box = std::unique_ptr<int>;
  int read = 0;
  const auto boxes = range(1, 6) | flow::map([&](int x) { return std::make_unique<int>(read = x); });
  const auto latest = sink::reduce([](Box /*before*/, Box box) { return box; });
  const auto error = (boxes | latest.supervised(Directive::resume)).run(rt).error();
  EXPECT_NE(describe(error).find("cannot be supervised"), std::string::npos);
  EXPECT_EQ(read, 0);
}

}  // namespace
}  // namespace penstock::skip_on_error_test
