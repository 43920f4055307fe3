#include <penstock/testkit/expectation.hpp>

#include <penstock/core/scheduler/waiting.hpp>

#include <thread>

void penstock::detail::tell_stage(std::mutex& mutex, const Waker& waker,
                                  const std::function<void()>& change) {
  {
    const std::lock_guard lock{mutex};
    change();
    waker.wake();
  }
  if (Pump::current() != nullptr) testkit::let_settle();
}

namespace penstock::testkit {

using namespace std::chrono_literals;

Unexpected::Unexpected(const std::string& expected, const std::string& seen, const Where& where)
    : Error(describe(detail::Label{"the probe", where}) + " expected " + expected + ", but saw " +
            (seen == expected ? "another value that prints the same" : seen)) {}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  if (auto* pump = detail::Pump::current()) return pump->settle_until(condition, deadline);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(100us);
  }
  return true;
}

void let_settle() {
  if (auto* pump = detail::Pump::current()) {
    pump->settle_until([] { return true; }, TimePoint::max());
  } else {
    std::this_thread::sleep_for(50ms);
  }
}

}  // namespace penstock::testkit
