#pragma once

#include <penstock/core/scheduler/executor.hpp>

#include <cstddef>
#include <memory>

namespace caf {
class actor_system;
}

namespace penstock::detail {

class Scheduler;

/// A CAF actor system, our own or the user's. Outside interop/, only its source file includes CAF.
class CafSystem {
 public:
  /// Its workers count as threads of `owner`.
  CafSystem(const Executor& owner, Scheduler& scheduler);
  explicit CafSystem(caf::actor_system& borrowed) : system_(borrowed) {}
  CafSystem(const CafSystem&) = delete;
  CafSystem& operator=(const CafSystem&) = delete;
  ~CafSystem();

  [[nodiscard]] caf::actor_system& get() const { return system_; }

  Actor& spawn(Job& job);
  /// Runs one slice of `job` in a detached actor, which keeps it until CAF is done with that actor.
  void spawn_detached(std::shared_ptr<Job> job);

 private:
  struct Parts;
  Parts* parts_ = nullptr;
  caf::actor_system& system_;
};

}  // namespace penstock::detail
