#pragma once

#include <penstock/core/engine/engine.hpp>

#include <cstddef>

namespace penstock {

struct RuntimeOptions {
  std::size_t threads = 0;  ///< that run streams, at most 1,024; 0 for one for each core
};

/// A CAF actor system, and the clock of the streams that run on it. Destroying it aborts the
/// streams that still run, says so in the log, and waits until their code has returned.
class Runtime : public Engine {
 public:
  explicit Runtime(const RuntimeOptions& options = {});
  ~Runtime();
};

}  // namespace penstock
