// The operators that fan in or out.
#include <penstock/graph/also_to.hpp>
#include <penstock/graph/balance.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/build.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/merge_sorted.hpp>
#include <penstock/graph/zip.hpp>

#include "functions.hpp"
#include "pipeline.hpp"

namespace conformance {
namespace {

namespace graph = penstock::graph;
using namespace penstock::flow;
using Port = graph::Port<Number>;

Flow diamond(const Flow& left, const Flow& right, bool zips) {
  return from_graph([=](graph::Builder& /*builder*/, const Port& in) -> Port {
    auto [a, b] = graph::broadcast<2>(in);
    return zips ? graph::zip(a | left, b | right) | hash_pairs() : graph::merge(a | left, b | right);
  });
}

Flow balanced(Number copies, const Flow& each) {
  return from_graph([=](graph::Builder& /*builder*/, const Port& in) -> Port {
    std::vector<Port> results;
    for (const Port& share : graph::balance(in, copies)) results.push_back(share | each);
    return graph::merge(results);
  });
}

}  // namespace

std::optional<Flow> Pipeline::junction(const std::string& name, const Spec& op) const {
  const auto other = [&] { return source(op["with"]); };
  const auto second_sink = [&]() -> Sink { return flow(op["ops"]) | recorder(side_); };
  if (name == "zip") return zip(other()) | hash_pairs();
  if (name == "zip_with") return zip_with(other(), agg(op["agg"]));
  if (name == "zip_all")
    return zip_all(other(), op["pad_left"].number(), op["pad_right"].number()) | hash_pairs();
  if (name == "interleave") return interleave(other(), op["n"].number());
  if (name == "merge_sorted") return merge_sorted(other());
  if (name == "merge") return merge(other());
  if (name == "broadcast_zip") return diamond(flow(op["left"]), flow(op["right"]), true);
  if (name == "broadcast_merge") return diamond(flow(op["left"]), flow(op["right"]), false);
  if (name == "balance") return balanced(op["n"].number(), flow(op["ops"]));
  if (name == "also_to") return also_to(second_sink());
  if (name == "divert_to") return divert_to(second_sink(), pred(op["pred"]));
  return std::nullopt;
}

}  // namespace conformance
