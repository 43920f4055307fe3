#include <penstock/runtime/process.hpp>

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;

/// Of one control group. Version 2 has both numbers in one file, and `max` for no quota; version 1 has -1.
std::size_t quota_in(const fs::path& group) {
  long quota = 0;
  long period = 0;
  if (!(std::ifstream{group / "cpu.max"} >> quota >> period)) {
    std::ifstream{group / "cpu.cfs_quota_us"} >> quota;
    std::ifstream{group / "cpu.cfs_period_us"} >> period;
  }
  return quota > 0 && period > 0 ? static_cast<std::size_t>((quota + period - 1) / period) : 0;
}

}  // namespace

std::size_t cpu_quota(const fs::path& root) {
  std::size_t least = 0;
  std::ifstream groups{root / "proc/self/cgroup"};
  for (std::string id, controllers, path;
       std::getline(std::getline(std::getline(groups, id, ':'), controllers, ':'), path);) {
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;
    // The quota of each group above applies too. In a container only the topmost may be mounted.
    for (fs::path group = fs::path{path}.relative_path();; group = group.parent_path()) {
      const std::size_t quota = quota_in(root / "sys/fs/cgroup" / controllers / group);
      if (quota != 0 && (least == 0 || quota < least)) least = quota;
      if (group.empty()) break;
    }
  }
  return least;
}

std::size_t usable_cores() {
  std::size_t cores = std::thread::hardware_concurrency();
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    cores = static_cast<std::size_t>(CPU_COUNT(&allowed));
  }
  const std::size_t quota = cpu_quota("/");
  return std::max<std::size_t>(quota != 0 ? std::min(cores, quota) : cores, 1);
}

void try_threads(std::size_t count) {
  std::mutex gate;
  std::vector<std::jthread> threads;
  const std::lock_guard closed{gate};
  while (threads.size() < count) threads.emplace_back([&gate] { const std::lock_guard passing{gate}; });
}

}  // namespace penstock::detail
