#include <contract/contract.hpp>
#include <penstock/flow/map_async.hpp>

namespace penstock::contract {
namespace {

FLOW_CONTRACT(map_async, flow::map_async(2, [token](Item x) { return ready_future(std::move(x)); }));
FLOW_CONTRACT(map_async_unordered,
              flow::map_async_unordered(2, [token](Item x) { return ready_future(std::move(x)); }));

}  // namespace
}  // namespace penstock::contract
