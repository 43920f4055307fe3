#pragma once

#include <penstock/guard/connection.hpp>
#include <penstock/inspect/guard_profile.hpp>
#include <penstock/service/detail/named_stream.hpp>

#include <map>
#include <string>
#include <vector>

namespace penstock::detail {

/// A service at one moment.
struct ServiceReport {
  bool stopping = false;
  Duration stuck_after{};
  std::uint64_t reloads = 0;
  std::uint64_t failed_reloads = 0;
  std::vector<StreamStatus> streams{};
  std::vector<inspect::GuardReadings> guards{};
  std::map<std::string, ConnectionState> connections{};
  std::map<std::string, QueueLevel> queues{};
  std::vector<std::string> failed_checks{};
};

/// Why it is unhealthy, a line for each cause.
std::vector<std::string> problems_of(const ServiceReport& report);
std::string metrics_of(const ServiceReport& report);
/// What the live page draws, as JSON. It watches the streams for some milliseconds, to see what holds them.
std::string state_of(const ServiceReport& report);

}  // namespace penstock::detail
