#pragma once

#include <penstock/core/blueprint.hpp>
#include <penstock/core/future.hpp>

#include <memory>
#include <optional>
#include <string>

#include "spec.hpp"

namespace conformance {

using Source = penstock::Source<Number>;
using Flow = penstock::Flow<Number, Number>;
using Sink = penstock::Sink<Number>;

/// What a sink has got. Read the elements only once `done` is ready.
struct Record {
  Numbers elements;
  std::optional<penstock::Future<void>> done;
};

/// A sink that writes to `record`, and fails rather than take elements without end.
Sink recorder(const std::shared_ptr<Record>& record);

/// Builds the blueprint of a case, for one run, from the public operators.
class Pipeline {
 public:
  /// With `cut`, there is a boundary between all stages. `hop` follows each source.
  Pipeline(penstock::Engine& engine, bool cut, Flow hop) : engine_(engine), cut_(cut), hop_(std::move(hop)) {}

  [[nodiscard]] Source source(const Spec& pipeline) const;
  /// What the second sink has got, if there is one.
  [[nodiscard]] const Record& side() const { return *side_; }

 private:
  [[nodiscard]] Flow flow(const Spec& operators) const;
  [[nodiscard]] Flow step(const Spec& op) const;

  // Each of these knows one family of operators, and gives none for the others.
  [[nodiscard]] std::optional<Flow> linear(const std::string& name, const Spec& op) const;
  [[nodiscard]] std::optional<Flow> recovery(const std::string& name, const Spec& op) const;
  [[nodiscard]] std::optional<Flow> nesting(const std::string& name, const Spec& op) const;
  [[nodiscard]] std::optional<Flow> junction(const std::string& name, const Spec& op) const;

  penstock::Engine& engine_;
  bool cut_;
  Flow hop_;
  std::shared_ptr<Record> side_ = std::make_shared<Record>();
};

/// Makes one number of each list or pair.
penstock::Flow<Numbers, Number> hash_lists();
penstock::Flow<std::pair<Number, Number>, Number> hash_pairs();

}  // namespace conformance
