#include <contract/contract.hpp>
#include <penstock/flow/aggregate_with_boundary.hpp>
#include <penstock/flow/batch.hpp>
#include <penstock/flow/buffer.hpp>
#include <penstock/flow/expand.hpp>
#include <penstock/flow/grouped_ready.hpp>
#include <penstock/flow/throttle.hpp>

#include <array>

namespace penstock::contract {
namespace {

FLOW_CONTRACT(buffer, flow::buffer(2, Overflow::drop_head));
FLOW_CONTRACT(detach, flow::detach());
FLOW_CONTRACT(batch, flow::batch(2, std::identity{}, [token](Item /*batch*/, Item x) { return x; }));
FLOW_CONTRACT(batch_weighted, flow::batch_weighted(
                                  3, [token](const Item& x) { return x.value % 5; }, std::identity{},
                                  [token](Item /*batch*/, Item x) { return x; }));
FLOW_CONTRACT(grouped_ready, flow::grouped_ready(2), .allocates = "a vector");
FLOW_CONTRACT(conflate_with_seed,
              flow::conflate_with_seed([token](Item x) { return CopyItem{x.value}; },
                                       [token](const CopyItem& summary, Item /*x*/) { return summary; }));
FLOW_CONTRACT(conflate, flow::conflate([token](Item /*summary*/, Item x) { return x; }));
FLOW_CONTRACT(expand, flow::expand([token](const Item& x) {
                return std::array{CopyItem{x.value}, CopyItem{}};
              }));
COPYING_FLOW_CONTRACT(extrapolate, flow::extrapolate([token](const CopyItem& x) {
                        return std::array{x, x};
                      }));
FLOW_CONTRACT(throttle, flow::throttle(1, 2ms, [token](const Item& x) { return x.value % 3; }, {.burst = 1}));
FLOW_CONTRACT(aggregate_with_boundary,
              flow::aggregate_with_boundary(
                  CopyItem{}, [token](CopyItem& sum, Item x) { return (sum.value += x.value) > 3; }, 2ms,
                  [token](const CopyItem& sum) { return sum.value > 0; }));

}  // namespace
}  // namespace penstock::contract
