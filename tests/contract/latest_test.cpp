#include <penstock/sink/latest.hpp>

#include "contract.hpp"

namespace penstock::contract {
namespace {

COPYING_SINK_CONTRACT(latest,
                      sink::latest().map_materialized([](const auto& newest) { return newest.done(); }));

}  // namespace
}  // namespace penstock::contract
