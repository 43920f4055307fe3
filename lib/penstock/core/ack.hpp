#pragma once

namespace penstock {

/// What a stage answers to its upstream. Each answer is stricter than the one before it.
enum class Ack : unsigned char {
  more,   ///< push one element
  pause,  ///< push nothing until `ready()` has answered `more`
  stop,   ///< push nothing ever again
};

namespace detail {

/// For the answer of a rare call, which is never `more`. The compiler then knows that the call leaves the
/// source's loop, and keeps the state of the stages in registers.
constexpr Ack not_more(Ack answer) { return answer == Ack::stop ? Ack::stop : Ack::pause; }

}  // namespace detail

}  // namespace penstock
