#include <penstock/flow/collect.hpp>
#include <penstock/flow/drop.hpp>
#include <penstock/flow/filter_not.hpp>
#include <penstock/flow/grouped.hpp>
#include <penstock/flow/identity.hpp>
#include <penstock/flow/intersperse.hpp>
#include <penstock/flow/limit.hpp>
#include <penstock/flow/recover.hpp>
#include <penstock/flow/reduce.hpp>
#include <penstock/flow/sliding.hpp>
#include <penstock/flow/stateful_map.hpp>
#include <penstock/flow/take_while.hpp>
#include <penstock/flow/zip_with_index.hpp>
#include <penstock/source/cycle.hpp>
#include <penstock/source/range.hpp>
#include <penstock/source/unfold.hpp>

#include <contract/contract.hpp>

#include <optional>
#include <variant>

namespace penstock::contract::simple_test {
namespace {

// Operators that are given the same type of function share their stages, which is quicker to compile.
auto is_not_two(const Token& token) {
  return [token](const Item& x) { return x.value != 2; };
}
auto half(const Token& token) {
  return [token](const Item& x) { return x.value / 2; };
}
auto unless_two(const Token& token) {
  return [token](Item x) { return x.value != 2 ? std::optional{std::move(x)} : std::nullopt; };
}
auto latest(const Token& token) {
  return [token](Item /*before*/, Item x) { return x; };
}
auto two_more(const Token& token) {
  return [token](const std::exception& /*error*/) { return items(2); };
}

SOURCE_CONTRACT(range, source::range(6, 0, -2));
SOURCE_CONTRACT(repeat_value, source::repeat(CopyItem{}), .endless = true);
SOURCE_CONTRACT(cycle, source::cycle(std::vector<CopyItem>(2)), .endless = true);
SOURCE_CONTRACT(unfold, source::unfold(0, [token](int n) {
                  return n < 3 ? std::optional{std::pair{n + 1, Item{n}}} : std::nullopt;
                }));
SOURCE_CONTRACT(iterate, source::iterate(CopyItem{}, [token](CopyItem x) { return x; }), .endless = true);

FLOW_CONTRACT(collect, flow::collect(unless_two(token)));
FLOW_CONTRACT(collect_first, flow::collect_first(unless_two(token)));
FLOW_CONTRACT(collect_while, flow::collect_while(unless_two(token)));
FLOW_CONTRACT(collect_type, flow::map([](Item x) { return std::variant<char, Item>{std::move(x)}; }) |
                                flow::collect_type<Item>());
FLOW_CONTRACT(flatten_optional, flow::map(unless_two(token)) | flow::flatten_optional());
FLOW_CONTRACT(filter_not, flow::filter_not(is_not_two(token)));
FLOW_CONTRACT(ignore_elements, flow::ignore_elements());
FLOW_CONTRACT(identity, flow::identity());
FLOW_CONTRACT(drop, flow::drop(2));
FLOW_CONTRACT(drop_while, flow::drop_while(is_not_two(token)));
FLOW_CONTRACT(take_while, flow::take_while(is_not_two(token), {.inclusive = true}));
FLOW_CONTRACT(limit, flow::limit(3), .may_fail = true);
FLOW_CONTRACT(limit_weighted, flow::limit_weighted(9, half(token)));
FLOW_CONTRACT(grouped, flow::grouped(2));
FLOW_CONTRACT(grouped_weighted, flow::grouped_weighted(2, half(token)));
FLOW_CONTRACT(grouped_adjacent_by, flow::grouped_adjacent_by(half(token), 3));
FLOW_CONTRACT(grouped_adjacent_by_weighted, flow::grouped_adjacent_by_weighted(half(token), 2, half(token)));
COPYING_FLOW_CONTRACT(sliding, flow::sliding(3, 2));
COPYING_FLOW_CONTRACT(pairwise, flow::pairwise());
COPYING_FLOW_CONTRACT(intersperse, flow::intersperse(CopyItem{}, CopyItem{}, CopyItem{}));
FLOW_CONTRACT(zip_with_index, flow::zip_with_index());
FLOW_CONTRACT(reduce, flow::reduce(latest(token)), .may_fail = true);
FLOW_CONTRACT(stateful_map,
              flow::stateful_map(
                  Item{}, [token](Item& last, Item x) { return std::exchange(last, std::move(x)); },
                  [token](Item& last) { return std::optional{std::move(last)}; }));
FLOW_CONTRACT(recover, flow::recover<Boom>([token](const Boom& /*error*/) { return Item{}; }),
              .recovers = true);
FLOW_CONTRACT(recover_with, flow::recover_with(two_more(token)), .recovers = true);
FLOW_CONTRACT(recover_with_retries, flow::recover_with_retries(0, two_more(token)));
FLOW_CONTRACT(on_error_complete, flow::on_error_complete(), .recovers = true);
FLOW_CONTRACT(map_error, flow::map_error([token](const std::exception& e) { return Boom{e.what()}; }));

}  // namespace
}  // namespace penstock::contract::simple_test
