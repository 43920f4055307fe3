#include "pipeline.hpp"

#include <penstock/flow/boundary.hpp>
#include <penstock/flow/identity.hpp>
#include <penstock/flow/map.hpp>
#include <penstock/sink/for_each.hpp>
#include <penstock/source/cycle.hpp>
#include <penstock/source/from.hpp>
#include <penstock/source/range.hpp>
#include <penstock/source/single.hpp>
#include <penstock/source/unfold.hpp>

#include "functions.hpp"

namespace conformance {
namespace {

Source origin(const Spec& op) {
  namespace source = penstock::source;
  const std::string name = op["op"].text();
  if (name == "range") return source::range(op["first"].number(), op["last"].number(), op["step"].number());
  if (name == "from") return source::from(op["values"].numbers());
  if (name == "single") return source::single(op["value"].number());
  if (name == "empty") return source::empty<Number>();
  if (name == "failed") return source::failed<Number>(Tagged{op["error"].text()});
  if (name == "repeat") return source::repeat(op["value"].number());
  if (name == "cycle") return source::cycle(op["values"].numbers());
  if (name != "unfold") throw BadInput{"unknown source " + op.json()};
  const Pred goes_on = op.has("pred") ? pred(op["pred"]) : [](Number /*x*/) { return true; };
  return source::iterate(op["seed"].number(), goes_on, fn(op["fn"]));
}

penstock::Directive directive(const Spec& name) {
  if (name.text() == "resume") return penstock::Directive::resume;
  if (name.text() == "restart") return penstock::Directive::restart;
  throw BadInput{"unknown supervision " + name.json()};
}

}  // namespace

Sink recorder(const std::shared_ptr<Record>& record) {
  constexpr std::size_t most = 100'000;
  const auto keep = [record](Number x) {
    if (record->elements.size() == most) throw std::length_error{"elements without end"};
    record->elements.push_back(x);
  };
  return penstock::sink::for_each(keep).map_materialized([record](penstock::Future<void> done) {
    record->done = std::move(done);
    return penstock::NotUsed{};
  });
}

penstock::Flow<Numbers, Number> hash_lists() { return penstock::flow::map(hash); }

penstock::Flow<std::pair<Number, Number>, Number> hash_pairs() {
  return penstock::flow::map([](std::pair<Number, Number> both) { return hash({both.first, both.second}); });
}

Source Pipeline::source(const Spec& pipeline) const {
  return origin(pipeline["source"]) | hop_ | flow(pipeline["ops"]);
}

Flow Pipeline::flow(const Spec& operators) const {
  const Flow boundary = penstock::flow::boundary();
  Flow all = cut_ ? boundary : penstock::flow::identity();
  for (const Spec& op : operators.items()) {
    all = all | step(op);
    if (cut_) all = all | boundary;
  }
  return all;
}

Flow Pipeline::step(const Spec& op) const {
  const std::string name = op["op"].text();
  for (const auto family :
       {&Pipeline::linear, &Pipeline::recovery, &Pipeline::nesting, &Pipeline::junction}) {
    const std::optional<Flow> made = (this->*family)(name, op);
    if (made) return op.has("on_error") ? made->supervised(directive(op["on_error"])) : *made;
  }
  throw BadInput{"unknown operator " + op.json()};
}

}  // namespace conformance
