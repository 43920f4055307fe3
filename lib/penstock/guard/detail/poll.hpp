#pragma once

#include <penstock/core/backoff.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/guard/detail/stream_tasks.hpp>

#include <cstddef>
#include <memory>
#include <utility>

namespace penstock::detail {

/// Decides when the next poll is due, and reports those that fail.
class PollSchedule {
 public:
  /// Refuses options that make no sense.
  explicit PollSchedule(PollOptions options);

  [[nodiscard]] TimePoint due() const { return due_; }
  void start(const Context& context) { due_ = context.now(); }
  /// `failure` is null after a success.
  void poll_ended(const Context& context, const std::exception_ptr& failure);

 private:
  PollOptions options_;
  Backoff backoff_;
  TimePoint due_{};
  std::size_t failures_ = 0;
};

/// The stage of `Guard::poll`.
template <class R, class F>
class PollSource : public Stage<void, typename StreamTasks<R, F>::Out> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;  // a poll that is queued is in flight

  PollSource(std::shared_ptr<GuardHandle> guard, F f, int priority, PollSchedule schedule)
      : tasks_(std::move(guard), std::move(f), {.priority = priority}), schedule_(std::move(schedule)) {}

  void start(Context& context) {
    tasks_.start(context, true);
    schedule_.start(context);
  }

  Ack ready(auto& next) {
    Context& context = next.context();
    if (tasks_.open() > 0) {
      const auto failure = tasks_.forward(next);
      if (tasks_.open() > 0) return Ack::pause;
      if (failure && tasks_.guard_closed()) return Ack::stop;
      schedule_.poll_ended(context, failure);
    }
    if (context.shutting_down(AtShutdown::complete)) return Ack::stop;
    if (next.wants() && context.reached(schedule_.due())) tasks_.post(context);
    return Ack::pause;
  }

 private:
  StreamTasks<R, F> tasks_;
  PollSchedule schedule_;
};

}  // namespace penstock::detail
