#pragma once

#include <penstock/core/clock.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <vector>

namespace penstock::detail {

/// A task as its guard sees it. Unless it is withdrawn, it gets one `perform` or none, then one `deliver`.
class GuardTask {
 public:
  explicit GuardTask(int priority) : priority_(priority) {}
  GuardTask(const GuardTask&) = delete;
  GuardTask& operator=(const GuardTask&) = delete;

  /// Calls the user's function, and keeps what it gave. Returns false if it threw.
  virtual bool perform(void* resource) noexcept = 0;
  /// Hands on what `perform` kept, or else `refusal`, the reason why it was never called.
  virtual void deliver(const std::exception_ptr& refusal) noexcept = 0;
  /// Whether `perform` may wait for something that `interrupt` ends.
  [[nodiscard]] virtual bool may_wait() const noexcept { return false; }
  /// Says, from another thread, that the guard is closing.
  virtual void interrupt() noexcept {}

  [[nodiscard]] int priority() const { return priority_; }
  [[nodiscard]] bool queued() const { return self_ != nullptr; }

  /// It only keeps a place in the queue: nothing behind it may start, and neither may it.
  bool reserved = false;
  /// Its place was cancelled with the rest of the queue, so it is refused when it is posted.
  bool revoked = false;

 protected:
  ~GuardTask() = default;

 private:
  friend class Mailbox;

  int priority_;
  TimePoint queued_at_{};  // only while waits are counted
  GuardTask* ahead_ = nullptr;
  GuardTask* behind_ = nullptr;
  std::shared_ptr<GuardTask> self_;  // while it is queued
};

struct PriorityLoad {
  int priority = 0;
  std::size_t queued = 0;     ///< now
  std::uint64_t started = 0;  ///< of those queued since counting began
  Duration waited{};          ///< by those, in all
  Duration longest_wait{};
};

/// Tasks in the order in which they will run: highest priority first, and first come among equals.
/// It has no lock of its own.
class Mailbox {
 public:
  explicit Mailbox(std::size_t capacity) : capacity_(capacity) {}
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox();

  [[nodiscard]] bool has_room_for(int priority) const;
  void add(std::shared_ptr<GuardTask> task);
  /// `task` must be queued here.
  std::shared_ptr<GuardTask> remove(GuardTask& task);
  /// The task whose turn it is, or null.
  [[nodiscard]] GuardTask* first() const { return levels_.empty() ? nullptr : levels_.back().first; }
  /// Removes that task in order to run it.
  std::shared_ptr<GuardTask> take_first();

  /// Highest priority first. Waits are counted from the first call on.
  std::vector<PriorityLoad> load();

 private:
  struct Level {
    int priority = 0;
    std::size_t size = 0;
    GuardTask* first = nullptr;
    GuardTask* last = nullptr;
  };

  std::vector<Level> levels_;  // rising, and none empty
  std::size_t size_ = 0;
  std::size_t capacity_;
  std::unique_ptr<std::map<int, PriorityLoad>> waits_;
};

}  // namespace penstock::detail
