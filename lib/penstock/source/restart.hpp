#pragma once

#include <penstock/core/backoff.hpp>
#include <penstock/source/resubscribe.hpp>

namespace penstock::detail {

struct RestartPolicy : RerunPolicy {
  Restarts restarts;

  [[nodiscard]] AtShutdown at_shutdown() const {
    return restarts.endless() ? AtShutdown::complete : AtShutdown::cut_short;
  }
  void run_begins(const Context& context) { restarts.run_begins(context); }
  std::optional<Duration> after(const Context& context, const std::exception_ptr& failure) {
    return restarts.run_ended(context, {.failure = failure});
  }
};

}  // namespace penstock::detail

namespace penstock::source {

/// Runs `inner` again whenever it completes or fails, after a wait that doubles each time. A run
/// that lasts for `options.reset_after` sets the count and the wait back.
///
///     source::restart(source::iota(1, 3), {.min_backoff = 1s, .max_restarts = 2})   // 1 2 1 2 1 2
///
/// Emits          the elements of each run
/// Completes      as the last run does, after `options.max_restarts`
/// Holds          one run of the source
/// Pekko          RestartSource.withBackoff
template <AnySource Src>
auto restart(Src inner, RestartOptions options = {}, Where where = Where::current()) {
  return detail::resubscribe({"source::restart", where}, std::move(inner),
                             detail::RestartPolicy{{}, {std::move(options), detail::RestartOn::any_ending}});
}

/// As `source::restart`, but only when `inner` fails.
///
///     source::restart_on_failure(source::iota(1, 3), {.max_restarts = 5})   // 1 2
///
/// Emits          the elements of each run
/// Completes      with the first run that does; fails as the last run does, after `options.max_restarts`
/// Holds          one run of the source
/// Pekko          RestartSource.onFailuresWithBackoff
template <AnySource Src>
auto restart_on_failure(Src inner, RestartOptions options = {}, Where where = Where::current()) {
  return detail::resubscribe({"source::restart_on_failure", where}, std::move(inner),
                             detail::RestartPolicy{{}, {std::move(options), detail::RestartOn::failure}});
}

}  // namespace penstock::source
