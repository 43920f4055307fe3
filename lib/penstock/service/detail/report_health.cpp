#include <penstock/service/detail/report.hpp>

#include <penstock/inspect/detail/text.hpp>

namespace penstock::detail {

std::vector<std::string> problems_of(const ServiceReport& report) {
  using survey::join;
  std::vector<std::string> problems;
  if (report.stopping) problems.emplace_back("the service is stopping");
  for (const StreamStatus& stream : report.streams) {
    const std::string subject = join("the stream \"", stream.name, "\" ");
    if (stream.is_stuck(report.stuck_after)) {
      problems.push_back(subject + "is stuck in a stage");
    } else if (stream.phase == StreamStatus::starting) {
      problems.push_back(subject + "has not started");
    } else if (stream.has_just_failed) {
      problems.push_back(subject + "has failed: " + stream.failure);
    }
  }
  for (const auto& [name, state] : report.connections) {
    if (state.phase == ConnectionState::connected) continue;
    problems.push_back(
        join("the connection \"", name, "\" is ", state, state.cause ? ": " + describe(state.cause) : ""));
  }
  problems.insert(problems.end(), report.failed_checks.begin(), report.failed_checks.end());
  return problems;
}

}  // namespace penstock::detail
