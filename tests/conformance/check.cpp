#include "check.hpp"

#include <algorithm>
#include <chrono>

#include "functions.hpp"
#include "pipeline.hpp"

namespace conformance {
namespace {

constexpr std::chrono::seconds patience{10};

struct Outcome {
  Numbers elements;
  std::optional<std::string> error;
};

std::string show(const Outcome& outcome) {
  constexpr std::size_t most = 50;
  std::string text = "[";
  for (std::size_t i = 0; i < std::min(outcome.elements.size(), most); ++i) {
    text += (i == 0 ? "" : " ") + std::to_string(outcome.elements[i]);
  }
  text += outcome.elements.size() > most ? " ...]" : "]";
  return outcome.error ? text + " and the failure " + *outcome.error : text;
}

Outcome outcome_of(const Record& record) {
  if (!record.done->wait_for(patience)) {
    record.done->cancel();
    return {{}, "of not ending in " + std::to_string(patience.count()) + " s"};
  }
  const std::exception_ptr error = record.done->error();
  return {record.elements, error ? std::optional{tag_of(error)} : std::nullopt};
}

bool agrees(Outcome got, Outcome wanted, bool any_order, bool prefix_ok) {
  if (got.error != wanted.error || (!prefix_ok && got.elements.size() != wanted.elements.size()))
    return false;
  if (!any_order) return std::ranges::mismatch(got.elements, wanted.elements).in1 == got.elements.end();
  std::ranges::sort(got.elements);
  std::ranges::sort(wanted.elements);
  return std::ranges::includes(wanted.elements, got.elements);
}

}  // namespace

std::optional<std::string> find_mismatch(penstock::Engine& engine, const Spec& spec, bool cut,
                                         const Flow& hop) {
  const Outcome wanted{spec["out"].numbers(),
                       spec.has("error") ? std::optional{spec["error"].text()} : std::nullopt};
  const bool any_order = spec.has("order") && spec["order"].text() == "any";
  const bool prefix_ok = wanted.error && spec.flag("prefix_ok");

  const Pipeline pipeline{engine, cut, hop};
  const auto record = std::make_shared<Record>();
  (pipeline.source(spec) | recorder(record)).run(engine);
  const Outcome got = outcome_of(*record);
  if (!agrees(got, wanted, any_order, prefix_ok)) return "expected " + show(wanted) + ", got " + show(got);

  if (!spec.has("side")) return std::nullopt;
  if (!pipeline.side().done) throw BadInput{"the case has a \"side\", but no second sink"};
  const Outcome wanted_aside{spec["side"].numbers(), std::nullopt};
  const Outcome got_aside = outcome_of(pipeline.side());
  if (agrees(got_aside, wanted_aside, false, false)) return std::nullopt;
  return "expected " + show(wanted_aside) + " in the second sink, got " + show(got_aside);
}

}  // namespace conformance
