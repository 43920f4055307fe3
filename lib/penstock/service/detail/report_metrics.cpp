#include <penstock/service/detail/report.hpp>

#include <penstock/inspect/detail/exposition.hpp>
#include <penstock/service/detail/stream_graph.hpp>

namespace penstock::detail {
namespace {

using survey::Exposition;

void expose_streams(Exposition& out, const ServiceReport& report) {
  const auto expose = [&](const char* name, const char* type, const char* help, auto value_of) {
    out.declare(name, type, help);
    for (const StreamStatus& stream : report.streams)
      out.sample({{"stream", stream.name}}, static_cast<double>(std::invoke(value_of, stream)));
  };
  expose("penstock_stream_up", "gauge", "Whether the stream runs.",
         [](const StreamStatus& stream) { return stream.phase == StreamStatus::running; });
  expose("penstock_stream_stuck", "gauge", "Whether one of its stages has kept a thread for too long.",
         [&](const StreamStatus& stream) { return stream.is_stuck(report.stuck_after); });
  expose("penstock_stream_starts_total", "counter", "Runs that have started.", &StreamStatus::starts);
  expose("penstock_stream_failures_total", "counter", "Runs that have failed.", &StreamStatus::failures);
}

void expose_stages(Exposition& out, const std::vector<StreamStatus>& streams) {
  using Edge = inspect::Diagram::Edge;
  using Ring = survey::Surveyor::RingReading;
  const std::vector<StreamGraph> graphs(streams.begin(), streams.end());
  const auto sample = [&](std::size_t stream, std::size_t node, std::uint64_t value) {
    const std::string& stage = graphs[stream].diagram.nodes[node].name;
    out.sample({{"stream", streams[stream].name}, {"node", std::to_string(node)}, {"stage", stage}},
               static_cast<double>(value));
  };
  const auto expose_totals = [&](const char* name, const char* help, std::size_t Edge::*end) {
    out.declare(name, "counter", help);
    for (std::size_t i = 0; i < graphs.size(); ++i) {
      for (const auto& [node, total] : graphs[i].totals(end)) sample(i, node, total);
    }
  };
  const auto expose_boundaries = [&](const char* name, const char* help, auto value_of) {
    out.declare(name, "gauge", help);
    for (std::size_t i = 0; i < graphs.size(); ++i) {
      for (const auto& [node, ring] : graphs[i].boundaries) sample(i, node, value_of(ring));
    }
  };
  expose_totals("penstock_stage_elements_in_total", "Elements that the stage took.", &Edge::to);
  expose_totals("penstock_stage_elements_out_total", "Elements that the stage emitted.", &Edge::from);
  expose_boundaries("penstock_boundary_buffered_elements", "Elements in the boundary.",
                    [](const Ring& ring) { return ring.written - ring.read; });
  expose_boundaries("penstock_boundary_window_elements", "Elements that the boundary has room for.",
                    [](const Ring& ring) { return ring.window; });
}

void expose_queues(Exposition& out, const std::map<std::string, QueueLevel>& queues) {
  const auto expose = [&](const char* name, const char* help,
                          std::optional<std::uint64_t> QueueLevel::*part) {
    out.declare(name, "gauge", help);
    for (const auto& [queue, level] : queues) {
      if (level.*part) out.sample({{"queue", queue}}, static_cast<double>(*(level.*part)));
    }
  };
  expose("penstock_queue_elements", "Elements in the queue.", &QueueLevel::elements);
  expose("penstock_queue_bytes", "Bytes in the queue.", &QueueLevel::bytes);
}

}  // namespace

std::string metrics_of(const ServiceReport& report) {
  Exposition out;
  out.declare("penstock_service_healthy", "gauge", "Whether /health says ok.");
  out.sample({}, problems_of(report).empty() ? 1 : 0);
  out.declare("penstock_service_reloads_total", "counter", "Reloads that have ended.");
  out.sample({}, static_cast<double>(report.reloads));
  out.declare("penstock_service_failed_reloads_total", "counter", "Reloads that have thrown.");
  out.sample({}, static_cast<double>(report.failed_reloads));
  out.declare("penstock_connection_up", "gauge", "Whether it is connected.");
  for (const auto& [name, state] : report.connections)
    out.sample({{"connection", name}}, state.phase == ConnectionState::connected ? 1 : 0);
  expose_streams(out, report);
  expose_stages(out, report.streams);
  expose_queues(out, report.queues);
  return out.text() + inspect::to_prometheus(report.guards);
}

}  // namespace penstock::detail
