#pragma once

#include <penstock/core/label.hpp>
#include <penstock/inspect/detail/gauge.hpp>
#include <penstock/inspect/detail/tally.hpp>
#include <penstock/inspect/diagram.hpp>

#include <optional>
#include <vector>

namespace penstock::detail::survey {

/// A place between two stages, as the number of stages that are built before it is reached. That
/// is the same in every layout of a blueprint.
using Gap = std::size_t;

/// A stage or a boundary, as it was built.
struct Built {
  enum class Role : unsigned char { source, flow, end, boundary };

  Label label;
  std::string given_name;
  Role role;
  std::size_t place;
  std::optional<std::size_t> inside{};  ///< the stage that built it for itself
  const void* reads = nullptr;          ///< an edge
  std::vector<const void*> writes{};
};

struct Pipe {
  std::size_t from = 0;
  std::size_t to = 0;
  Gap gap = 0;
  Gauge* gauge = nullptr;
  const Tally* tally = nullptr;
  bool cuttable = false;
  bool from_shareable = false;  ///< it leaves a `flow::map` whose function several threads may call
  bool from_stateless = false;  ///< and that function captures nothing
};

/// A stream as the user thinks of it: the ends of a junction are one node, and in a stream that is
/// measured, so are stages with no tap between them.
struct Map {
  inspect::Diagram diagram;
  std::vector<Pipe> pipes;           ///< beside the diagram's edges
  std::vector<std::size_t> node_of;  ///< for each of those built; `Map::none` for a stand-in
  std::vector<bool> one_for_one;     ///< for each node

  static constexpr std::size_t none = static_cast<std::size_t>(-1);

  [[nodiscard]] bool has_inlet(std::size_t node) const;
};

Map make_map(const std::vector<Built>& built, std::vector<Pipe> pipes, bool measured);

/// Has a stopwatch follow every `stride`th element along the longest way to a sink, and returns the
/// one at its end; null if there is no gauge.
Stopwatch* time_the_longest_path(const Map& map, std::uint64_t stride);

}  // namespace penstock::detail::survey
