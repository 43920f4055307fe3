#include <penstock/runtime/system_clock.hpp>

namespace penstock::detail {

SystemClock::~SystemClock() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void SystemClock::on_earlier_alarm() {
  const std::lock_guard lock{mutex_};

  if (earliest() < sleeping_until_) changed_.notify_one();
}

void SystemClock::keep_time() {
  std::unique_lock lock{mutex_};
  while (!stopping_) {
    sleeping_until_ = earliest();
    changed_.wait_until(lock, sleeping_until_);
    sleeping_until_ = TimePoint::min();
    lock.unlock();
    ring(now());
    lock.lock();
  }
}

}  // namespace penstock::detail
