#pragma once

#include <penstock/runtime/scheduler.hpp>

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

namespace penstock::detail {

/// Real time. An alarm that a worker sets is that worker's to ring. The clock's own thread rings those of
/// other threads, and those that a worker has left for longer than its scheduler's patience.
class SystemClock final : public Clock {
 public:
  explicit SystemClock(std::shared_ptr<Scheduler> scheduler = std::make_shared<Scheduler>(0))
      : scheduler_(std::move(scheduler)) {}
  ~SystemClock() override;

  [[nodiscard]] TimePoint now() const override { return std::chrono::steady_clock::now(); }
  Alarm set(TimePoint when, Waker waker) override;
  void cancel(Alarm alarm) override;
  [[nodiscard]] bool is_pending(Alarm alarm) const override;
  [[nodiscard]] std::optional<Duration> calendar_offset() const override;

  [[nodiscard]] Scheduler& scheduler() const { return *scheduler_; }

 private:
  /// Returns the alarms that `alarm` is among, and gives it the serial that it has there.
  SteadyAlarms& locate(Alarm& alarm) const;
  void keep_time();

  const std::shared_ptr<Scheduler> scheduler_;
  alignas(64) mutable SteadyAlarms others_;
  alignas(64) std::atomic<TimePoint> sleeping_until_{TimePoint::min()};
  mutable std::atomic<Duration> calendar_offset_{};
  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  std::thread thread_{[this] { keep_time(); }};
};

}  // namespace penstock::detail
