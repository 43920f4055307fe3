#pragma once

#include <penstock/core/engine/executor.hpp>

#include <cstddef>

namespace penstock::detail {

class RunQueue;

/// A CAF actor system. Its source file is the only one that includes CAF.
class CafSystem {
 public:
  CafSystem(RunQueue& queue, std::size_t threads);
  CafSystem(const CafSystem&) = delete;
  CafSystem& operator=(const CafSystem&) = delete;
  ~CafSystem();

  Actor& spawn(Job& job);
  /// Runs one slice of `job` in a detached actor.
  void spawn_detached(Job& job);

 private:
  struct Parts;
  Parts* parts_;
};

}  // namespace penstock::detail
