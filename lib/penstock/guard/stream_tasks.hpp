#pragma once

#include <penstock/core/fifo.hpp>
#include <penstock/guard/channel.hpp>
#include <penstock/guard/emitter.hpp>
#include <penstock/guard/keeper.hpp>
#include <penstock/guard/reservation.hpp>
#include <penstock/guard/submitted_task.hpp>

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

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

/// The tasks that one stage has on a guard, oldest first. Each calls `F` with the resource and an
/// element, if there is an `In`. Those still queued when it goes are withdrawn.
template <class R, class F, class... In>
class StreamTasks {
 public:
  using Out = typename decltype(output_of_task<F, R&, In...>())::type;

  StreamTasks(std::shared_ptr<KeeperHandle> guard, F f, const TaskOptions& options)
      : guard_(std::move(guard)),
        shared_(std::make_shared<Shared>(std::move(f), options)),
        priority_(options.priority) {}
  StreamTasks(StreamTasks&&) noexcept = default;
  ~StreamTasks() {
    if (!shared_) return;
    shared_->cancel();
    if (placed_) keeper().withdraw(*placed_);
    while (!open_.empty()) keeper().withdraw(*open_.pop());
  }

  /// Unless it `outlives_failures`, no task starts after one that failed.
  void start(const Context& context, bool outlives_failures) { shared_->open(context, outlives_failures); }
  [[nodiscard]] bool guard_closed() const { return keeper().closed(); }

  /// Keeps a place in the guard's queue for the next `post`.
  void reserve_place(Materializer& materializer) {
    placed_ = std::make_shared<Task>(shared_, priority_);
    reserve_for_first_turn(materializer, guard_->keeper(), placed_);
  }

  void post(const Context& context, In&&... element) {
    if (!awaiting_) awaiting_ = context.waker();
    std::shared_ptr<Task> task = placed_ ? std::move(placed_) : idle_task();
    task->load(std::move(element)...);
    open_.push(std::move(task));
    keeper().post(open_.back());
  }

  /// How many were posted, and have not been forwarded to their end.
  [[nodiscard]] std::size_t open() const { return open_.size(); }

  /// Pushes what has come, as far as there is demand. Stops at a task's failure, and returns that.
  std::exception_ptr forward(auto& next) {
    while (!open_.empty() && next.ready() != Ack::stop) {
      auto entry = shared_->take(next.wants());
      if (!entry) break;
      if (entry->ends_task) idle_.push_back(open_.pop());
      if (open_.empty()) awaiting_ = Waker{};
      if (entry->error) return entry->error;
      if (entry->element) next.push(std::move(*entry->element));
      if (!open_.empty() && !next.context().keep_going()) break;
    }
    return nullptr;
  }

 private:
  // The channel is the base, so that `f` is gone before the channel lets the run end.
  struct Shared : Channel<Out> {
    Shared(F function, const TaskOptions& options) : Channel<Out>(options), f(std::move(function)) {}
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
      if (skipped_) return;  // the stream is ending for a cause of its own
      try {
        shared_->end_task(result_, refusal ? refusal : std::exchange(error_, nullptr));
      } catch (...) {
        result_.reset();
        shared_->end_task(result_, std::current_exception());
      }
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

  [[nodiscard]] Keeper& keeper() const { return *guard_->keeper(); }

  std::shared_ptr<Task> idle_task() {
    if (idle_.empty()) return std::make_shared<Task>(shared_, priority_);
    std::shared_ptr<Task> task = std::move(idle_.back());
    idle_.pop_back();
    return task;
  }

  std::shared_ptr<KeeperHandle> guard_;
  std::shared_ptr<Shared> shared_;
  std::shared_ptr<Task> placed_;
  Fifo<std::shared_ptr<Task>> open_;
  std::vector<std::shared_ptr<Task>> idle_;
  Waker awaiting_;  // while a task is open, the run is waiting and not deadlocked
  int priority_;
};

}  // namespace penstock::detail
