#include <contract/contract.hpp>
#include <penstock/flow/debounce.hpp>
#include <penstock/flow/delay.hpp>
#include <penstock/flow/grouped_within.hpp>
#include <penstock/flow/keep_alive.hpp>
#include <penstock/flow/take_within.hpp>
#include <penstock/flow/timeout.hpp>
#include <penstock/flow/timestamp.hpp>

namespace penstock::contract {
namespace {

FLOW_CONTRACT(delay, flow::delay(2ms, {.buffer = 2}));
FLOW_CONTRACT(initial_delay, flow::initial_delay(2ms));
FLOW_CONTRACT(take_within, flow::take_within(few(3) * 1ms));
FLOW_CONTRACT(drop_within, flow::drop_within(2ms));
FLOW_CONTRACT(grouped_within, flow::grouped_within(2, 3ms), .allocates = "a vector");
FLOW_CONTRACT(grouped_weighted_within,
              flow::grouped_weighted_within(3, 3ms, [token](const Item& x) { return x.value; }),
              .allocates = "a vector");
FLOW_CONTRACT(initial_timeout, flow::initial_timeout(2ms), .may_fail = true);
FLOW_CONTRACT(completion_timeout, flow::completion_timeout(1h));
FLOW_CONTRACT(idle_timeout, flow::idle_timeout(1h));
FLOW_CONTRACT(backpressure_timeout, flow::backpressure_timeout(few(2) * 1ms), .may_fail = true);
FLOW_CONTRACT(keep_alive, flow::keep_alive(2ms, [token] { return Item{}; }));
FLOW_CONTRACT(debounce, flow::debounce(1ms));
FLOW_CONTRACT(sample, flow::sample(2ms));
FLOW_CONTRACT(throttle_first, flow::throttle_first(2ms));
FLOW_CONTRACT(timestamp, flow::timestamp());
FLOW_CONTRACT(time_interval, flow::time_interval());
FLOW_CONTRACT(delay_with, flow::delay_with([token](const Item& x) { return x.value % 6 * 1ms; }));

}  // namespace
}  // namespace penstock::contract
