#pragma once

#include <penstock/connect/monitor.hpp>
#include <penstock/core/log.hpp>
#include <penstock/core/scheduler/engine.hpp>

#include <atomic>
#include <memory>
#include <string>
#include <utility>

namespace penstock::detail {

/// Has `client->run()`, which must not throw, called on a thread of its own. The last future of the stage's
/// run waits until that has returned.
template <class Client>
void run_on_own_thread(const Context& context, std::shared_ptr<Client> client) {
  context.engine().executor().spawn_detached([lease = context.lease(), client = std::move(client)]() mutable {
    std::exchange(client, nullptr)->run();
    lease = Lease{};
  });
}

/// When a client's thread is to stop. Any thread may bring that forward.
class StopTime {
 public:
  [[nodiscard]] TimePoint get() const { return time_; }
  [[nodiscard]] bool has_come() const { return std::chrono::steady_clock::now() >= get(); }

  void set_within(Duration delay) noexcept {
    const TimePoint wanted = std::chrono::steady_clock::now() + delay;
    for (TimePoint known = time_; wanted < known && !time_.compare_exchange_weak(known, wanted);) continue;
  }

 private:
  std::atomic<TimePoint> time_{TimePoint::max()};
};

/// How long the client of a source that has ended waits for its last acknowledgements, at most. They may be
/// held up behind a partial batch that only the source's next run could fill.
inline Duration patience_after(const std::exception_ptr& cause) {
  return std::chrono::seconds{cause ? 0 : 10};
}

/// Tells a monitor of each change of one client's state, and the log of each outage. It is for one thread.
class StateReporter {
 public:
  /// `name` is that of the client's stage.
  StateReporter(ConnectionMonitor monitor, std::string name)
      : monitor_(std::move(monitor)), name_(std::move(name)) {}

  [[nodiscard]] bool is_connected() const { return phase_ == ConnectionState::connected; }

  void connected() {
    if (phase_ == ConnectionState::disconnected) log("has reached its broker");
    change_to({ConnectionState::connected});
  }
  void disconnected(const std::exception_ptr& cause) {
    if (phase_ != ConnectionState::disconnected) log("has no broker, and keeps trying: " + describe(cause));
    change_to({ConnectionState::disconnected, cause});
  }
  void closed(const std::exception_ptr& failure) { change_to({ConnectionState::closed, failure}); }

  void log(const std::string& message) const { log_message(name_ + ' ' + message); }

 private:
  void change_to(const ConnectionState& state) {
    if (std::exchange(phase_, state.phase) != state.phase) monitor_.writer_->post(state);
  }

  ConnectionMonitor monitor_;
  std::string name_;
  ConnectionState::Phase phase_ = ConnectionState::connecting;
};

}  // namespace penstock::detail
