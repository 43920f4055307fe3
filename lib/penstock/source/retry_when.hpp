#pragma once

#include <penstock/core/stages/inner_flow.hpp>
#include <penstock/source/resubscribe.hpp>

#include <cstddef>
#include <exception>
#include <optional>
#include <type_traits>

namespace penstock {

namespace detail {

/// Sends each failure, or the count of completed runs, through a flow whose elements permit runs.
template <class Signal, class Flw>
class SignalledPolicy : public RerunPolicy {
  static constexpr bool retries = std::is_same_v<Signal, std::exception_ptr>;

 public:
  explicit SignalledPolicy(Flw flow) : flow_(std::move(flow)) {}

  static AtShutdown at_shutdown() { return retries ? AtShutdown::cut_short : AtShutdown::complete; }

  std::optional<Duration> after(const Context& context, const std::exception_ptr& failure) {
    if (static_cast<bool>(failure) != retries) return std::nullopt;
    if (!permits_.is_open()) permits_.open(context, flow_);
    if (permits_.feed.room() != Ack::more) return Duration::zero();
    if constexpr (retries) {
      permits_.feed.push(failure);
    } else {
      permits_.feed.push(++runs_);
    }
    return Duration::zero();
  }

  Ack permit(Context& /*context*/, std::exception_ptr& failure) {
    bool permitted = false;
    permits_.inner.poll(Ack::more, [&](const auto& /*permit*/) {
      permitted = true;
      return Ack::pause;
    });
    if (permitted) return Ack::more;
    if (permits_.inner.failure()) failure = permits_.inner.failure();
    return permits_.inner.done() ? Ack::stop : Ack::pause;
  }

 private:
  Flw flow_;
  InnerFlow<Signal, Flw> permits_;
  std::size_t runs_ = 0;
};

}  // namespace detail

/// Sends each failure of `source`, as a `std::exception_ptr`, through `when`, and runs the source
/// again for each element that comes out. `when` must answer or end, so choose failures with
/// `take_while` rather than `filter`. Once it has completed the next failure is passed on, whereas
/// Rx completes and hides it.
///
///     retry_when(source::failed<int>(Error{"down"}), flow::take(2) | flow::delay(1s))
///     // fails: down
///
/// Emits          the elements of each attempt
/// Completes      with the first attempt that does; fails if `when` ends instead of answering
/// Holds          one run of the source, and one of `when`
/// Rx             retryWhen
template <AnySource Src, AnyFlow When>
auto retry_when(Src source, When when, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(When)
  PENSTOCK_NEED("retry_when: the flow must take std::exception_ptr, one for each failure",
                detail::Accepts<typename When::Part, std::exception_ptr>)
  return detail::resubscribe({"retry_when", where}, std::move(source),
                             detail::SignalledPolicy<std::exception_ptr, When>{std::move(when)});
}

/// Each time `source` completes, sends the number of its runs so far through `when`, and runs it
/// again for each element that comes out.
///
///     repeat_when(source::iota(1, 3), flow::take(2) | flow::delay(1s))   // 1 2 1 2 1 2
///
/// Emits          the elements of each run
/// Completes      when `when` does instead of answering; fails if it or a run does
/// Holds          one run of the source, and one of `when`
/// Rx             repeatWhen
template <AnySource Src, AnyFlow When>
auto repeat_when(Src source, When when, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(When)
  PENSTOCK_NEED("repeat_when: the flow must take std::size_t, the number of runs so far",
                detail::Accepts<typename When::Part, std::size_t>)
  return detail::resubscribe({"repeat_when", where}, std::move(source),
                             detail::SignalledPolicy<std::size_t, When>{std::move(when)});
}

}  // namespace penstock
