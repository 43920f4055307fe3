#include <contract/contract.hpp>
#include <penstock/graph/also_to.hpp>
#include <penstock/graph/balance.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/build.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/merge_sorted.hpp>
#include <penstock/graph/partition.hpp>
#include <penstock/graph/zip.hpp>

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
SOURCE_CONTRACT(zip_n, source::zip_n(two()));

COPYING_FLOW_CONTRACT(also_to, flow::also_to(discard()));
COPYING_FLOW_CONTRACT(wire_tap, flow::wire_tap(discard()));
FLOW_CONTRACT(divert_to, flow::divert_to(sink::ignore(), [token](const Item& x) { return x.value == 1; }));
COPYING_SINK_CONTRACT(broadcast, sink::broadcast(discard(), discard()));
SINK_CONTRACT(balance, sink::balance(sink::ignore(), sink::first()));

COPYING_FLOW_CONTRACT(graph_broadcast,
                      shaped<CopyItem>([](const auto& in) { return graph::merge(graph::broadcast<2>(in)); }));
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
