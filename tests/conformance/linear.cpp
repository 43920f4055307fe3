// The operators with one input and one output, and those that handle failures.
#include <penstock/flow/boundary.hpp>
#include <penstock/flow/buffer.hpp>
#include <penstock/flow/collect.hpp>
#include <penstock/flow/drop.hpp>
#include <penstock/flow/filter.hpp>
#include <penstock/flow/filter_not.hpp>
#include <penstock/flow/fold.hpp>
#include <penstock/flow/grouped.hpp>
#include <penstock/flow/intersperse.hpp>
#include <penstock/flow/limit.hpp>
#include <penstock/flow/map.hpp>
#include <penstock/flow/map_async.hpp>
#include <penstock/flow/map_concat.hpp>
#include <penstock/flow/recover.hpp>
#include <penstock/flow/reduce.hpp>
#include <penstock/flow/scan.hpp>
#include <penstock/flow/sliding.hpp>
#include <penstock/flow/stateful_map.hpp>
#include <penstock/flow/take.hpp>
#include <penstock/flow/take_while.hpp>
#include <penstock/flow/zip_with_index.hpp>
#include <penstock/sink/first.hpp>
#include <penstock/source/single.hpp>

#include "functions.hpp"
#include "pipeline.hpp"

namespace conformance {
namespace {

using namespace penstock::flow;

/// `f`, computed by a stream of its own.
auto elsewhere(penstock::Engine& engine, const Fn& f) {
  return [&engine, f](Number x) {
    return (penstock::source::single(x) | map(f) | penstock::sink::first()).run(engine);
  };
}

Flow collecting(const Spec& op) {
  return collect([keeps = pred(op["pred"]), f = fn(op["fn"])](Number x) {
    return keeps(x) ? std::optional{f(x)} : std::nullopt;
  });
}

Flow mapping_with_state(const Spec& op) {
  const auto step = [f = agg(op["agg"])](Number& state, Number x) {
    return hash({std::exchange(state, f(state, x)), x});
  };
  const auto finish = [emits = op.flag("emit_final")](Number state) {
    return emits ? std::optional{state} : std::nullopt;
  };
  return stateful_map(op["zero"].number(), step, finish);
}

Flow interspersing(const Spec& op) {
  if (!op.has("start")) return intersperse(op["sep"].number());
  return intersperse(op["start"].number(), op["sep"].number(), op["end"].number());
}

/// Whether the operator acts on a failure.
auto covers(const Spec& op) {
  return [only = op.has("only") ? op["only"].text() : ""](const std::exception_ptr& error) {
    return only.empty() || tag_of(error) == only;
  };
}

/// A handler that answers with `value`, and lets the failures pass that `op` does not act on.
template <class T>
auto answering(const Spec& op, T value) {
  return [acts_on = covers(op), value](const std::exception_ptr& error) {
    if (!acts_on(error)) std::rethrow_exception(error);
    return value;
  };
}

}  // namespace

std::optional<Flow> Pipeline::linear(const std::string& name, const Spec& op) const {
  const auto n = [&op] { return op["n"].number(); };
  if (name == "map") return map(fn(op["fn"]));
  if (name == "map_async") return map_async(n(), elsewhere(engine_, fn(op["fn"])));
  if (name == "map_async_unordered") return map_async_unordered(n(), elsewhere(engine_, fn(op["fn"])));
  if (name == "filter") return filter(pred(op["pred"]));
  if (name == "filter_not") return filter_not(pred(op["pred"]));
  if (name == "collect") return collecting(op);
  if (name == "map_concat") return map_concat(list(op["list"]));
  if (name == "stateful_map") return mapping_with_state(op);
  if (name == "scan") return scan(op["zero"].number(), agg(op["agg"]));
  if (name == "fold") return fold(op["zero"].number(), agg(op["agg"]));
  if (name == "reduce") return reduce(agg(op["agg"]));
  if (name == "take") return take(n());
  if (name == "take_while") return take_while(pred(op["pred"]), {.inclusive = op.flag("inclusive")});
  if (name == "drop") return drop(n());
  if (name == "drop_while") return drop_while(pred(op["pred"]));
  if (name == "limit") return limit(n());
  if (name == "limit_weighted") return limit_weighted(n(), fn(op["weight"]));
  if (name == "grouped") return grouped(n()) | hash_lists();
  if (name == "grouped_weighted") return grouped_weighted(n(), fn(op["weight"])) | hash_lists();
  if (name == "sliding") return sliding(n(), op["step"].number()) | hash_lists();
  if (name == "intersperse") return interspersing(op);
  if (name == "zip_with_index") return zip_with_index() | hash_pairs();
  if (name == "buffer") return buffer(n());
  if (name == "detach") return detach();
  if (name == "async") return boundary();
  return std::nullopt;
}

std::optional<Flow> Pipeline::recovery(const std::string& name, const Spec& op) const {
  if (name == "recover") return recover(answering(op, op["value"].number()));
  if (name == "on_error_complete") return on_error_complete(covers(op));
  if (name == "map_error") return map_error(answering(op, Tagged{op["error"].text()}));
  if (name != "recover_with" && name != "recover_with_retries") return std::nullopt;
  const auto fallback = answering(op, source(op["with"]));
  if (name == "recover_with" || op["attempts"].number() < 0) return recover_with(fallback);
  return recover_with_retries(op["attempts"].number(), fallback);
}

}  // namespace conformance
