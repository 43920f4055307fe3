#include <penstock/service/detail/stream_graph.hpp>

#include <penstock/core/protocol/link_state.hpp>
#include <penstock/core/scheduler/island.hpp>
#include <penstock/inspect/detail/recorder.hpp>

#include <set>
#include <thread>

namespace penstock::detail {
namespace {

using inspect::Wait;

inspect::Diagram chains_of(Run& run) {
  inspect::Diagram diagram;
  run.for_each_island([&](Island& island) {
    for (const auto& chain : island.state().chains) {
      for (const LinkState& link : chain) {
        if (&link != &chain.front())
          diagram.edges.push_back({diagram.nodes.size() - 1, diagram.nodes.size()});
        diagram.nodes.push_back({link.name, diagram.islands, link.is_boundary});
      }
    }
    ++diagram.islands;
  });
  return diagram;
}

/// The snapshots in which each wait was seen.
using Sightings = std::map<std::pair<Wait::Reason, std::string>, std::set<int>>;

/// An idle source may be one of several, so any other wait counts twice as much.
std::optional<Wait> most_seen(const Sightings& sightings) {
  std::optional<Wait> most;
  std::size_t highest = 0;
  for (const auto& [wait, snapshots] : sightings) {
    const std::size_t weight = snapshots.size() * (wait.first == Wait::Reason::no_element ? 1 : 2);
    if (weight > highest) most = Wait{wait.first, wait.second};
    highest = std::max(highest, weight);
  }
  return most;
}

}  // namespace

StreamGraph::StreamGraph(const StreamStatus& stream) {
  if (!stream.surveyor) {
    if (stream.run) diagram = chains_of(*stream.run);
    counts.resize(diagram.edges.size());
    return;
  }
  survey::Surveyor& surveyor = *stream.surveyor;
  diagram = surveyor.map().diagram;
  for (const survey::Pipe& pipe : surveyor.map().pipes) {
    counts.emplace_back();
    if (is_counted(surveyor, pipe)) counts.back() = elements_through(surveyor, pipe);
  }
  for (std::size_t node = 0; node < diagram.nodes.size(); ++node) {
    if (diagram.nodes[node].boundary) boundaries[node] = surveyor.ring_of(node);
  }
}

std::map<std::size_t, std::uint64_t> StreamGraph::totals(std::size_t inspect::Diagram::Edge::*end) const {
  std::map<std::size_t, std::uint64_t> sums;
  for (std::size_t i = 0; i < counts.size(); ++i) sums[diagram.edges[i].*end] += counts[i].value_or(0);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (!counts[i]) sums.erase(diagram.edges[i].*end);
  }
  return sums;
}

std::vector<std::optional<Wait>> main_waits(const std::vector<StreamStatus>& streams) {
  using namespace std::chrono_literals;
  constexpr int snapshots = 9;
  Engine::Runs runs;
  for (const StreamStatus& stream : streams) {
    if (stream.run) runs.push_back(stream.run);
  }

  std::map<const Run*, Sightings> seen;
  const TimePoint enough = std::chrono::steady_clock::now() + 50ms;
  for (int taken = 0; taken < snapshots && std::chrono::steady_clock::now() < enough; ++taken) {
    const inspect::Snapshot snapshot = survey::snapshot_of(runs);
    for (std::size_t i = 0; i < runs.size(); ++i) {
      for (const Wait& wait : snapshot.streams[i].waits)
        seen[runs[i].get()][{wait.reason, wait.stage}].insert(taken);
    }
    std::this_thread::sleep_for(1ms);
  }

  std::vector<std::optional<Wait>> waits;
  for (const StreamStatus& stream : streams) waits.push_back(most_seen(seen[stream.run.get()]));
  return waits;
}

}  // namespace penstock::detail
