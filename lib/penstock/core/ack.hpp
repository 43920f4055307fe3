#pragma once

namespace penstock {

/// What a stage answers to its upstream. Each answer is stricter than the one before it.
enum class Ack : unsigned char {
  more,   ///< push one element
  pause,  ///< push nothing until `ready()` has answered `more`
  stop,   ///< push nothing ever again
};

}  // namespace penstock
