#include <contract/contract.hpp>

#include <array>

namespace penstock::contract {
namespace {

SOURCE_CONTRACT(iota, source::iota(0, few(3)));
SOURCE_CONTRACT(from, source::from(std::vector<CopyItem>(few(3))));
SOURCE_CONTRACT(single, source::single(Item{1}), .brief = true);
SOURCE_CONTRACT(empty, source::empty<Item>(), .brief = true);
SOURCE_CONTRACT(failed, source::failed<Item>(Boom{}), .may_fail = true, .brief = true);
SOURCE_CONTRACT(never, source::never<Item>(), .endless = true, .brief = true);
SOURCE_CONTRACT(tick, source::tick(2ms), .endless = true);
SOURCE_CONTRACT(repeat, repeat(items(2), 2));
SOURCE_CONTRACT(retry, retry(range(0, few(3)) | throw_on(few(2)), {.backoff = 1ms}), .may_fail = true);

FLOW_CONTRACT(map, flow::map([token](Item x) { return x; }));
FLOW_CONTRACT(filter, flow::filter([token](const Item& x) { return x.value != 1; }));
FLOW_CONTRACT(take, flow::take(few(2)));
FLOW_CONTRACT(scan,
              flow::scan(CopyItem{}, [token](const CopyItem& /*sum*/, Item x) { return CopyItem{x.value}; }));
FLOW_CONTRACT(fold, flow::fold(Item{}, [token](Item /*sum*/, Item x) { return x; }));
FLOW_CONTRACT(flatten, flow::map([](Item x) { return std::array{std::move(x), Item{}}; }) | flow::flatten());
FLOW_CONTRACT(map_concat, flow::map_concat([token](Item x) { return std::array{std::move(x), Item{}}; }));
FLOW_CONTRACT(distinct_until_changed,
              flow::distinct_until_changed([token](const Item& x) { return x.value / 2; }));
FLOW_CONTRACT(do_on_error, flow::do_on_error([token](const std::exception& /*error*/) {}));
FLOW_CONTRACT(kill_switch, flow::kill_switch());
FLOW_CONTRACT(boundary, flow::boundary({.buffer = 2}));

SINK_CONTRACT(for_each, sink::for_each([token](Item /*x*/) {}));
SINK_CONTRACT(ignore, sink::ignore());
SINK_CONTRACT(fold, sink::fold(Item{}, [token](Item /*sum*/, Item x) { return x; }));
SINK_CONTRACT(count, sink::count());
SINK_CONTRACT(first, sink::first(), .brief = true);
SINK_CONTRACT(last, sink::last());
SINK_CONTRACT(to_vector, sink::to_vector());

}  // namespace
}  // namespace penstock::contract
