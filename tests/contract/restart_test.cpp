#include <contract/contract.hpp>
#include <penstock/flow/restart.hpp>
#include <penstock/flow/retry.hpp>
#include <penstock/sink/restart.hpp>
#include <penstock/source/restart.hpp>
#include <penstock/source/retry_when.hpp>

namespace penstock::contract {
namespace {

SOURCE_CONTRACT(restart, source::restart(items(2), {.min_backoff = 1ms, .max_restarts = 2}));
SOURCE_CONTRACT(retry_when, retry_when(Source<int>{range(0, few(3)) | throw_on(few(2))}, flow::take(2)),
                .may_fail = true);
SOURCE_CONTRACT(repeat_when, repeat_when(items(2), flow::take(2)));
FLOW_CONTRACT(restart, flow::restart(flow::take(few(2)),
                                     {.min_backoff = 1ms, .on_restart = [token](const auto& /*report*/) {}}));
COPYING_FLOW_CONTRACT(retry, flow::retry(flow::map(std::identity{}),
                                         [token](const CopyItem& x, const CopyItem& /*result*/) {
                                           return x.value == 1 ? std::optional{x} : std::nullopt;
                                         },
                                         {.min_backoff = 1ms}));
SINK_CONTRACT(restart, sink::restart(flow::take(few(2)) | sink::for_each([token](Item /*x*/) {}),
                                     {.min_backoff = 1ms}));
SOURCE_CONTRACT(restart_on_failure, source::restart_on_failure(items(2)));
FLOW_CONTRACT(restart_on_failure, flow::restart_on_failure(flow::take(few(2))));

}  // namespace
}  // namespace penstock::contract
