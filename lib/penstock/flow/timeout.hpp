#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/flow/detail/timers.hpp>

#include <exception>
#include <type_traits>

namespace penstock {

/// A stream took longer than one of the timeout operators allows.
struct StreamTimeout : Error {
  using Error::Error;
};

namespace detail {

/// What must happen in time.
enum class Awaiting : unsigned char { first_element, next_element, completion, demand };

std::exception_ptr timed_out(const Context& context, Awaiting what, Duration limit);

template <class In, class What>
struct TimeLimit : Stage<In, In> {
  static constexpr Awaiting what = What::value;
  Duration limit;
  Countdown time{};
  bool awaits = true;

  // The time for which a program was down is not the stream's fault.
  void start(Context& context) {
    context.chain().time != nullptr ? time.begin_once(context, limit) : time.begin(context, limit);
  }

  Ack ready(auto& next) {
    if constexpr (what == Awaiting::demand) {
      if (!awaits && !next.wants()) time.begin(next.context(), limit);
      awaits = !next.wants();
    }
    return awaits && time.ends_stage(next.context()) ? expire(next) : next.ready();
  }

  Ack push(In&& element, auto& next) {
    if (awaits && time.over_by_now(next.context())) return expire(next);
    const Ack answer = next.push(std::move(element));
    if (what == Awaiting::first_element) awaits = false;
    if (what == Awaiting::next_element) time.prolong(next.context(), limit);
    return what == Awaiting::demand && answer == Ack::pause ? ready(next) : answer;
  }

  void complete(auto& next) {
    if (what != Awaiting::demand && awaits && time.over_by_now(next.context())) expire(next);
  }

  Ack expire(auto& next) { return next.fail(timed_out(next.context(), what, limit)); }

  static std::size_t backlog() { return 0; }
  void persist(Archive& archive) {
    time.persist(archive);
    archive(awaits);
  }
};

template <Awaiting What>
auto time_limit(const Label& label, Duration limit) {
  require(limit > Duration::zero(), "a timeout needs a time above zero");
  return flow::make<TimeLimit, std::integral_constant<Awaiting, What>>(label, limit);
}

}  // namespace detail

namespace flow {

/// Fails with `StreamTimeout` unless the first element comes less than `limit` after the start.
///
///     source::tick(10ms) | flow::initial_timeout(15ms) | flow::take(3)   // 0 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does, or when it times out
/// Holds          nothing
/// Pekko          initialTimeout
inline auto initial_timeout(Duration limit, Where where = Where::current()) {
  return detail::time_limit<detail::Awaiting::first_element>({"flow::initial_timeout", where}, limit);
}

/// Fails with `StreamTimeout` unless the stream ends less than `limit` after the start.
///
///     source::tick(10ms) | flow::take(3) | flow::completion_timeout(1s)   // 0 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does, or when it times out
/// Holds          nothing
/// Pekko          completionTimeout
inline auto completion_timeout(Duration limit, Where where = Where::current()) {
  return detail::time_limit<detail::Awaiting::completion>({"flow::completion_timeout", where}, limit);
}

/// Fails with `StreamTimeout` when no element has passed for `limit`, even if it is downstream that
/// is stuck.
///
///     source::tick(10ms) | flow::idle_timeout(15ms) | flow::take(3)   // 0 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does, or when it times out
/// Holds          nothing
/// Pekko          idleTimeout
/// Rx             timeout
inline auto idle_timeout(Duration limit, Where where = Where::current()) {
  return detail::time_limit<detail::Awaiting::next_element>({"flow::idle_timeout", where}, limit);
}

/// Fails with `StreamTimeout` when downstream has wanted nothing for `limit`. A downstream that
/// blocks its thread is seen only across a boundary.
///
///     source::tick(1s) | flow::backpressure_timeout(15ms) | flow::take(3)   // 0 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does, or when it times out
/// Holds          nothing
/// Pekko          backpressureTimeout
inline auto backpressure_timeout(Duration limit, Where where = Where::current()) {
  return detail::time_limit<detail::Awaiting::demand>({"flow::backpressure_timeout", where}, limit);
}

}  // namespace flow
}  // namespace penstock
