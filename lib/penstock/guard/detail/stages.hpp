#pragma once

#include <penstock/core/channel/workload.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/guard/detail/stream_tasks.hpp>

#include <cstddef>
#include <memory>
#include <utility>

namespace penstock::detail {

/// The stage of `Guard::task`. It takes its place in the queue inside `run`, on the caller's thread,
/// so that tasks are queued in the order of the calls, whichever stream is scheduled first.
template <class R, class F>
class TaskSource : public Stage<void, typename StreamTasks<R, F>::Out> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;  // once queued, it is in flight

  TaskSource(std::shared_ptr<GuardHandle> guard, F f, const TaskOptions& options)
      : tasks_(std::move(guard), std::move(f), options) {}

  void materialize(Materializer& materializer) { tasks_.reserve_place(materializer); }
  void start(Context& context) { tasks_.start(context, false); }

  Ack ready(auto& next) {
    if (!posted_ && !next.wants()) {
      return next.context().shutting_down(AtShutdown::cut_short) ? Ack::stop : Ack::pause;
    }
    if (!std::exchange(posted_, true)) tasks_.post(next.context());
    if (auto error = tasks_.forward(next)) return next.fail(std::move(error));
    return tasks_.open() == 0 ? Ack::stop : Ack::pause;
  }

 private:
  StreamTasks<R, F> tasks_;
  bool posted_ = false;
};

/// The stage of `Guard::flow`.
template <class In, class R, class F>
class TaskFlow : public Stage<In, typename StreamTasks<R, F, In>::Out> {
 public:
  static constexpr bool stateless = true;
  static constexpr bool outlasts_element = true;

  TaskFlow(std::shared_ptr<GuardHandle> guard, F f, const TaskOptions& options, std::size_t in_flight)
      : tasks_(std::move(guard), std::move(f), options), in_flight_(in_flight) {}

  void start(Context& context) { tasks_.start(context, context.supervised()); }
  [[nodiscard]] bool holding() const { return tasks_.open() > 0; }

  Ack push(In&& element, auto& next) {
    load_.admit(element);
    tasks_.post(next.context(), std::move(element));
    return demand(next);
  }

  Ack ready(auto& next) {
    while (auto error = tasks_.forward(next, [this](const auto& result) { load_.note_result(result); })) {
      // Skipping would drop every element of a closed guard.
      const bool fatal = holds<Aborted>(error) || next.context().supervise(error) == Directive::stop;
      if (fatal) return next.fail(std::move(error));
    }
    return demand(next);
  }

  [[nodiscard]] std::size_t backlog() const { return tasks_.open(); }

 private:
  Ack demand(auto& next) const {
    return tasks_.open() < in_flight_ && load_.has_room(tasks_.open()) ? next.ready() : Ack::pause;
  }

  StreamTasks<R, F, In> tasks_;
  std::size_t in_flight_;
  Workload load_;
};

template <class In, bool Aloud, class R, class F>
auto needs(Generic<TaskFlow, R, F>* /*stage*/) {
  PENSTOCK_NEED(
      "Guard::flow: the task must be a function of (R&, element), or a void function of (R&, element, "
      "Emitter<T>&) without auto",
      StreamTask<F, R&, In>)
  return Met{};
}

}  // namespace penstock::detail
