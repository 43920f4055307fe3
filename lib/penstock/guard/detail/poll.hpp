#pragma once

#include <penstock/core/backoff.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/guard/detail/stream_tasks.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace penstock::detail {

/// Decides when the next poll is due, and reports those that fail. The wait after a failure ends early
/// if the guard's device has come back.
class PollSchedule {
 public:
  /// Refuses options that make no sense.
  explicit PollSchedule(PollOptions options);

  void start(const Context& context, std::shared_ptr<GuardHandle> guard);
  void end();
  /// Whether a poll is to be queued now. If not, the stage is woken when it is.
  bool begin_poll(Context& context);
  /// `failure` is null after a success.
  void poll_ended(const Context& context, const std::exception_ptr& failure);

 private:
  PollOptions options_;
  Backoff backoff_;
  TimePoint due_{};
  std::size_t failures_ = 0;
  std::size_t waits_ = 0;                // since the last success or reconnection
  std::shared_ptr<GuardHandle> device_;  // null for a guard of anything else
  std::uint64_t reconnections_ = 0;      // before the last poll
};

/// Emits the result of the poll that is queued, and tells `its_schedule()`. Returns `more` if the stage may
/// queue another, and else what its `ready` returns.
Ack finish_poll(auto& tasks, auto& next, auto its_schedule) {
  if (tasks.open() > 0) {
    const auto failure = tasks.forward(next);
    if (tasks.open() > 0) return Ack::pause;
    if (failure && tasks.guard_closed()) return Ack::stop;
    its_schedule().poll_ended(next.context(), failure);
  }
  return next.context().shutting_down(AtShutdown::complete) ? Ack::stop : Ack::more;
}

/// The stage of `Guard::poll`.
template <class R, class F>
class PollSource : public Stage<void, typename StreamTasks<R, F>::Out> {
 public:
  static constexpr bool stateless = true;
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;  // a poll that is queued is in flight

  PollSource(std::shared_ptr<GuardHandle> guard, F f, int priority, PollSchedule schedule)
      : guard_(guard),
        tasks_(std::move(guard), std::move(f), {.priority = priority}),
        schedule_(std::move(schedule)) {}

  void start(Context& context) {
    tasks_.start(context, true);
    schedule_.start(context, std::move(guard_));
  }
  void end(const std::exception_ptr& /*cause*/) { schedule_.end(); }

  Ack ready(auto& next) {
    Context& context = next.context();
    const Ack state = finish_poll(tasks_, next, [&]() -> PollSchedule& { return schedule_; });
    if (state != Ack::more) return state;
    if (next.wants() && schedule_.begin_poll(context)) tasks_.post(context);
    return Ack::pause;
  }

 private:
  std::shared_ptr<GuardHandle> guard_;  // until it starts
  StreamTasks<R, F> tasks_;
  PollSchedule schedule_;
};

}  // namespace penstock::detail
