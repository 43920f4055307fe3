#include <penstock/core/backoff.hpp>

#include <penstock/core/log.hpp>

#include <algorithm>
#include <random>
#include <string>

namespace penstock::detail {
namespace {

Duration random_between(Duration low, Duration high) {
  thread_local std::minstd_rand random{std::random_device{}()};
  return Duration{std::uniform_int_distribution{low.count(), high.count()}(random)};
}

Duration share_of(Duration time, double part) {
  const auto share = time * part;  // rounded, so perhaps past the longest time that there is
  return share >= time ? time : std::chrono::duration_cast<Duration>(share);
}

void log_report(const std::string& name, const RestartReport& report) {
  const std::size_t lost = report.lost.value_or(0);
  // A failure that is passed on speaks for itself, but for what it has lost.
  if (lost == 0 && !(report.failure && report.wait)) return;
  std::string message = name + (report.wait ? " restarts" : " gives up");
  if (report.failure) message += " after a failure: " + describe(report.failure);
  if (report.taken > 0) {
    message += " (the run took " + std::to_string(report.taken) + " elements";
    message += lost > 0 ? "; " + std::to_string(lost) + " lost, if it emits one for each)" : ")";
  }
  log_message(message);
}

}  // namespace

Backoff::Backoff(Duration shortest, Duration longest, double jitter)
    : shortest_(shortest), longest_(longest), jitter_(jitter) {
  require(shortest > Duration::zero(), "min_backoff must be above zero");
  require(longest >= shortest, "max_backoff must be at least min_backoff");
  require(jitter >= 0 && jitter <= 1, "jitter must be from 0 to 1");
}

Duration Backoff::wait(std::size_t earlier_waits) const {
  Duration low = shortest_;
  for (; earlier_waits > 0 && low < longest_; --earlier_waits) low = low > longest_ / 2 ? longest_ : 2 * low;
  // At the top the spread lies below the limit, so that those who wait longest still differ.
  low = std::max(shortest_, std::min(low, longest_ - share_of(longest_, jitter_ / (1 + jitter_))));
  return random_between(low, low + std::min(share_of(low, jitter_), longest_ - low));
}

Restarts::Restarts(RestartOptions options, RestartOn on)
    : options_(std::move(options)),
      on_(on),
      backoff_(options_.min_backoff, options_.max_backoff, options_.jitter) {
  require(!options_.reset_after || *options_.reset_after > Duration::zero(),
          "reset_after must be above zero");
}

std::optional<Duration> Restarts::run_ended(const std::string& name, TimePoint now, RestartReport report,
                                            bool needed) {
  if (!report.failure && (!needed || on_ == RestartOn::failure)) return std::nullopt;
  const Duration healthy = std::max<Duration>(options_.max_backoff, std::chrono::minutes{1});
  if (now - began_ >= options_.reset_after.value_or(healthy)) count_ = 0;
  report.restarts = count_;
  if (needed && (!options_.max_restarts || count_ < options_.max_restarts->value)) {
    report.wait = backoff_.wait(count_++);
  }
  if (report.failure || report.wait) {
    options_.on_restart ? options_.on_restart(report) : log_report(name, report);
  }
  return report.wait;
}

}  // namespace penstock::detail
