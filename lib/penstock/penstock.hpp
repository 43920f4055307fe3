#pragma once

// All of Penstock but format/, io/, interop/, remote/, inspect/ and testkit/.

#include <penstock/core/bytes.hpp>
#include <penstock/core/future.hpp>
#include <penstock/core/inner.hpp>
#include <penstock/core/log.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/flow/boundary.hpp>
#include <penstock/flow/distinct_until_changed.hpp>
#include <penstock/flow/do_on_error.hpp>
#include <penstock/flow/filter.hpp>
#include <penstock/flow/fold.hpp>
#include <penstock/flow/kill_switch.hpp>
#include <penstock/flow/map.hpp>
#include <penstock/flow/map_concat.hpp>
#include <penstock/flow/scan.hpp>
#include <penstock/flow/take.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/first.hpp>
#include <penstock/sink/fold.hpp>
#include <penstock/sink/for_each.hpp>
#include <penstock/sink/to_vector.hpp>
#include <penstock/source/from.hpp>
#include <penstock/source/iota.hpp>
#include <penstock/source/resubscribe.hpp>
#include <penstock/source/single.hpp>
#include <penstock/source/tick.hpp>
