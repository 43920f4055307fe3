#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/guard/emitter.hpp>
#include <penstock/guard/keeper.hpp>
#include <penstock/guard/options.hpp>
#include <penstock/guard/stages.hpp>
#include <penstock/guard/submitted_task.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

namespace penstock {

/// An actor with a thread of its own that owns one `R`, and lends it to one task at a time: highest
/// priority first, first come among equals. A task may block, and no other task interrupts it.
///
/// This is a handle, which any thread may use. When the last copy and the last blueprint made from
/// one have gone, the guard finishes what is queued, and then destroys the resource.
template <std::move_constructible R>
class Guard {
 public:
  Guard(Engine& engine, R resource, GuardOptions<R> options = {})
      : handle_(std::make_shared<detail::KeeperHandle>(engine, erase(std::move(resource), options),
                                                       options.capacity.value)) {}

  /// Queues `f(resource)` before it returns. If the mailbox is full, the future fails with
  /// `BufferOverflow`. Cancelling it withdraws the task, or drops the result of one that has begun.
  template <std::move_constructible F>
  auto submit([[maybe_unused]] F f, [[maybe_unused]] const TaskOptions& options = {}) const {
    if constexpr (!std::invocable<F&, R&>) {
      static_assert(std::invocable<F&, R&>, "submit takes a function of (R&); one that emits needs task()");
      return detail::Rejected{};
    } else {
      return detail::SubmittedTask<R, F>::submit(handle()->keeper(), std::move(f), options.priority);
    }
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
    return penstock::flow::make<detail::TaskFlow, R, F>(
        {"Guard::flow", where}, handle(), std::move(f),
        checked({options.priority, options.buffer, options.stall}), options.in_flight.value);
  }

  /// Fails the queued tasks and all later ones with `Aborted`, interrupts the running one, and waits
  /// until the resource is destroyed. Inside a stage or one of this guard's tasks it does not wait.
  void close() const { handle()->keeper()->close(); }

 private:
  static detail::AnyResource erase(R resource, const GuardOptions<R>& options) {
    auto object = std::make_shared<R>(std::move(resource));
    const auto bound = [target = object.get()](const std::function<void(R&)>& hook) {
      return hook ? std::function<void()>{[target, hook] { hook(*target); }} : nullptr;
    };
    return {std::move(object), bound(options.prepare), bound(options.recover), bound(options.interrupt)};
  }

  static TaskOptions checked(const TaskOptions& options) {
    require(options.buffer.value > 0, "a task's buffer must hold at least one element");
    require(options.stall >= Duration::zero(), "a task's stall time cannot be negative");
    return options;
  }

  [[nodiscard]] const std::shared_ptr<detail::KeeperHandle>& handle() const {
    if (!handle_) throw Error{"this Guard has been moved from"};
    return handle_;
  }

  std::shared_ptr<detail::KeeperHandle> handle_;
};

}  // namespace penstock
