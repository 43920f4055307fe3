#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/support/intrusive_list.hpp>

#include <exception>
#include <memory>

namespace penstock::detail {

/// A task as its guard sees it. Unless it is withdrawn, it gets one `perform` or none, then one `deliver`.
class GuardTask : public Listed<GuardTask> {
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
  friend class GuardLoop;

  int priority_;
  TimePoint queued_at_{};  // only while waits are counted

  std::shared_ptr<GuardTask> refused_;  // itself, from when it leaves the queue until it is told
  std::shared_ptr<GuardTask> self_;     // while it is queued
};

}  // namespace penstock::detail
