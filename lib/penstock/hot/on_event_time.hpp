#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/flow/map.hpp>
#include <penstock/graph/also_to.hpp>
#include <penstock/hot/detail/paced.hpp>
#include <penstock/hot/detail/watermark.hpp>
#include <penstock/hot/event_time.hpp>
#include <penstock/hot/join_by_key.hpp>
#include <penstock/hot/window_by_time.hpp>

#include <utility>

namespace penstock {

namespace detail {

template <class F, class Between, class Flw>
auto on_event_time(const Label& label, F time_of, Between between, Flw flow, flow::EventTimeOptions options,
                   bool diverts) {
  require(options.disorder >= Duration::zero(), "flow::on_event_time cannot allow a negative disorder");
  require(options.idle > Duration::zero(), "flow::on_event_time needs an idle time above zero");
  require(options.max_held.value > 0, "flow::on_event_time needs a max_held of at least 1");
  return between(flow::make<Watermark, F>(label, std::move(time_of), std::move(options), diverts)) |
         Blueprint{Paced<typename Flw::Part>{label, std::move(flow).part(), Pacing::alone}};
}

}  // namespace detail

namespace flow {

/// Runs `timed`, which may be any flow, with `time_of(event)` in place of the stream's clock. The result is
/// what input sorted by time would give, if no event is more than `disorder` older than one before it. One
/// that is older still is `late`. The stages of `timed` share one actor; `by_key` gives it more.
///
///     source::from(std::vector{2, 1, 61}) |
///         flow::on_event_time([](int x) { return x * 1s; },
///                             flow::window_by_time(Windows::tumbling(1min), 0, std::plus{}),
///                             {.disorder = 5s}) |
///         flow::map([](Window<int> window) { return window.value; })   // 3 61
///
/// Emits          what `timed` does; all that is due by an event's time goes before that event
/// Backpressures  when `timed` does
/// Completes      when `timed` does; after upstream has ended, the clock goes from timer to timer
/// Cancels        when `timed` does
/// Holds          what `timed` does, and unless that takes any order the events of the last `disorder`
template <std::move_constructible F, AnyFlow Timed>
auto on_event_time(F time_of, Timed timed, EventTimeOptions options = {}, Where where = Where::current()) {
  return detail::on_event_time(
      {"flow::on_event_time", where}, std::move(time_of), [](auto head) { return head; }, std::move(timed),
      std::move(options), false);
}

/// The same, with no option but what becomes of late events.
///
///     source::from(std::vector{2, 1, 3}) |
///         flow::on_event_time([](int x) { return x * 1s; }, flow::identity(), Late::skip({}))   // 2 3
///
/// Holds          one event, and what `timed` does
template <std::move_constructible F, AnyFlow Timed, std::same_as<Late> Rule>
auto on_event_time(F time_of, Timed timed, Rule late, Where where = Where::current()) {
  return on_event_time(std::move(time_of), std::move(timed), {.late = std::move(late)}, where);
}

/// The same, with the late events going to a sink, whose materialized value it has.
///
///     source::from(std::vector{2, 1, 3}) |
///         flow::on_event_time([](int x) { return x * 1s; }, flow::identity(), {}, sink::ignore())   // 2 3
///
/// Backpressures  also until the sink has taken its event
/// Holds          also one event for the sink
template <std::move_constructible F, AnyFlow Timed, AnySink Snk>
auto on_event_time(F time_of, Timed timed, EventTimeOptions options, Snk late,
                   Where where = Where::current()) {
  const auto divert = [&](auto head) {
    const auto value_of = [](auto event) { return *std::move(event.value); };
    const auto is_late = [](const auto& event) { return event.ahead == detail::diverted; };
    return std::move(head) | divert_to(map(value_of, where) | std::move(late), is_late, where);
  };
  return detail::on_event_time({"flow::on_event_time", where}, std::move(time_of), divert, std::move(timed),
                               std::move(options), true);
}

}  // namespace flow
}  // namespace penstock
