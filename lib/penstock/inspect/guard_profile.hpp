#pragma once

#include <penstock/guard/detail/loop.hpp>
#include <penstock/guard/guard.hpp>

#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace penstock::inspect {

/// The tasks of one priority. A wait lasts from when a task is queued until it starts.
using PriorityReading = detail::PriorityLoad;

struct GuardReadings {
  std::string name;
  std::vector<PriorityReading> priorities;  ///< highest first
};

/// Counts a guard's queue and its waits by priority, from now on. Any thread may read it. It does
/// not keep the guard open. The first 256 priorities that it meets are counted.
class GuardProfile {
 public:
  template <class R>
  GuardProfile(const Guard<R>& guard, std::string name) : loop_(guard.loop()), name_(std::move(name)) {
    loop_->load();
  }

  [[nodiscard]] GuardReadings read() const { return {name_, loop_->load()}; }

 private:
  std::shared_ptr<detail::GuardLoop> loop_;
  std::string name_;
};

std::ostream& operator<<(std::ostream& out, const GuardReadings& readings);
std::string to_prometheus(const GuardReadings& readings);
/// For several guards on one page, where each metric may be declared only once.
std::string to_prometheus(std::span<const GuardReadings> guards);
std::string to_json(const GuardReadings& readings);

}  // namespace penstock::inspect
