#pragma once

#include <penstock/core/future.hpp>

#include <memory>

namespace caf {
class actor_system;
}

namespace penstock {
class Engine;
}

namespace penstock::detail {

/// The actor system of a runtime, for what may outlive that runtime. It goes after the runtime's last stream,
/// guard and job, and before the system.
struct ActorHost {
  explicit ActorHost(caf::actor_system& own) : system(own) {}

  caf::actor_system& system;
  Promise<void> gone;  ///< never set, so its futures fail as this goes
};

/// Empty unless `engine` is a `Runtime`.
std::weak_ptr<ActorHost> actor_host_of(const Engine& engine);

}  // namespace penstock::detail
