#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/guard/connection.hpp>
#include <penstock/guard/detail/handle.hpp>
#include <penstock/guard/detail/poll.hpp>
#include <penstock/guard/detail/stages.hpp>
#include <penstock/guard/detail/submitted_task.hpp>
#include <penstock/guard/emitter.hpp>
#include <penstock/guard/options.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <utility>

namespace penstock {

/// An actor with a thread of its own that owns one `R`, and lends it to one task at a time: highest
/// priority first, first come among equals. A task may block, and no other task interrupts it.
/// One that takes a `std::stop_token` last is told when it is cancelled or the guard is closing.
///
/// This is a handle, which any thread may use. When the last copy and the last blueprint made from
/// one have gone, the guard finishes what is queued, and then destroys the resource.
template <std::move_constructible R>
class Guard {
 public:
  Guard(Engine& engine, R resource, GuardOptions<R> options = {},
        std::shared_ptr<detail::DeviceNews> news = {}, Where where = Where::current())
      : handle_(detail::GuardHandle::start(engine, erase(std::move(resource), options),
                                           options.capacity.value, std::move(news), where)) {}

  /// Queues `f(resource)` before it returns. If the mailbox is full, the future fails with
  /// `BufferOverflow`. Cancelling it withdraws the task, or drops the result of one that has begun.
  template <std::move_constructible F>
  auto submit(F f, const TaskOptions& options = {}) const {
    return queue(detail::Queueing::in_order, std::move(f), options.priority);
  }

  /// A source that queues `f(resource)` or `f(resource, emitter)` each time it runs, once there is demand.
  ///
  ///     Guard<int>{rt, 7}.task([](int& x) { return x * 2; })   // 14
  ///
  /// Emits          what `f` returns, `Done` if that is nothing, or what it emits
  /// Completes      when `f` has returned; fails with what it throws, after what it emitted
  /// Cancels        a task that is still queued, and the next `emit` of one that runs
  /// Holds          the result, or `buffer` emitted elements
  template <std::move_constructible F>
  [[nodiscard]] auto task([[maybe_unused]] F f, [[maybe_unused]] const TaskOptions& options = {},
                          [[maybe_unused]] Where where = Where::current()) const {
    if constexpr (!detail::StreamTask<F, R&>) {
      static_assert(detail::StreamTask<F, R&>,
                    "a task is a function of (R&), or a void function of (R&, Emitter<T>&) without auto");
      return detail::Rejected{};
    } else {
      return source::make<detail::TaskSource<R, F>>({"Guard::task", where}, handle(), std::move(f),
                                                    checked(options));
    }
  }

  /// A flow that makes a task of each element: `f(resource, element)` or `f(resource, element, emitter)`.
  ///
  ///     source::iota(1, 4) | Guard<int>{rt, 0}.flow([](int& sum, int x) { return sum += x; })   // 1 3 6
  ///
  /// Emits          what each task gives, as `task` does, in order
  /// Backpressures  when downstream does, or `in_flight` tasks have not been answered
  /// Completes      when upstream has and every task is answered; fails with the first that throws
  /// Cancels        the tasks that are still queued
  /// Holds          `in_flight` elements or results, and `buffer` emitted elements
  template <std::move_constructible F>
  [[nodiscard]] auto flow(F f, const GuardFlowOptions& options = {}, Where where = Where::current()) const {
    require(options.in_flight.value > 0, "a guard's flow needs at least one task in flight");
    TaskOptions each{.priority = options.priority, .stall = options.stall};
    if (options.buffer) each.buffer = *options.buffer;
    return penstock::flow::make<detail::TaskFlow, R, F>({"Guard::flow", where}, handle(), std::move(f),
                                                        checked(each), options.in_flight.value);
  }

