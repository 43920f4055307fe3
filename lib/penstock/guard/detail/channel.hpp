#pragma once

#include <penstock/core/context.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/support/spinning.hpp>
#include <penstock/guard/options.hpp>

#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

namespace penstock::detail {

/// The part of a `Channel` that does not depend on its elements.
class AnyChannel {
 public:
  explicit AnyChannel(const TaskOptions& options);
  ~AnyChannel();

  /// Ties it to the stage that reads it, before the first task is posted. From now on, the stage's
  /// run is not over until the channel has gone.
  void open(const Context& context, bool outlives_failures);
  /// The stage has ended: no further task starts, and `emit` throws `Cancelled`.
  void cancel() { stop(State::cancelled); }
  /// The guard is closing: `emit` throws `Aborted`.
  void abort() { stop(State::aborted); }

  [[nodiscard]] const Run* run() const { return run_; }
  /// Set by `cancel` and `abort`.
  [[nodiscard]] std::stop_token stop_token() const { return stop_.get_token(); }

  /// Returns false if the stream has no use for another task. It asks the run too, which knows of a
  /// cancellation before its stages do.
  [[nodiscard]] bool begin_task();
  /// Throws if the running task has had an element refused, even one that caught that and went on.
  void check_nothing_was_refused() const;

 protected:
  using Lock = std::unique_lock<BriefMutex>;

  void await_room(Lock& lock);
  void added(Lock& lock, bool failure);
  void removed(Lock& lock);

  BriefMutex mutex_;

 private:
  enum class State : unsigned char { open, cancelled, aborted };
  struct Room;

  void stop(State state);

  Lease lease_;
  Run* run_ = nullptr;
  Waker reader_;
  std::size_t size_ = 0;
  std::size_t limit_;
  Duration stall_;
  State state_ = State::open;
  bool writer_waits_ = false;
  bool outlives_failures_ = false;
  std::atomic<bool> halted_{false};
  std::exception_ptr refusal_;  // for the guard's thread only
  std::unique_ptr<Room> room_;  // made for the first wait
  std::stop_source stop_;
};

/// Carries what the tasks of one stage give, in order, from the guard's thread to the stage.
template <class T>
class Channel : public AnyChannel {
 public:
  struct Entry {
    std::optional<T> element{};
    bool ends_task = false;
    std::exception_ptr error{};
  };

  using AnyChannel::AnyChannel;

  /// Waits for room.
  void emit(T element) {
    Lock lock{mutex_};
    await_room(lock);
    entries_.push({std::optional<T>{std::in_place, std::move(element)}});
    added(lock, false);
  }

  /// Leaves `result` empty. Never waits: a stage has only so many tasks.
  void end_task(std::optional<T>& result, std::exception_ptr error) {
    const bool failure = error != nullptr;
    Entry entry{std::exchange(result, std::nullopt), true, std::move(error)};
    Lock lock{mutex_};
    entries_.push(std::move(entry));
    added(lock, failure);
  }

  /// The next entry, unless it has an element and there is no demand. The stage is woken whenever
  /// the channel stops being empty.
  std::optional<Entry> take(bool demand) {
    Lock lock{mutex_};
    if (entries_.empty() || (entries_.front().element && !demand)) return std::nullopt;
    std::optional<Entry> entry{entries_.pop()};
    removed(lock);
    return entry;
  }

 private:
  Fifo<Entry> entries_;
};

}  // namespace penstock::detail
