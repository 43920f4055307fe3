#include <penstock/flow/collect.hpp>
#include <penstock/flow/default_if_empty.hpp>
#include <penstock/flow/distinct.hpp>
#include <penstock/flow/do_finally.hpp>
#include <penstock/flow/do_on_next.hpp>
#include <penstock/flow/drop.hpp>
#include <penstock/flow/filter_not.hpp>
#include <penstock/flow/fold_while.hpp>
#include <penstock/flow/grouped.hpp>
#include <penstock/flow/identity.hpp>
#include <penstock/flow/intersperse.hpp>
#include <penstock/flow/limit.hpp>
#include <penstock/flow/log.hpp>
#include <penstock/flow/map_with_resource.hpp>
#include <penstock/flow/materialize.hpp>
#include <penstock/flow/recover.hpp>
#include <penstock/flow/reduce.hpp>
#include <penstock/flow/sliding.hpp>
#include <penstock/flow/stateful_map.hpp>
#include <penstock/flow/take_last.hpp>
#include <penstock/flow/take_while.hpp>
#include <penstock/flow/watch_termination.hpp>
#include <penstock/flow/with_context.hpp>
#include <penstock/flow/zip_with_index.hpp>
#include <penstock/sink/cancelled.hpp>
#include <penstock/sink/collection.hpp>
#include <penstock/sink/element_at.hpp>
#include <penstock/sink/exists.hpp>
#include <penstock/sink/first_optional.hpp>
#include <penstock/sink/on_complete.hpp>
#include <penstock/sink/reduce.hpp>
#include <penstock/sink/sum.hpp>
#include <penstock/source/cycle.hpp>
#include <penstock/source/from_iterator.hpp>
#include <penstock/source/from_optional.hpp>
#include <penstock/source/range.hpp>
#include <penstock/source/unfold.hpp>
#include <penstock/source/unfold_resource.hpp>

#include <contract/contract.hpp>

#include <list>
#include <optional>
#include <variant>

