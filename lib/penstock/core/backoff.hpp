#pragma once

#include <penstock/core/context.hpp>
#include <penstock/core/count.hpp>

#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <utility>

namespace penstock {

/// How one run of a restartable source, flow or sink has ended.
struct RestartReport {
  std::exception_ptr failure{};    ///< null if it completed
  std::size_t restarts = 0;        ///< before this run, since the count was last reset
  std::optional<Duration> wait{};  ///< until the next run; empty if there is none
  std::size_t taken = 0;           ///< elements that a flow or a sink was given in this run
  /// For a flow, how many more elements it took than it emitted: exactly those that were lost, if it
  /// emits one for each.
  std::optional<std::size_t> lost{};
};

struct RestartOptions {
  Duration min_backoff = std::chrono::milliseconds{100};  ///< the first wait, which doubles each time
  Duration max_backoff = std::chrono::seconds{30};        ///< no wait is longer
  double jitter = 0.2;                  ///< a wait is longer by a random share up to this, from 0 to 1
  std::optional<Count> max_restarts{};  ///< then the last run's ending is passed on
  /// A run that lasts this long sets the count and the wait back. By default that is a minute, or
  /// `max_backoff` if that is longer.
  std::optional<Duration> reset_after{};
  /// Told of each restart, and of a failure that none follows. If not given, failures and losses
  /// are logged.
  std::function<void(const RestartReport&)> on_restart{};
};

namespace detail {

/// Waits that double.
class Backoff {
 public:
  /// Refuses values that make no sense.
  Backoff(Duration shortest, Duration longest, double jitter);

  [[nodiscard]] Duration wait(std::size_t earlier_waits) const;

 private:
  Duration shortest_;
  Duration longest_;
  double jitter_;
};

enum class RestartOn : bool { failure, any_ending };

/// Decides on the restarts of one stage or stream, and reports them.
class Restarts {
 public:
  Restarts(RestartOptions options, RestartOn on);

  [[nodiscard]] bool endless() const { return on_ == RestartOn::any_ending && !options_.max_restarts; }
  void run_begins(TimePoint now) { began_ = now; }
  void run_begins(const Context& context) { run_begins(context.now()); }
  /// How long to wait before the next run, if there is one. There is none unless it is `needed`.
  std::optional<Duration> run_ended(const std::string& name, TimePoint now, RestartReport report,
                                    bool needed = true);
  std::optional<Duration> run_ended(const Context& context, RestartReport report, bool needed = true) {
    return run_ended(context.name(), context.now(), std::move(report), needed);
  }

 private:
  RestartOptions options_;
  RestartOn on_;
  Backoff backoff_;
  std::size_t count_ = 0;
  TimePoint began_{};
};

}  // namespace detail
}  // namespace penstock
