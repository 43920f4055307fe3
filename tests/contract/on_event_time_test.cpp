#include <contract/contract.hpp>
#include <penstock/hot/on_event_time.hpp>

namespace penstock::contract {
namespace {

FLOW_CONTRACT(on_event_time,
              flow::on_event_time([token](const Item& x) { return x.value * 1s; },
                                  flow::join_by_key([token](const Item& x) { return x.value / 3; },
                                                    [](const Item& x) { return x.value % 3 != 2; },
                                                    {.timeout = 2s})));

}  // namespace
}  // namespace penstock::contract
