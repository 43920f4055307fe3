#pragma once

#include <penstock/graph/detail/edge_ends.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace penstock::detail {

class Wiring;

/// The name of a port, and whether it has been connected. Copies are the same plug.
class Plug {
 public:
  /// Throws if its graph has been built.
  [[nodiscard]] Wiring& wiring() const;
  /// Throws if it is connected already, or is not of `to`.
  void connect(const Wiring& to) const;
  [[nodiscard]] const Label& label() const { return state_->label; }

 private:
  friend Wiring;
  struct State {
    Wiring* wiring;
    Label label;
    std::optional<std::size_t> index;
    bool is_input = false;
    bool after_flow = false;
    bool connected = false;
  };

  explicit Plug(const State& state);
  [[nodiscard]] std::string name() const;

  std::shared_ptr<State> state_;
};

/// A graph while it is being built. It sees to it that each port is connected once.
class Wiring {
 public:
  /// With `spare_place`, no open end of the graph will use the materializer's present place.
  Wiring(Materializer& materializer, bool spare_place);
  Wiring(const Wiring&) = delete;
  Wiring& operator=(const Wiring&) = delete;
  ~Wiring();

  Plug output(const Label& label, std::optional<std::size_t> index = {});
  Plug input(const Label& label);
  /// The output of a flow that `before` leads to.
  Plug after(const Plug& before);

  /// Name a part of the graph for the message about a deadlock.
  void note_junction(const Label& label) const;
  void note_cycle(const Label& label) const;

  /// Builds one whole stream of the graph, and returns its materialized value.
  auto run(const AnyBlueprint auto& stream) {
    return std::exchange(spare_place_, false) ? stream.run_in(materializer_)
                                              : run_apart(materializer_, stream);
  }

  /// Throws if a port is not connected.
  void check() const;

 private:
  Plug add(const Plug::State& state);

  Materializer& materializer_;
  bool spare_place_;
  std::vector<Plug> plugs_;
};

}  // namespace penstock::detail
