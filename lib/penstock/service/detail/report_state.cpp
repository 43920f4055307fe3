#include <penstock/service/detail/report.hpp>

#include <penstock/inspect/detail/text.hpp>
#include <penstock/service/detail/stream_graph.hpp>

#include <array>

namespace penstock::detail {
namespace {

using survey::join;
using survey::json_array;

std::string json_text(std::string_view text) { return '"' + survey::for_json(text) + '"'; }

std::string json_of(const std::optional<inspect::Wait>& wait) {
  constexpr std::array reasons{"running", "holding_back", "no_element", "no_thread"};
  if (!wait) return "null";
  return join(R"({"reason":")", reasons.at(static_cast<std::size_t>(wait->reason)), R"(","stage":)",
              json_text(wait->stage), '}');
}

std::string json_of(const StreamStatus& stream, const std::optional<inspect::Wait>& wait) {
  const StreamGraph graph{stream};
  std::vector<std::string> nodes;
  for (const inspect::Diagram::Node& node : graph.diagram.nodes) {
    std::string json = join(R"({"name":)", json_text(node.name), R"(,"actor":)", node.island + 1);
    if (const auto found = graph.boundaries.find(nodes.size()); found != graph.boundaries.end()) {
      const auto& ring = found->second;
      json += join(R"(,"buffered":)", ring.written - ring.read, R"(,"window":)", ring.window);
    }
    nodes.push_back(json + '}');
  }
  std::vector<std::string> edges;
  for (const auto& [from, to] : graph.diagram.edges) {
    const std::optional<std::uint64_t>& count = graph.counts[edges.size()];
    edges.push_back(
        join(R"({"from":)", from, R"(,"to":)", to, R"(,"count":)", count ? join(*count) : "null", '}'));
  }
  return join(R"({"name":)", json_text(stream.name), R"(,"phase":")", stream.phase_name(), R"(","starts":)",
              stream.starts, R"(,"failures":)", stream.failures, R"(,"failure":)", json_text(stream.failure),
              R"(,"wait":)", json_of(wait), R"(,"nodes":)", json_array(nodes), R"(,"edges":)",
              json_array(edges), '}');
}

/// A kind, a name and a text for each guard, connection and queue.
std::vector<std::string> rows_of(const ServiceReport& report) {
  std::vector<std::string> rows;
  const auto add = [&](const char* kind, const std::string& name, const std::string& text) {
    rows.push_back(json_array({json_text(kind), json_text(name), json_text(text)}));
  };
  for (const auto& [name, state] : report.connections) add("connection", name, state.text());
  for (const inspect::GuardReadings& guard : report.guards) {
    std::uint64_t queued = 0;
    std::uint64_t started = 0;
    for (const inspect::PriorityReading& level : guard.priorities) {
      queued += level.queued;
      started += level.started;
    }
    add("guard", guard.name, join(queued, " queued, ", started, " started"));
  }
  for (const auto& [name, level] : report.queues) {
    add("queue", name,
        join(level.elements ? join(*level.elements, " elements") : "",
             level.elements && level.bytes ? ", " : "", level.bytes ? join(*level.bytes, " bytes") : ""));
  }
  return rows;
}

}  // namespace

std::string state_of(const ServiceReport& report) {
  std::vector<std::string> problems;
  for (const std::string& problem : problems_of(report)) problems.push_back(json_text(problem));
  const auto waits = main_waits(report.streams);
  const double seconds = survey::seconds(std::chrono::steady_clock::now().time_since_epoch());
  std::vector<std::string> streams;
  for (const StreamStatus& stream : report.streams) streams.push_back(json_of(stream, waits[streams.size()]));
  return join(R"({"seconds":)", seconds, R"(,"problems":)", json_array(problems), R"(,"streams":)",
              json_array(streams), R"(,"rows":)", json_array(rows_of(report)), "}\n");
}

}  // namespace penstock::detail
