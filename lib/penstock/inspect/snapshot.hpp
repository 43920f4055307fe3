#pragma once

#include <penstock/core/scheduler/engine.hpp>

#include <iosfwd>
#include <string>
#include <vector>

namespace penstock::inspect {

/// One thing that a stream is waiting on.
struct Wait {
  enum class Reason : unsigned char {
    running,       ///< the stage has a thread, and may be blocked in user code
    holding_back,  ///< it takes no element, though downstream wants one
    no_element,    ///< it is a source, and has nothing to emit
    no_thread,     ///< it could go on, but every thread is taken
  };

  Reason reason;
  std::string stage;  ///< with the line that made it; for `no_thread`, all those of the actor
  Duration running_for{};
};

struct StreamState {
  std::vector<std::string> stages;
  std::vector<Wait> waits;  ///< the likeliest culprit first
};

struct Snapshot {
  std::vector<StreamState> streams;  ///< oldest first
};

/// What each live stream is waiting on. It wakes the streams that are parked, to have their stages
/// answer afresh, and gives them up to a tenth of a second for that.
[[nodiscard]] Snapshot snapshot(Engine& engine);

std::ostream& operator<<(std::ostream& out, const Snapshot& snapshot);

}  // namespace penstock::inspect

namespace penstock::detail::survey {

/// `inspect::snapshot` of these runs, in their order.
inspect::Snapshot snapshot_of(const Engine::Runs& runs);

}  // namespace penstock::detail::survey
