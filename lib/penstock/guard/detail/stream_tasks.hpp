#pragma once

#include <penstock/core/fifo.hpp>
#include <penstock/core/materializer.hpp>
#include <penstock/guard/detail/handle.hpp>
#include <penstock/guard/detail/task.hpp>
#include <penstock/guard/detail/task_function.hpp>
#include <penstock/guard/detail/task_results.hpp>
#include <penstock/guard/emitter.hpp>

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// A function that a stream can run on a guard: it returns its result, or emits.
template <class F, class... Args>
concept StreamTask = std::move_constructible<F> && (ReturningTask<F, Args...> || Emits<F, Args...>);

template <class F, class... Args>
auto output_of_task() {
  if constexpr (ReturningTask<F, Args...>) {
    return std::type_identity<ElementFrom<F, Args...>>{};
  } else {
    return std::type_identity<EmittedBy<F>>{};
  }
}

/// The tasks that one stage has on a guard. Those still queued when it goes are withdrawn.
class AnyStreamTasks {
 public:
  /// Unless it `outlives_failures`, no task starts after one that failed.
  void start(const Context& context, bool outlives_failures);
  [[nodiscard]] bool guard_closed() const;
  /// How many were posted, and have not been forwarded to their end.
  [[nodiscard]] std::size_t open() const { return open_; }

 protected:
  AnyStreamTasks(std::shared_ptr<GuardHandle> guard, std::shared_ptr<AnyTaskResults> results);
  AnyStreamTasks(AnyStreamTasks&&) noexcept;
  ~AnyStreamTasks();

  [[nodiscard]] const std::shared_ptr<AnyTaskResults>& results() const { return results_; }
  /// Makes `task` the spare one, and keeps its place in the queue until the stream has had its first turn.
  void reserve(Materializer& materializer, std::shared_ptr<GuardTask> task);
  /// A task that is not open, or null.
  std::shared_ptr<GuardTask> take_spare();
  void open_newest(std::shared_ptr<GuardTask> task);
  void close_oldest() { --open_; }

 private:
  std::shared_ptr<GuardHandle> guard_;
  std::shared_ptr<AnyTaskResults> results_;
  Fifo<std::shared_ptr<GuardTask>> tasks_;  // the spare ones, then the open ones from the oldest
  std::size_t open_ = 0;
};

/// Each task calls `F` with the resource and an element, if there is an `In`.
template <class R, class F, class... In>
class StreamTasks : public AnyStreamTasks {
 public:
  using Out = typename decltype(output_of_task<F, R&, In...>())::type;

  StreamTasks(std::shared_ptr<GuardHandle> guard, F f, const TaskOptions& options)
      : AnyStreamTasks(std::move(guard), std::make_shared<Shared>(std::move(f), options)),
        priority_(options.priority) {}

  StreamTasks(StreamTasks&&) noexcept = default;
  ~StreamTasks() {
    if (results()) channel().wake_reader();  // which leaves no waker behind
  }

  /// Keeps a place in the guard's queue for the first `post`.
  void reserve_place(Materializer& materializer) { reserve(materializer, new_task()); }

  void post(const Context& context, In&&... element) {
    std::shared_ptr<GuardTask> task = take_spare();
    if (!task) task = new_task();
    static_cast<Task&>(*task).load(std::move(element)...);
    open_newest(std::move(task));
    if (open() == 1) channel().await(context);
  }

  /// Pushes what has come, as far as there is demand. Stops at a task's failure, and returns that.
  std::exception_ptr forward(auto& next) {
    return forward(next, [](const Out& /*result*/) {});
  }
  /// The same, and `look` sees each element first.
  std::exception_ptr forward(auto& next, auto look) {
    while (open() > 0 && next.ready() != Ack::stop) {
      auto entry =
          channel().take(next.context(), [&](const auto& first) { return !first.element || next.wants(); });
      if (!entry) {
        if (channel().drained()) std::rethrow_exception(*channel().ending());  // a result could not be kept
        break;
      }
      if (entry->ends_task) close_oldest();
      if (entry->error) return entry->error;
      if (entry->element) {
        look(std::as_const(*entry->element));
        next.push(std::move(*entry->element));
      }
      if (open() > 0 && !next.context().keep_going()) break;
    }
    return nullptr;
  }

 private:
  // The results are the base, so that `f` is gone before they let the run end.
  struct Shared : TaskResults<Out> {
    Shared(F function, const TaskOptions& options) : TaskResults<Out>(options), f(std::move(function)) {}
    F f;
  };

  /// It is used again as soon as its end is in the channel, so the guard changes nothing of it after that.
  class Task final : public GuardTask {
   public:
    Task(std::shared_ptr<Shared> shared, int priority) : GuardTask(priority), shared_(std::move(shared)) {}

    void load(In&&... element) { element_.emplace(std::move(element)...); }

    bool perform(void* resource) noexcept override {
      skipped_ = !shared_->begin_task();
      if (skipped_) return true;
      try {
        std::apply([&](In&... element) { call(*static_cast<R*>(resource), std::move(element)...); },
                   *element_);
      } catch (...) {
        error_ = std::current_exception();
      }
      return !error_;
    }

    void deliver(const std::exception_ptr& refusal) noexcept override {
      element_.reset();
      shared_->task_ended(refusal || error_);
      if (skipped_) return;  // the stream is ending for a cause of its own
      shared_->end_task(result_, refusal ? refusal : std::exchange(error_, nullptr));
    }

    [[nodiscard]] bool may_wait() const noexcept override { return emits || WatchesStop<F, R&, In...>; }
    void interrupt() noexcept override { shared_->abort(); }

   private:
    static constexpr bool emits = !ReturningTask<F, R&, In...>;

    void call(R& resource, In&&... element) {
      if constexpr (emits) {
        Emitter<Out> out{*shared_};
        std::invoke(shared_->f, resource, std::move(element)..., out);
        shared_->check_nothing_was_refused();
      } else {
        const auto token = [this] { return shared_->stop_token(); };
        result_.emplace(invoke_for_element(shared_->f, token, resource, std::move(element)...));
      }
    }

    std::shared_ptr<Shared> shared_;
    std::optional<std::tuple<In...>> element_;
    std::optional<Out> result_;
    std::exception_ptr error_;
    bool skipped_ = false;
  };

  Channel<typename Shared::Entry>& channel() const { return *static_cast<Shared&>(*results()).channel; }

  [[nodiscard]] std::shared_ptr<GuardTask> new_task() const {
    return std::make_shared<Task>(std::static_pointer_cast<Shared>(results()), priority_);
  }

  int priority_;
};

}  // namespace penstock::detail
