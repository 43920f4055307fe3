#pragma once

#include <penstock/core/future.hpp>
#include <penstock/guard/detail/task.hpp>
#include <penstock/guard/detail/task_function.hpp>

#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace penstock::detail {

class GuardLoop;

/// Whether a task joins the queue, or is the one after which its guard closes.
enum class Queueing : bool { in_order, last };

/// The part of a `SubmittedTask` that does not depend on its function.
class AnySubmittedTask : public GuardTask, public Producer {
 public:
  void interrupt() noexcept override;
  void cancel() override;
  void add_needs(Needs& needs) override;

 protected:
  AnySubmittedTask(std::shared_ptr<GuardLoop> loop, int priority, bool watches_stop);
  ~AnySubmittedTask();

  static void queue(std::shared_ptr<AnySubmittedTask> task, Queueing how);
  /// What its future is to fail with, or null if the result stands.
  std::exception_ptr take_failure(const std::exception_ptr& refusal);

  std::shared_ptr<GuardLoop> loop_;
  std::exception_ptr error_;
  std::stop_source stop_;
  std::atomic<bool> cancelled_{false};
  std::atomic<bool> delivered_{false};
};

/// A task whose result goes to a future.
template <class R, class F>
class SubmittedTask final : public AnySubmittedTask {
 public:
  using Result = typename TaskResult<F, R&>::type;

  static Future<Result> submit(const std::shared_ptr<GuardLoop>& loop, Queueing how, F f, int priority) {
    auto task = std::allocate_shared<SubmittedTask>(Recycling<char>{}, loop, std::move(f), priority);
    task->promise_.produced_by(task);
    Future<Result> future = task->promise_.future();
    queue(std::move(task), how);
    return future;
  }

  SubmittedTask(std::shared_ptr<GuardLoop> loop, F f, int priority)
      : AnySubmittedTask(std::move(loop), priority, WatchesStop<F, R&>), f_(std::move(f)) {}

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
    const std::exception_ptr failure = take_failure(refusal);
    f_.reset();  // once the future is ready, not even the destructor of a capture is left to run
    const Promise<Result> promise = std::move(promise_);
    if (failure) {
      result_.reset();
      promise.fail(failure);
    } else if constexpr (std::is_void_v<Result>) {
      promise.set();
    } else {
      promise.set(std::move(*result_));
    }
  }

  [[nodiscard]] bool may_wait() const noexcept override { return WatchesStop<F, R&>; }

 private:
  Promise<Result> promise_;
  std::optional<F> f_;
  std::optional<ElementFrom<F, R&>> result_;
};

}  // namespace penstock::detail
