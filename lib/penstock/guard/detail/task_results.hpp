#pragma once

#include <penstock/core/channel/channel.hpp>
#include <penstock/guard/options.hpp>

#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <stop_token>

namespace penstock::detail {

/// The part of `TaskResults` that does not depend on its elements. As a producer it stands for the tasks
/// that its stage has on the guard.
class AnyTaskResults : public Producer, public std::enable_shared_from_this<AnyTaskResults> {
 public:
  explicit AnyTaskResults(Duration stall);
  virtual ~AnyTaskResults();

  /// Ties it to the stage that reads it, before the first task is posted. From now on, the stage's
  /// run is not over until this has gone.
  void open(const Context& context, std::weak_ptr<Producer> guard, bool outlives_failures);
  /// The stage has ended: no further task starts, and `emit` throws `Cancelled`.
  void cancel() override;
  /// The guard is closing: `emit` throws `Aborted`.
  void abort() { stop_.request_stop(); }
  /// Set by `cancel` and `abort`.
  [[nodiscard]] std::stop_token stop_token() const { return stop_.get_token(); }

  void task_posted() { unfinished_.fetch_add(1, std::memory_order_relaxed); }
  /// Returns false if the stream has no use for another task. It asks the run too, which knows of a
  /// cancellation before its stages do.
  [[nodiscard]] bool begin_task();
  /// Throws if the running task has had an element refused, even one that caught that and went on.
  void check_nothing_was_refused() const;
  void task_ended(bool failed);

  void add_needs(Needs& needs) override;

 protected:
  /// Waits for the answer to an element that was emitted, and throws unless that is `accepted`.
  void await(const Future<Offer>& answer);
  void refuse_if_stopped();

 private:
  Lease lease_;
  std::optional<Run::Need> needed_;
  std::weak_ptr<Producer> guard_;
  Duration stall_;
  bool outlives_failures_ = false;
  std::atomic<bool> halted_{false};
  std::atomic<bool> cancelled_{false};
  std::atomic<bool> performing_{false};
  std::atomic<std::size_t> unfinished_{0};
  std::exception_ptr refusal_;  // for the guard's thread only
  std::stop_source stop_;
};

/// Carries what the tasks of one stage give, in order, from the guard's thread to the stage.
template <class T>
class TaskResults : public AnyTaskResults {
 public:
  struct Entry {
    std::optional<T> element{};
    bool ends_task = false;
    std::exception_ptr error{};
  };

  explicit TaskResults(const TaskOptions& options)
      : AnyTaskResults(options.stall),
        channel(std::make_shared<Channel<Entry>>("a task", Bounds::of(options.buffer, 256, sizeof(Entry)))) {}

  /// Waits for room.
  void emit(T element) {
    refuse_if_stopped();
    await(channel->offer({std::optional<T>{std::in_place, std::move(element)}}));
  }

  /// Leaves `result` empty. Never waits: a stage has only so many tasks.
  void end_task(std::optional<T>& result, std::exception_ptr error) noexcept {
    try {
      channel->put({std::exchange(result, std::nullopt), true, std::move(error)});
    } catch (...) {
      result.reset();
      channel->close(std::current_exception());
    }
  }

  const std::shared_ptr<Channel<Entry>> channel;
};

}  // namespace penstock::detail
