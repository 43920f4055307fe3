#pragma once

#include <penstock/core/stages/inner_flow.hpp>
#include <penstock/core/stages/restarting.hpp>

#include <algorithm>
#include <cstddef>

namespace penstock::detail {

template <class In, class Flw>
class FlowRunner {
 public:
  using Out = ElementOf<Flw, In>;

  explicit FlowRunner(Flw flow) : flow_(std::move(flow)) {}

  Feed<In>& feed() { return run_.feed; }
  void open(const Context& context) { run_.open(context, flow_); }
  bool released(const Context& context) { return run_.inner.released(context); }

  bool advance(auto& next) {
    run_.inner.poll(next.ready(), [&](Out&& element) {
      ++emitted_;
      return next.push(std::move(element));
    });
    return run_.inner.done();
  }
  RestartReport close(std::size_t taken) {
    RestartReport report{.failure = run_.inner.failure(), .taken = taken};
    report.lost = taken - std::min(taken, std::exchange(emitted_, 0));
    run_.inner.reset();
    return report;
  }

 private:
  Flw flow_;
  InnerFlow<In, Flw> run_;
  std::size_t emitted_ = 0;
};

template <class In, class Flw>
struct RestartFlow : Restarting<In, FlowRunner<In, Flw>> {
  using Restarting<In, FlowRunner<In, Flw>>::Restarting;
};

template <class In, bool Aloud, class Flw>
auto needs(Generic<RestartFlow, Flw>* /*stage*/) {
  PENSTOCK_NEED_ACCEPTED(typename Flw::Part, In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Runs `inner` again whenever it ends before upstream has, after a wait that doubles each time.
/// The elements inside a run that fails are lost: they are counted, and logged or told to
/// `options.on_restart`. A failure with no input left to go on with is passed on, as is upstream's.
///
///     source::iota(1, 5) | flow::restart(flow::take(2) | flow::fold(0, std::plus{}), {.max_restarts = 1})
///     // 3 7
///
/// Emits          what each run does
/// Backpressures  when the run does, and between runs
/// Completes      when upstream and then the run have; as the last run does, after `options.max_restarts`
/// Cancels        when downstream does, or after the last run
/// Holds          one run of the flow, and up to 64 elements on their way into it
/// Pekko          RestartFlow.withBackoff
template <AnyFlow Flw>
auto restart(Flw inner, RestartOptions options = {}, Where where = Where::current()) {
  return make<detail::RestartFlow, Flw>({"flow::restart", where}, std::move(inner),
                                        detail::Restarts{std::move(options), detail::RestartOn::any_ending});
}

/// As `flow::restart`, but only when `inner` fails.
///
///     source::iota(1, 5) | flow::restart_on_failure(flow::map([](int x) {
///       return x == 2 ? throw Error{"bad"} : x;
///     }))   // 1 3 4
///
/// Emits          what each run does
/// Backpressures  when the run does, and between runs
/// Completes      when a run does; fails as the last run does, after `options.max_restarts`
/// Cancels        when downstream does, or after the last run
/// Holds          one run of the flow, and up to 64 elements on their way into it
/// Pekko          RestartFlow.onFailuresWithBackoff
template <AnyFlow Flw>
auto restart_on_failure(Flw inner, RestartOptions options = {}, Where where = Where::current()) {
  return make<detail::RestartFlow, Flw>({"flow::restart_on_failure", where}, std::move(inner),
                                        detail::Restarts{std::move(options), detail::RestartOn::failure});
}

}  // namespace penstock::flow
