#include <contract/contract.hpp>
#include <penstock/graph/also_to.hpp>
#include <penstock/graph/amb.hpp>
#include <penstock/graph/balance.hpp>
#include <penstock/graph/bidi.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/build.hpp>
#include <penstock/graph/concat.hpp>
#include <penstock/graph/from_sink_and_source.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/merge_sorted.hpp>
#include <penstock/graph/optional_via.hpp>
#include <penstock/graph/partition.hpp>
#include <penstock/graph/signalled.hpp>
#include <penstock/graph/zip.hpp>
#include <penstock/graph/zip_latest.hpp>

namespace penstock::contract::junctions {
namespace {

using graph::Builder;
using graph::Port;

template <class T = Item>
std::vector<Source<T>> two() {
  return {items<T>(2), items<T>(3)};
}

/// The flow that `shape` makes of its input port.
template <class T = Item>
Flow<T, T> shaped(std::function<Port<T>(const Port<T>&)> shape) {
  return flow::from_graph([shape](Builder& /*g*/, const Port<T>& in) { return shape(in); });
}

Sink<CopyItem> discard() { return sink::ignore().drop_value(); }

FLOW_CONTRACT(merge, flow::merge(items(2)));
FLOW_CONTRACT(merge_preferred, flow::merge_preferred(items(2)));
FLOW_CONTRACT(merge_prioritized, flow::merge_prioritized(items(4), 2, 1));
FLOW_CONTRACT(interleave, flow::interleave(items(3), 2));
FLOW_CONTRACT(merge_sorted, flow::merge_sorted(items(3)));
FLOW_CONTRACT(zip, flow::zip(items(9)));
FLOW_CONTRACT(zip_with, flow::zip_with(items(9), [token](Item x, Item /*y*/) { return x; }));
COPYING_FLOW_CONTRACT(zip_all, flow::zip_all(items<CopyItem>(2), CopyItem{}, CopyItem{}));
SOURCE_CONTRACT(merge, source::merge(two()));
SOURCE_CONTRACT(merge_prioritized, source::merge_prioritized(two(), {1, 2}));
SOURCE_CONTRACT(interleave, source::interleave(two(), 2));
SOURCE_CONTRACT(zip_n, source::zip_n(two()), .allocates = "a vector");
SOURCE_CONTRACT(amb, source::amb(two()));
SOURCE_CONTRACT(merge_latest, source::merge_latest(two<CopyItem>()), .allocates = "a vector");
COPYING_FLOW_CONTRACT(combine_latest, flow::combine_latest(items<CopyItem>(2)));
COPYING_FLOW_CONTRACT(zip_latest, flow::zip_latest(items<CopyItem>(9)));

FLOW_CONTRACT(take_until, flow::take_until(source::tick(few(3) * 1ms)));
FLOW_CONTRACT(drop_until, flow::drop_until(source::tick(3ms)));
FLOW_CONTRACT(grouped_until, flow::grouped_until(source::tick(3ms), 2), .allocates = "a vector");
FLOW_CONTRACT(with_latest_from, flow::with_latest_from(as<CopyItem>(range(0, 2))));
FLOW_CONTRACT(optional_via, flow::map([](Item x) {
                              return x.value == 1 ? std::nullopt : std::optional{std::move(x)};
                            }) | flow::optional_via(flow::map([token](Item x) { return x; })));
FLOW_CONTRACT(from_sink_and_source, flow::from_sink_and_source(sink::first(), items(2)), .recovers = true,
              .keeps_upstream = true);
FLOW_CONTRACT(from_sink_and_source_coupled,
              flow::from_sink_and_source_coupled(sink::ignore(), source::tick(2ms)));
FLOW_CONTRACT(bidi_idle_timeout, (bidi::idle_timeout<Item, Item>(3ms).join(flow::take(few(4)))),
              .may_fail = true);

COPYING_FLOW_CONTRACT(also_to, flow::also_to(discard()));
COPYING_FLOW_CONTRACT(wire_tap, flow::wire_tap(discard()));
FLOW_CONTRACT(divert_to, flow::divert_to(sink::ignore(), [token](const Item& x) { return x.value == 1; }));
COPYING_SINK_CONTRACT(broadcast, sink::broadcast(discard(), discard()));
SINK_CONTRACT(balance, sink::balance(sink::ignore(), sink::first()));

COPYING_FLOW_CONTRACT(graph_broadcast,
                      shaped<CopyItem>([](const auto& in) { return graph::merge(graph::broadcast<2>(in)); }));
FLOW_CONTRACT(graph_concat, flow::from_graph([](Builder& g, const Port<Item>& in) {
                return graph::concat(g.add(items(1)), in, g.add(items(2)));
              }));
FLOW_CONTRACT(graph_balance,
              shaped<Item>([](const auto& in) { return graph::merge(graph::balance<3>(in)); }));
FLOW_CONTRACT(graph_partition_and_merge_sequence, shaped<Item>([token](const auto& in) {
                auto parts = graph::partition<2>(in, [token](const Item& x) { return x.value % 2; });
                return graph::merge_sequence(parts, [token](const Item& x) { return x.value; });
              }));
FLOW_CONTRACT(graph_unzip_and_zip, shaped<Item>([token](const auto& in) {
                auto [a, b] = graph::unzip_with(in, [token](Item x) {
                  return std::pair{std::move(x), Item{}};
                });
                return graph::zip_with(a, b, [token](Item x, Item /*y*/) { return x; });
              }));

}  // namespace
}  // namespace penstock::contract::junctions
