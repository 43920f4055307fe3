#pragma once

#include <penstock/service/options.hpp>
#include <penstock/service/watch.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

namespace penstock::detail {

/// What any thread may know of a stream of a service.
struct StreamStatus {
  enum Phase : unsigned char { starting, running, restarting, stopping, completed, stopped, failed };

  [[nodiscard]] const char* phase_name() const;
  /// Whether it will not run again by itself.
  [[nodiscard]] bool is_over() const { return phase >= completed; }
  /// Whether one of its stages has kept a thread for longer than `limit`.
  [[nodiscard]] bool is_stuck(Duration limit) const;

  std::string name;
  Phase phase = starting;
  std::uint64_t starts = 0;                      ///< that gave a future
  std::uint64_t failures = 0;                    ///< of runs and of starts
  std::string failure{};                         ///< the latest
  bool has_just_failed = false;                  ///< and has not started since
  std::shared_ptr<Run> run{};                    ///< null unless it runs
  std::shared_ptr<survey::Surveyor> surveyor{};  ///< of its latest run, if that is watched
};

/// Takes one stream through its starts, restarts and stop. All but `status` is for one thread.
class NamedStream {
 public:
  using Start = std::function<std::shared_ptr<Outcome>(const Watch&)>;

  /// `wake` is called, on any thread, when a run has ended.
  NamedStream(const std::string& name, Start start, const RestartPolicy& policy, Duration grace,
              std::function<void()> wake);

  /// Does what is due. Returns when it must be called again at the latest.
  TimePoint tend();
  /// Stops the sources, and lets what is in flight finish.
  void stop();
  /// The same, and then it starts anew.
  void restart();

  [[nodiscard]] StreamStatus status() const;
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  void start();
  void drain();
  void abort();
  void conclude(std::exception_ptr failure);
  std::optional<Duration> wait_before_restart(const std::exception_ptr& failure);
  void enter(StreamStatus::Phase phase);
  [[nodiscard]] std::string subject() const { return "the stream \"" + name_ + '"'; }

  const std::string name_;
  Start start_;
  RestartPolicy::When when_;
  Restarts restarts_;
  Duration grace_;
  std::function<void()> wake_;

  std::shared_ptr<Outcome> outcome_;  // null unless it runs
  TimePoint due_{};                   // its start, or the end of its grace
  bool stop_wanted_ = false;

  mutable std::mutex mutex_;  // the tending thread alone writes `status_`
  StreamStatus status_;
};

}  // namespace penstock::detail
