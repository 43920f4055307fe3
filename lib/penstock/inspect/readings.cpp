#include <penstock/inspect/readings.hpp>

#include <penstock/inspect/detail/exposition.hpp>
#include <penstock/inspect/detail/text.hpp>

#include <array>
#include <ostream>

namespace penstock::inspect {
namespace {

using namespace detail::survey;

/// A figure that is exported under the same name in every format.
template <class Reading>
struct Metric {
  const char* name;
  const char* help;
  double (*of)(const Reading&);
};

template <auto Member, class Reading>
double figure(const Reading& reading) {
  if constexpr (std::is_same_v<decltype(Member), Duration Reading::*>) {
    return seconds(reading.*Member);
  } else {
    return static_cast<double>(reading.*Member);
  }
}

constexpr std::array<Metric<StageReading>, 6> stage_metrics{{
    {"elements_in", "Elements that the stage took.", figure<&StageReading::in>},
    {"elements_out", "Elements that the stage emitted.", figure<&StageReading::out>},
    {"busy_seconds", "Time in its own code.", figure<&StageReading::busy>},
    {"waiting_seconds", "Time waiting for something of its own.", figure<&StageReading::waiting>},
    {"starved_seconds", "Time waiting for upstream.", figure<&StageReading::starved>},
    {"backpressured_seconds", "Time waiting for downstream.", figure<&StageReading::backpressured>},
}};

constexpr std::array<Metric<BoundaryReading>, 4> boundary_metrics{{
    {"buffered_elements", "Elements in the boundary.", figure<&BoundaryReading::buffered>},
    {"window_elements", "Elements that the boundary has room for.", figure<&BoundaryReading::window>},
    {"peak_elements", "The most elements seen in the boundary.", figure<&BoundaryReading::peak>},
    {"fill_ratio", "The mean share of the window that was taken.", figure<&BoundaryReading::fill>},
}};

std::string json_object(const Readings& readings, std::size_t node, const auto& reading,
                        const auto& metrics) {
  std::string out = join(R"({"node":)", node, R"(,"name":")", for_json(readings.stages[node].name),
                         R"(","actor":)", readings.diagram.nodes[node].island + 1);
  for (const auto& metric : metrics) out += join(",\"", metric.name, "\":", metric.of(reading));
  return out + "}";
}

}  // namespace

double Readings::load(const StageReading& stage) const {
  return share(seconds(stage.busy + stage.waiting), seconds(elapsed));
}

const StageReading* Readings::bottleneck() const {
  const StageReading* worst = nullptr;
  for (const StageReading& stage : stages) {
    if (load(stage) > (worst != nullptr ? load(*worst) : 0)) worst = &stage;
  }
  return worst;
}

std::ostream& operator<<(std::ostream& out, const Readings& readings) {
  out << "          in         out  busy  waiting  starved  backpressured  stage\n";
  const auto part = [&](Duration time, std::size_t width) {
    return right_aligned(show_share(share(seconds(time), seconds(readings.elapsed))), width);
  };
  for (std::size_t node = 0; node < readings.stages.size(); ++node) {
    const StageReading& stage = readings.stages[node];
    out << right_aligned(join(stage.in), 12) << right_aligned(join(stage.out), 12) << part(stage.busy, 6)
        << part(stage.waiting, 9) << part(stage.starved, 9) << part(stage.backpressured, 15) << "  "
        << stage.name;
    for (const BoundaryReading& boundary : readings.boundaries) {
      if (boundary.node == node)
        out << join(", ", show_share(boundary.fill), " full, at most ", boundary.peak);
    }
    out << '\n';
  }
  if (const StageReading* worst = readings.bottleneck()) out << "The bottleneck is " << worst->name << ".\n";
  return out;
}

std::string to_prometheus(const Readings& readings) {
  Exposition out;
  const auto sample = [&](std::size_t node, double value) {
    out.sample({{"node", join(node)}, {"stage", readings.stages[node].name}}, value);
  };
  for (const auto& metric : stage_metrics) {
    out.declare(join("penstock_stage_", metric.name, "_total"), "counter", metric.help);
    for (std::size_t node = 0; node < readings.stages.size(); ++node)
      sample(node, metric.of(readings.stages[node]));
  }
  for (const auto& metric : boundary_metrics) {
    out.declare(join("penstock_boundary_", metric.name), "gauge", metric.help);
    for (const BoundaryReading& boundary : readings.boundaries) sample(boundary.node, metric.of(boundary));
  }
  return out.text();
}

std::string to_json(const Readings& readings) {
  std::vector<std::string> stages;
  std::vector<std::string> boundaries;
  std::vector<std::string> edges;
  for (const StageReading& stage : readings.stages)
    stages.push_back(json_object(readings, stages.size(), stage, stage_metrics));
  for (const BoundaryReading& boundary : readings.boundaries) {
    boundaries.push_back(json_object(readings, boundary.node, boundary, boundary_metrics));
  }
  for (const auto& [from, to] : readings.diagram.edges) edges.push_back(join('[', from, ',', to, ']'));
  const StageReading* worst = readings.bottleneck();
  return join(R"({"elapsed_seconds":)", seconds(readings.elapsed), R"(,"samples":)", readings.samples,
              R"(,"bottleneck":)", worst != nullptr ? join(worst - readings.stages.data()) : "null",
              R"(,"stages":)", json_array(stages), R"(,"boundaries":)", json_array(boundaries),
              R"(,"edges":)", json_array(edges), "}\n");
}

std::string to_trace(const Readings& readings) {
  std::vector<std::string> events;
  const auto microseconds = [](Duration time) { return time / std::chrono::microseconds{1}; };
  for (std::size_t actor = 1; actor <= readings.timelines.size(); ++actor) {
    const std::string thread = join(R"({"pid":1,"tid":)", actor);
    events.push_back(
        join(thread, R"(,"ph":"M","name":"thread_name","args":{"name":"actor )", actor, R"("}})"));
    for (const Span& span : readings.timelines[actor - 1]) {
      events.push_back(join(thread, R"(,"ph":"X","name":")", for_json(readings.stages[span.node].name),
                            R"(","ts":)", microseconds(span.begin), R"(,"dur":)",
                            microseconds(span.end) - microseconds(span.begin), '}'));
    }
  }
  return join(R"({"traceEvents":)", json_array(events), "}\n");
}

}  // namespace penstock::inspect
