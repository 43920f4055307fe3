// Where an operator has a second input, the figure is for each element of the first.
#include <vector>

#include "timing.hpp"

namespace bench {
namespace {

constexpr auto eight = [](i64 x) { return x % 8; };
constexpr auto alone = [](i64 x) { return source::single(x); };

auto side() { return sink::for_each(Use{}); }

FLOW(concat, numbers(1));
FLOW(prepend, numbers(1));
FLOW(or_else, numbers(1));
FLOW(merge, numbers(1));
FLOW(merge_preferred, numbers(1));
FLOW(merge_sorted, numbers());
FLOW(interleave, numbers(), 16);
FLOW(zip, numbers());
FLOW(zip_all, numbers(), i64{0}, i64{0});
FLOW(combine_latest, numbers(1));
FLOW(with_latest_from, numbers(1));
FLOW(take_until, source::never<i64>());
FLOW(drop_until, numbers(1));

FLOW(also_to, side());
FLOW(wire_tap, side());
FLOW(divert_to, side(), seldom);
CHAIN(broadcast_merge, flow::from_graph([](graph::Builder& /*g*/, graph::Port<i64> in) {
        return graph::merge(graph::broadcast<2>(in));
      }));
CHAIN(balance_merge, flow::from_graph([](graph::Builder& /*g*/, graph::Port<i64> in) {
        return graph::merge(graph::balance<2>(in));
      }));
CHAIN(partition_merge, flow::from_graph([](graph::Builder& /*g*/, graph::Port<i64> in) {
        return graph::merge(graph::partition<8>(in, eight));
      }));

FLOW(flat_map_concat, alone);
FLOW(flat_map_merge, 4, alone);
FLOW(switch_map, alone);
FLOW(lazy_flow, [] { return flow::map(same); });
CHAIN(group_by, flow::group_by(8, eight) | flow::merge_substreams());
CHAIN(split_when, flow::split_when(seldom) | flow::concat_substreams());
CHAIN(prefix_and_tail,
      flow::prefix_and_tail(1) | flow::flat_map_concat([](auto both) { return both.second; }));

}  // namespace
}  // namespace bench