  /// A source that queues `f(resource)` at once, and then on a fixed grid of `every`. It never has more
  /// than one poll queued: those that fall due meanwhile are merged into it. A failed poll emits nothing,
  /// is reported, and is followed by a wait that doubles, so a dead device leaves a shared bus to the others.
  ///
  ///     Guard<int>{rt, 0}.poll([](int& x) { return ++x; }, {.every = 10ms}) | flow::take(3)   // 1 2 3
  ///
  /// Emits          what each poll gives, as `task` does; none is queued without demand
  /// Completes      when the runtime shuts down, or a poll finds the guard closed
  /// Cancels        a poll that is still queued
  /// Holds          one result
  template <std::move_constructible F>
  [[nodiscard]] auto poll(F f, const PollOptions& options = {}, Where where = Where::current()) const {
    PENSTOCK_CHECK_NOW(F)
    PENSTOCK_NEED(
        "Guard::poll: the task must be a function of (R&), or a void function of (R&, Emitter<T>&) without "
        "auto",
        detail::StreamTask<F, R&>)
    return source::make<detail::PollSource<R, F>>({"Guard::poll", where}, handle(), std::move(f),
                                                  options.priority, detail::PollSchedule{options});
  }

  /// For a guard from `serial::open`: a source of its present `ConnectionState`, and then of each change,
  /// up to `closed`. A reader that falls 64 changes behind loses the oldest.
  [[nodiscard]] auto state(Where where = Where::current()) const {
    return detail::states_of(handle(), where);
  }

  /// Fails every queued task with `Cancelled`, and returns how many there were. The running one goes on.
  std::size_t cancel_queued() const { return handle()->cancel_queued(); }

  /// Fails the queued tasks and all later ones with `Aborted`, sets the running one's stop token, and runs
  /// `last` as soon as that has returned, even if `recover` or `prepare` fails. Then the guard closes.
  /// It does not wait, and gives the `Future` of `last`.
  template <std::move_constructible F>
  auto close(F last) const {
    return queue(detail::Queueing::last, std::move(last), priority::highest);
  }

  /// Fails the queued tasks and all later ones with `Aborted`, interrupts the running one, and waits
  /// until the resource is destroyed. Inside a stage or one of this guard's tasks it does not wait.
  void close() const { handle()->close(); }

  /// For `serial::lines`.
  [[nodiscard]] const std::shared_ptr<detail::GuardHandle>& handle() const {
    if (!handle_) throw Error{"this Guard has been moved from"};
    return handle_;
  }
  /// For `inspect::GuardProfile`.
  [[nodiscard]] std::shared_ptr<detail::GuardLoop> loop() const { return handle()->loop(); }

 private:
  template <class F>
  auto queue([[maybe_unused]] detail::Queueing how, [[maybe_unused]] F f,
             [[maybe_unused]] int priority) const {
    if constexpr (!detail::ReturningTask<F, R&>) {
      static_assert(detail::ReturningTask<F, R&>,
                    "submit takes a function of (R&); one that emits needs task()");
      return detail::Rejected{};
    } else {
      return detail::SubmittedTask<R, F>::submit(handle()->loop(), how, std::move(f), priority);
    }
  }

  static detail::AnyResource erase(R resource, const GuardOptions<R>& options) {
    auto object = std::make_shared<R>(std::move(resource));
    const auto bound = [target = object.get()](const std::function<void(R&)>& hook) {
      return hook ? std::function<void()>{[target, hook] { hook(*target); }} : nullptr;
    };
    return {std::move(object),   bound(options.prepare), bound(options.recover), bound(options.interrupt),
            bound(options.idle), bound(options.wake),    bound(options.finish),  bound(options.hurry)};
  }

  static TaskOptions checked(const TaskOptions& options) {
    require(!options.buffer || options.buffer->value > 0, "a task's buffer must hold at least one element");
    require(options.stall >= Duration::zero(), "a task's stall time cannot be negative");
    return options;
  }

  std::shared_ptr<detail::GuardHandle> handle_;
};

}  // namespace penstock
