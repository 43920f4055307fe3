#include <contract/contract.hpp>
#include <penstock/flow/map_blocking.hpp>
#include <penstock/flow/map_parallel.hpp>

namespace penstock::contract {
namespace {

FLOW_CONTRACT(map_blocking, flow::map_blocking(2, [token](Item x) { return x; }));
FLOW_CONTRACT(map_blocking_unordered, flow::map_blocking_unordered(2, [token](Item x) { return x; }));
FLOW_CONTRACT(map_blocking_with_stop_token,
              flow::map_blocking(2, [token](Item x, const std::stop_token& /*stop*/) { return x; }));
FLOW_CONTRACT(map_parallel, flow::map_parallel(2, [token](Item x) { return x; }));
FLOW_CONTRACT(map_parallel_unordered, flow::map_parallel_unordered(2, [token](Item x) { return x; }));

}  // namespace
}  // namespace penstock::contract
