#include <contract/contract.hpp>
#include <penstock/flow/fold_async.hpp>
#include <penstock/flow/map_async.hpp>
#include <penstock/flow/map_async_partitioned.hpp>
#include <penstock/sink/for_each_async.hpp>
#include <penstock/source/future.hpp>
#include <penstock/source/queue.hpp>
#include <penstock/source/unfold_async.hpp>

namespace penstock::contract {
namespace {

FLOW_CONTRACT(map_async, flow::map_async(2, [token](Item x) { return ready_future(std::move(x)); }));
FLOW_CONTRACT(map_async_unordered,
              flow::map_async_unordered(2, [token](Item x) { return ready_future(std::move(x)); }));
FLOW_CONTRACT(map_async_partitioned, flow::map_async_partitioned(
                                         3, [token](const Item& x) { return x.value % 2; },
                                         [token](Item x) { return ready_future(std::move(x)); }));
FLOW_CONTRACT(map_async_partitioned_unordered, flow::map_async_partitioned_unordered(
                                                   3, [token](const Item& x) { return x.value % 2; },
                                                   [token](Item x) { return ready_future(std::move(x)); }));
FLOW_CONTRACT(fold_async,
              flow::fold_async(Item{}, [token](Item /*sum*/, Item x) { return ready_future(std::move(x)); }));
FLOW_CONTRACT(scan_async, flow::scan_async(CopyItem{}, [token](const CopyItem& sum, Item /*x*/) {
                return ready_future(sum);
              }));
SINK_CONTRACT(for_each_async,
              sink::for_each_async(2, [token](Item x) { return ready_future(std::move(x)); }));
SOURCE_CONTRACT(future, source::future(ready_future(Item{})), .brief = true);
SOURCE_CONTRACT(maybe, with_its_producer(source::maybe<Item>()), .endless = true, .brief = true);
SOURCE_CONTRACT(queue, with_its_producer(source::queue<Item>(2).map_materialized([](const auto& queue) {
                  return void(queue.try_offer(Item{})), queue;
                })),
                .endless = true, .brief = true);
SOURCE_CONTRACT(unfold_async, source::unfold_async(0, [token, count = few(3)](int n) {
                  return ready_future(n < count ? std::optional{std::pair{n + 1, Item{}}} : std::nullopt);
                }));
SOURCE_CONTRACT(unfold_resource_async,
                source::unfold_resource_async([token] { return ready_future(Item{}); },
                                              [token, count = few(3)](Item& n) {
                                                return ready_future(++n.value < count ? std::optional{Item{}}
                                                                                      : std::nullopt);
                                              },
                                              [token](Item& /*n*/) { return ready_future(Done{}); }));

}  // namespace
}  // namespace penstock::contract
