#pragma once

#include <penstock/core/scheduler/alarms.hpp>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace penstock::detail {

/// Real time. A thread sleeps until the next alarm is due.
class SystemClock final : public Alarms {
 public:
  ~SystemClock() override;

  [[nodiscard]] TimePoint now() const override { return std::chrono::steady_clock::now(); }

 private:
  void on_earlier_alarm() override;
  void keep_time();

  std::mutex mutex_;
  std::condition_variable changed_;
  TimePoint sleeping_until_ = TimePoint::min();
  bool stopping_ = false;
  std::thread thread_{[this] { keep_time(); }};
};

}  // namespace penstock::detail
