#include <contract/contract.hpp>
#include <penstock/flow/concat.hpp>
#include <penstock/flow/lazy.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/flat_map_prefix.hpp>
#include <penstock/graph/group_by.hpp>
#include <penstock/graph/prefix_and_tail.hpp>
#include <penstock/graph/split.hpp>
#include <penstock/sink/lazy.hpp>
#include <penstock/sink/pre_materialize.hpp>
#include <penstock/source/concat.hpp>
#include <penstock/source/lazy.hpp>
#include <penstock/source/pre_materialize.hpp>

namespace penstock::contract::nesting_test {
namespace {

// Not erased, as making an erased source allocates.
auto two_items(const Token& token) {
  return [token](Item /*x*/) { return source::iota(0, 2) | flow::map([](int x) { return Item{x}; }); };
}
auto is_odd(const Token& token) {
  return [token](const Item& x) { return x.value % 2 == 1; };
}
Flow<Item, Item> three() { return flow::take(few(3)); }
Sink<Item, Future<Item>> first() { return sink::first(); }
Sink<Item, Future<Item>> up_to_one() { return flow::take(few(1)) | sink::last(); }

FLOW_CONTRACT(concat, flow::concat(items(2)));
FLOW_CONTRACT(concat_lazy, flow::concat_lazy(items(2)));
FLOW_CONTRACT(concat_all_lazy, flow::concat_all_lazy<Item>({items(1), items(2)}));
FLOW_CONTRACT(prepend, flow::prepend(items(2)));
FLOW_CONTRACT(or_else, flow::or_else(items(2)));
SOURCE_CONTRACT(concat, source::concat<Item>({items(1), items(0), items(2)}));

FLOW_CONTRACT(flat_map_concat, flow::flat_map_concat(two_items(token)));
FLOW_CONTRACT(flat_map_merge, flow::flat_map_merge(2, two_items(token)));
FLOW_CONTRACT(switch_map, flow::switch_map(two_items(token)));
FLOW_CONTRACT(exhaust_map, flow::exhaust_map(two_items(token)));
FLOW_CONTRACT(concat_map_eager, flow::concat_map_eager(2, two_items(token), {.buffer = 1}));
FLOW_CONTRACT(flat_map_prefix,
              flow::flat_map_prefix(2, [token, made = three()](std::vector<Item> /*head*/) { return made; }));
FLOW_CONTRACT(group_by, flow::group_by(2, is_odd(token)) | flow::merge_substreams());
FLOW_CONTRACT(split_when, flow::split_when(is_odd(token)) | flow::concat_substreams());
FLOW_CONTRACT(split_after, flow::split_after(is_odd(token)) | flow::flatten_merge(2));
FLOW_CONTRACT(prefix_and_tail,
              flow::prefix_and_tail(2) | flow::flat_map_concat([](auto both) { return both.second; }));

SOURCE_CONTRACT(lazy_source, source::lazy_source([token, made = items(3)] { return made; }));
SOURCE_CONTRACT(lazy_single, source::lazy_single([token] { return Item{}; }), .brief = true);
SOURCE_CONTRACT(lazy_future, source::lazy_future([token] { return ready_future(Item{}); }), .brief = true);
SOURCE_CONTRACT(future_source, source::future_source(ready_future(items(3))));
SOURCE_CONTRACT(materialize_into_source, source::materialize_into_source(items(3) | first()), .brief = true);
SOURCE_CONTRACT(pre_materialize, source::from_materializer([token](Materializer& materializer) {
                  return source::pre_materialize(materializer.engine(), items(3)).second;
                }));
FLOW_CONTRACT(lazy_flow, flow::lazy_flow([token, made = three()] { return made; }));
FLOW_CONTRACT(future_flow, flow::future_flow(ready_future(three())));
SINK_CONTRACT(lazy_sink, sink::lazy_sink([token, made = up_to_one()] { return made; }));
SINK_CONTRACT(future_sink, sink::future_sink(ready_future(up_to_one())));
SINK_CONTRACT(as_source, sink::as_source(), .brief = true);
SINK_CONTRACT(pre_materialize, sink::from_materializer([token](Materializer& materializer) {
                return sink::pre_materialize<Item>(materializer.engine(), up_to_one()).second;
              }));

}  // namespace
}  // namespace penstock::contract::nesting_test
