#pragma once

#include <penstock/core/elements.hpp>
#include <penstock/core/future.hpp>
#include <penstock/guard/keeper.hpp>

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// A function that needs a `std::stop_token` after its other arguments.
template <class F, class... Args>
concept WatchesStop = !std::invocable<F&, Args...> && std::invocable<F&, Args..., std::stop_token>;

/// A function that returns its result, if it has one, rather than emit.
template <class F, class... Args>
concept ReturningTask = std::invocable<F&, Args...> || WatchesStop<F, Args...>;

template <class F, class... Args>
struct TaskResult : std::type_identity<ResultOf<F, Args...>> {};
template <class F, class... Args>
  requires WatchesStop<F, Args...>
struct TaskResult<F, Args...> : std::type_identity<ResultOf<F, Args..., std::stop_token>> {};

/// What a task gives, as an element: `Done` if that is nothing.
template <class F, class... Args>
using ElementFrom = std::conditional_t<std::is_void_v<typename TaskResult<F, Args...>::type>, Done,
                                       typename TaskResult<F, Args...>::type>;

/// Calls `f(args...)`, with the result of `token()` if it needs that.
template <class F, class... Args>
ElementFrom<F, Args...> invoke_for_element(F& f, [[maybe_unused]] auto token, Args&&... args) {
  if constexpr (WatchesStop<F, Args...>) {
    return invoke_for_element(f, nullptr, std::forward<Args>(args)..., token());
  } else if constexpr (std::is_void_v<ResultOf<F, Args...>>) {
    std::invoke(f, std::forward<Args>(args)...);
    return Done{};
  } else {
    return std::invoke(f, std::forward<Args>(args)...);
  }
}

/// A task whose result goes to a future.
template <class R, class F>
class SubmittedTask final : public GuardTask, public Producer {
 public:
  using Result = typename TaskResult<F, R&>::type;

  using Queueing = void (Keeper::*)(std::shared_ptr<GuardTask>);

  static Future<Result> submit(const std::shared_ptr<Keeper>& keeper, Queueing queue, F f, int priority) {
    auto task = std::allocate_shared<SubmittedTask>(Recycling<char>{}, keeper, std::move(f), priority);
    task->promise_.produced_by(task);
    Future<Result> future = task->promise_.future();
    std::invoke(queue, *keeper, std::move(task));
    return future;
  }

  SubmittedTask(std::shared_ptr<Keeper> keeper, F f, int priority)
      : GuardTask(priority), keeper_(std::move(keeper)), f_(std::move(f)) {}

  bool perform(void* resource) noexcept override {
    try {
      result_.emplace(invoke_for_element(
          *f_, [this] { return stop_.get_token(); }, *static_cast<R*>(resource)));
    } catch (...) {
      error_ = std::current_exception();
    }
    return !error_;
  }

  void deliver(const std::exception_ptr& refusal) noexcept override {
    f_.reset();  // once the future is ready, not even the destructor of a capture is left to run
    const Promise<Result> promise = std::move(promise_);
    if (cancelled_.load(std::memory_order_relaxed)) {
      result_.reset();
      promise.fail(std::make_exception_ptr(Cancelled{"the task was cancelled"}));
    } else if (!result_) {
      promise.fail(refusal ? refusal : std::exchange(error_, nullptr));
    } else if constexpr (std::is_void_v<Result>) {
      promise.set();
    } else {
      promise.set(std::move(*result_));
    }
  }

  [[nodiscard]] bool may_wait() const noexcept override { return WatchesStop<F, R&>; }
  void interrupt() noexcept override { stop_.request_stop(); }

  void cancel() override {
    cancelled_.store(true, std::memory_order_relaxed);
    keeper_->withdraw(*this) ? deliver(nullptr) : interrupt();
  }

  void before_waiting() override { keeper_->refuse_to_wait_in_a_task("another task of the same guard"); }

 private:
  std::shared_ptr<Keeper> keeper_;
  Promise<Result> promise_;
  std::optional<F> f_;
  std::optional<ElementFrom<F, R&>> result_;
  std::exception_ptr error_;
  std::stop_source stop_ = WatchesStop<F, R&> ? std::stop_source{} : std::stop_source{std::nostopstate};
  std::atomic<bool> cancelled_{false};
};

}  // namespace penstock::detail
