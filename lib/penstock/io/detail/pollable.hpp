#pragma once

#include <penstock/core/context.hpp>
#include <penstock/io/descriptor.hpp>

#include <array>
#include <memory>

namespace penstock::detail {

enum class Direction : unsigned char { in, out };

/// A non-blocking descriptor that stages call on directly. When a call would block, one of the runtime's
/// I/O threads, started at the first need, wakes the stage. Each direction has one stage.
class Pollable {
 public:
  explicit Pollable(Descriptor descriptor);
  Pollable(const Pollable&) = delete;
  Pollable& operator=(const Pollable&) = delete;
  ~Pollable();

  [[nodiscard]] int get() const { return descriptor_.get(); }

  /// Whether the I/O thread has yet to see it ready, so that a call would only block again.
  [[nodiscard]] bool awaited(Direction direction) const;
  /// Has the stage woken when a call may no longer block.
  void await(Direction direction, const Context& context);
  /// Says that a call has succeeded.
  void progressed(Direction direction);
  /// Has the waits that are under way wake this stage, in place of those that began them.
  void take_over_waits(const Context& context);

  /// Has the stage woken when the descriptor has failed, or is closed both ways. For one call only.
  void watch_for_hang_up(const Context& context);
  [[nodiscard]] bool hung_up() const;

 private:
  class Reactor;
  struct Watch;

  /// Going through the I/O thread costs two wakes of sleeping threads, more than a nearby peer takes
  /// to answer. So while waits have been short, the stage tries again for a moment first.
  struct Pace {
    TimePoint blocked_since{};  // zero unless blocked
    bool brisk = false;
  };

  Reactor& reactor(const Context& context);

  Descriptor descriptor_;
  std::shared_ptr<Reactor> reactor_;
  std::shared_ptr<Watch> watch_;
  std::array<Pace, 2> paces_;
  bool watched_for_hang_up_ = false;
};

}  // namespace penstock::detail
