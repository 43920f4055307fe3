#pragma once

#include <penstock/inspect/diagram.hpp>
#include <penstock/inspect/snapshot.hpp>
#include <penstock/service/detail/named_stream.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace penstock::detail {

/// The stages of a stream, and what has passed between them in its latest run.
struct StreamGraph {
  /// Of a stream that is not watched it has only the chains that run now, and no counts.
  explicit StreamGraph(const StreamStatus& stream);

  /// The sum over the edges that have each node at this `end`. A node with an uncounted one is left out.
  [[nodiscard]] std::map<std::size_t, std::uint64_t> totals(std::size_t inspect::Diagram::Edge::*end) const;

  inspect::Diagram diagram;
  std::vector<std::optional<std::uint64_t>> counts;                 ///< beside the diagram's edges
  std::map<std::size_t, survey::Surveyor::RingReading> boundaries;  ///< by node
};

/// What each stream mostly waits on, in a few snapshots.
std::vector<std::optional<inspect::Wait>> main_waits(const std::vector<StreamStatus>& streams);

}  // namespace penstock::detail
