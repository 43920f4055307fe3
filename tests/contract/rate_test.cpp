#include <contract/contract.hpp>
#include <penstock/flow/buffer.hpp>

namespace penstock::contract {
namespace {

FLOW_CONTRACT(buffer, flow::buffer(2, Overflow::drop_head));
FLOW_CONTRACT(detach, flow::detach());

}  // namespace
}  // namespace penstock::contract