namespace penstock::contract::simple_test {
namespace {

// Operators that are given the same type of function share their stages, which is quicker to compile.
auto is_not_two(const Token& token) {
  return [token, two = few(2)](const Item& x) { return x.value != two; };
}
auto is_two(const Token& token) { return std::not_fn(is_not_two(token)); }
auto half(const Token& token) {
  return [token](const Item& x) { return x.value / 2; };
}
auto parity(const Token& token) {
  return [token](const Item& x) { return x.value % 2; };
}
auto unless_two(const Token& token) {
  return
      [token, two = few(2)](Item x) { return x.value != two ? std::optional{std::move(x)} : std::nullopt; };
}
auto latest(const Token& token) {
  return [token](Item /*before*/, Item x) { return x; };
}
auto two_more(const Token& token) {
  return [token](const std::exception& /*error*/) { return items(2); };
}
auto new_item(const Token& token) {
  return [token] { return Item{}; };
}
auto no_effect(const Token& token) {
  return [token](const auto& /*argument*/) {};
}

SOURCE_CONTRACT(from_iterator,
                source::from_iterator([token, count = few(3)] { return std::vector<Item>(count); }));
SOURCE_CONTRACT(from_optional, source::from_optional(std::optional{Item{}}), .brief = true);
SOURCE_CONTRACT(unfold_resource, source::unfold_resource(
                                     new_item(token),
                                     [token, count = few(3)](Item& at) {
                                       return at.value < count ? std::optional{Item{at.value++}}
                                                               : std::nullopt;
                                     },
                                     no_effect(token)));
SOURCE_CONTRACT(range, source::range(few(6), 0, -2));
SOURCE_CONTRACT(repeat_value, source::repeat(CopyItem{}), .endless = true);
SOURCE_CONTRACT(cycle, source::cycle(std::vector<CopyItem>(2)), .endless = true);
SOURCE_CONTRACT(unfold, source::unfold(0, [token, count = few(3)](int n) {
                  return n < count ? std::optional{std::pair{n + 1, Item{n}}} : std::nullopt;
                }));
SOURCE_CONTRACT(iterate, source::iterate(CopyItem{}, [token](CopyItem x) { return x; }), .endless = true);

FLOW_CONTRACT(collect, flow::collect(unless_two(token)));
FLOW_CONTRACT(map_option, flow::map_option(unless_two(token)));
FLOW_CONTRACT(collect_first, flow::collect_first(unless_two(token)), .brief = true);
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
FLOW_CONTRACT(limit, flow::limit(few(3)), .may_fail = true);
FLOW_CONTRACT(limit_weighted, flow::limit_weighted(few(9), parity(token)));
FLOW_CONTRACT(grouped, flow::grouped(2), .allocates = "a vector");
FLOW_CONTRACT(grouped_weighted, flow::grouped_weighted(2, half(token)), .allocates = "a vector");
FLOW_CONTRACT(grouped_adjacent_by, flow::grouped_adjacent_by(half(token), 3), .allocates = "a vector");
FLOW_CONTRACT(grouped_adjacent_by_weighted, flow::grouped_adjacent_by_weighted(half(token), 2, half(token)),
              .allocates = "a vector");
COPYING_FLOW_CONTRACT(sliding, flow::sliding(3, 2), .allocates = "a vector");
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
FLOW_CONTRACT(map_with_resource,
              flow::map_with_resource(
                  new_item(token), [token](Item& /*resource*/, Item x) { return x; }, no_effect(token)));
FLOW_CONTRACT(fold_while, flow::fold_while(Item{}, is_not_two(token), latest(token)));
FLOW_CONTRACT(take_last, flow::take_last(2));
FLOW_CONTRACT(skip_last, flow::skip_last(2));
FLOW_CONTRACT(default_if_empty, flow::default_if_empty(Item{}));
FLOW_CONTRACT(distinct, flow::distinct(2, parity(token)));
FLOW_CONTRACT(materialize, flow::materialize(), .recovers = true);
FLOW_CONTRACT(dematerialize, flow::materialize() | flow::dematerialize());
FLOW_CONTRACT(do_on_next, flow::do_on_next(no_effect(token)));
FLOW_CONTRACT(do_on_first, flow::do_on_first(no_effect(token)));
FLOW_CONTRACT(do_finally, flow::do_finally(no_effect(token)));
FLOW_CONTRACT(do_on_cancel, flow::do_on_cancel(no_effect(token)));
FLOW_CONTRACT(watch_termination, flow::watch_termination());
COPYING_FLOW_CONTRACT(monitor, flow::monitor());
FLOW_CONTRACT(log, flow::log("items", half(token)), .allocates = "a line");
FLOW_CONTRACT(with_context, flow::with_context(half(token)) | flow::filter_data(is_not_two(token)) |
                                flow::map_data(half(token)));

SINK_CONTRACT(cancelled, sink::cancelled(), .brief = true);
SINK_CONTRACT(never, sink::never(), .endless = true, .brief = true);
SINK_CONTRACT(collection, sink::collection<std::list<Item>>(), .allocates = "a node");
SINK_CONTRACT(to_map, sink::to_map(half(token)), .allocates = "a node");
SINK_CONTRACT(take_last, sink::take_last(2));
SINK_CONTRACT(exists, sink::exists(is_two(token)));
SINK_CONTRACT(forall, sink::forall(is_not_two(token)));
SINK_CONTRACT(none, sink::none(is_two(token)));
SINK_CONTRACT(first_optional, sink::first_optional(), .brief = true);
SINK_CONTRACT(last_optional, sink::last_optional());
SINK_CONTRACT(element_at, sink::element_at(few(2)));
SINK_CONTRACT(on_complete, sink::on_complete(no_effect(token)));
SINK_CONTRACT(reduce, sink::reduce(latest(token)));
SINK_CONTRACT(fold_while, sink::fold_while(Item{}, is_not_two(token), latest(token)));
SINK_CONTRACT(min, sink::min());
SINK_CONTRACT(max, sink::max());
SINK_CONTRACT(sum, flow::map(half(token)) | sink::sum());
SINK_CONTRACT(average, flow::map(half(token)) | sink::average());

}  // namespace
}  // namespace penstock::contract::simple_test
