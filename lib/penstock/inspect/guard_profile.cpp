#include <penstock/inspect/guard_profile.hpp>

#include <penstock/inspect/detail/exposition.hpp>
#include <penstock/inspect/detail/text.hpp>

#include <array>
#include <ostream>

namespace penstock::inspect {
namespace {

using namespace detail::survey;

struct GuardMetric {
  const char* name;
  const char* help;
  const char* type;
  double (*of)(const PriorityReading&);
};

constexpr std::array<GuardMetric, 4> guard_metrics{{
    {"queued", "Tasks that wait now.", "gauge",
     [](const PriorityReading& level) { return static_cast<double>(level.queued); }},
    {"started_total", "Tasks that have started.", "counter",
     [](const PriorityReading& level) { return static_cast<double>(level.started); }},
    {"wait_seconds_total", "The time for which they waited.", "counter",
     [](const PriorityReading& level) { return seconds(level.waited); }},
    {"longest_wait_seconds", "The longest of those waits.", "gauge",
     [](const PriorityReading& level) { return seconds(level.longest_wait); }},
}};

}  // namespace

std::ostream& operator<<(std::ostream& out, const GuardReadings& readings) {
  out << "  priority    queued   started   mean wait     longest  " << readings.name << '\n';
  for (const PriorityReading& level : readings.priorities) {
    const double mean = share(seconds(level.waited), static_cast<double>(level.started));
    out << right_aligned(join(level.priority), 10) << right_aligned(join(level.queued), 10)
        << right_aligned(join(level.started), 10) << right_aligned(show_seconds(mean), 12)
        << right_aligned(show_seconds(seconds(level.longest_wait)), 12) << '\n';
  }
  return out;
}

std::string to_prometheus(const GuardReadings& readings) { return to_prometheus(std::span{&readings, 1}); }

std::string to_prometheus(std::span<const GuardReadings> guards) {
  Exposition out;
  for (const GuardMetric& metric : guard_metrics) {
    out.declare(join("penstock_guard_", metric.name), metric.type, metric.help);
    for (const GuardReadings& guard : guards) {
      for (const PriorityReading& level : guard.priorities)
        out.sample({{"guard", guard.name}, {"priority", join(level.priority)}}, metric.of(level));
    }
  }
  return out.text();
}

std::string to_json(const GuardReadings& readings) {
  std::string levels;
  for (const PriorityReading& level : readings.priorities) {
    levels += join(levels.empty() ? "" : ",", R"({"priority":)", level.priority);
    for (const GuardMetric& metric : guard_metrics)
      levels += join(",\"", metric.name, "\":", metric.of(level));
    levels += '}';
  }
  return join(R"({"guard":")", for_json(readings.name), R"(","priorities":[)", levels, "]}\n");
}

}  // namespace penstock::inspect
