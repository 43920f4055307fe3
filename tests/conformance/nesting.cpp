// The operators that run sources one after another, or inside one another.
#include <penstock/flow/concat.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/group_by.hpp>
#include <penstock/graph/prefix_and_tail.hpp>
#include <penstock/graph/split.hpp>
#include <penstock/source/from.hpp>
#include <penstock/source/single.hpp>

#include "functions.hpp"
#include "pipeline.hpp"

namespace conformance {
namespace {

using namespace penstock::flow;

auto list_through(const List& elements, const Flow& each) {
  return [elements, each](Number x) -> Source { return penstock::source::from(elements(x)) | each; };
}

auto prefix_then_tail_through(const Flow& rest) {
  return [rest](const std::pair<Numbers, penstock::Substream<Number>>& both) {
    const Source head = penstock::source::single(hash(both.first));
    return Source{head | concat(Source{both.second | rest})};
  };
}

}  // namespace

std::optional<Flow> Pipeline::nesting(const std::string& name, const Spec& op) const {
  const auto n = [&op] { return op["n"].number(); };
  const auto each = [&] { return flow(op["ops"]); };
  if (name == "concat") return concat(source(op["with"]));
  if (name == "concat_lazy") return concat_lazy(source(op["with"]));
  if (name == "prepend") return prepend(source(op["with"]));
  if (name == "or_else") return or_else(source(op["with"]));
  if (name == "flat_map_concat") return flat_map_concat(list_through(list(op["list"]), each()));
  if (name == "flat_map_merge") return flat_map_merge(n(), list_through(list(op["list"]), each()));
  if (name == "split_when") return split_when(pred(op["pred"])) | concat_substreams(each());
  if (name == "split_after") return split_after(pred(op["pred"])) | concat_substreams(each());
  if (name == "prefix_and_tail")
    return prefix_and_tail(n()) | flat_map_concat(prefix_then_tail_through(each()));
  if (name == "group_by") return group_by(n(), fn(op["key"])) | merge_substreams(each());
  return std::nullopt;
}

}  // namespace conformance
