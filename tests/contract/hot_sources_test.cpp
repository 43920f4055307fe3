#include <contract/contract.hpp>
#include <penstock/hot/broadcast_hub.hpp>
#include <penstock/hot/merge_hub.hpp>
#include <penstock/hot/partition_hub.hpp>
#include <penstock/hot/publish.hpp>
#include <penstock/hot/share.hpp>
#include <penstock/hot/subject.hpp>
#include <penstock/source/lazy.hpp>

namespace penstock::contract {
namespace {

Subject<CopyItem> ended_subject() {
  Subject<CopyItem> subject{{.replay = 3}};
  for (int x = 0; x < 4; ++x) subject.push(CopyItem{x});
  subject.complete();
  return subject;
}

/// The hot source that `wire` makes of a source on the run's engine.
template <class T>
Source<T> wired(const Source<int>& input, Source<T> (*wire)(Engine&, const Source<T>&)) {
  return source::from_materializer(
      [input, wire](Materializer& materializer) { return wire(materializer.engine(), as<T>(input)); });
}

Source<CopyItem> through_publish(Engine& engine, const Source<CopyItem>& input) {
  const auto events = publish(input, {.buffer = 2});
  events.connect(engine, 1);
  return events.source();
}

Source<CopyItem> through_broadcast_hub(Engine& engine, const Source<CopyItem>& input) {
  return (input | sink::broadcast_hub({.buffer = 2})).run(engine);
}

Source<Item> through_partition_hub(Engine& engine, const Source<Item>& input) {
  return (input | sink::partition_hub([](std::size_t, const Item&) { return 0; }, {.buffer = 2})).run(engine);
}

Source<Item> through_merge_hub(Engine& engine, const Source<Item>& input) {
  return source::merge_hub<Item>(2).map_materialized([&engine, input](const MergeHub<Item>& hub) {
    (input | hub.sink()).run(engine);
    hub.drain();
    return NotUsed{};
  });
}

#define HOT_CONTRACT(name, stream, ...) PENSTOCK_CONTRACT(check_flow, name, observed(stream), __VA_ARGS__)

SOURCE_CONTRACT(subject, ended_subject().source(), .brief = true);
SOURCE_CONTRACT(conflated_subject, ended_subject().conflated(), .brief = true);
COPYING_SINK_CONTRACT(subject, Subject<CopyItem>{}.sink());
HOT_CONTRACT(share, share(as<CopyItem>(input), {.buffer = 2}), );
HOT_CONTRACT(cache, cache(as<CopyItem>(input), few(9)), );
HOT_CONTRACT(publish, wired(input, through_publish), .keeps_upstream = true);
HOT_CONTRACT(broadcast_hub, wired(input, through_broadcast_hub), .keeps_upstream = true);
HOT_CONTRACT(partition_hub, wired(input, through_partition_hub), .keeps_upstream = true);
HOT_CONTRACT(merge_hub, wired(input, through_merge_hub), .recovers = true);

}  // namespace
}  // namespace penstock::contract
