#pragma once

#include <penstock/core/scheduler/blocking_job.hpp>
#include <penstock/core/stages/in_flight.hpp>
#include <penstock/flow/detail/shared_call.hpp>

#include <memory>
#include <stop_token>
#include <utility>
#include <vector>

namespace penstock::detail {

/// The blocking jobs of one stage. It cancels those that are left when it goes.
class StageJobs {
 public:
  StageJobs();
  StageJobs(StageJobs&&) noexcept;
  ~StageJobs();

  template <class Call>
  auto launch(Context& context, Call&& call) {
    auto job = std::allocate_shared<BlockingCall<Call>>(Recycling<char>{}, std::forward<Call>(call),
                                                        context.label().where, &stop_);
    auto future = job->future();
    submit(std::move(job), context);
    return future;
  }

 private:
  void submit(std::shared_ptr<BlockingJob> job, Context& context);

  std::stop_source stop_;
  std::vector<std::weak_ptr<BlockingJob>> jobs_;
};

/// The `Launch` that makes a blocking job of each element.
template <class F>
struct LaunchBlocking {
  std::shared_ptr<const F> shared;
  StageJobs jobs{};

  template <class In>
  auto operator()(In&& element, Context& context) {
    if constexpr (CallableAsConst<F, In>) {
      return jobs.launch(context, [f = shared, in = std::forward<In>(element)]() mutable {
        return value_or_done(*f, std::move(in));
      });
    } else {
      return jobs.launch(context, [f = shared, in = std::forward<In>(element)](std::stop_token stop) mutable {
        return value_or_done(*f, std::move(in), std::move(stop));
      });
    }
  }
};

template <class In, class Launch, class Ordered>
using WorkInOrderIf = std::conditional_t<Ordered::value, InOrder<In, Launch>, AsReady<In, Launch>>;

template <class In, class F, class Ordered>
struct MapBlocking : InFlight<In, WorkInOrderIf<In, LaunchBlocking<F>, Ordered>> {
  MapBlocking(F f, std::size_t parallelism)
      : MapBlocking::InFlight(parallelism, LaunchBlocking<F>{std::make_shared<const F>(std::move(f))}) {}
};

template <class In, bool Aloud, class F, class Ordered>
auto needs(Generic<MapBlocking, F, Ordered>* /*stage*/) {
  PENSTOCK_NEED_SHARED_CALL("flow::map_blocking", F, In)
  PENSTOCK_NEED(
      "flow::map_blocking: the function must take (element) or (element, std::stop_token), and not be "
      "mutable",
      CallableAsConst<F, In> || CallableAsConst<F, In, std::stop_token>)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Emits `f(element)` in the order of the elements, with up to `parallelism` calls at once on the
/// blocking pool. It is for a function that waits. The calls share `f`, so it cannot be mutable; one
/// that returns nothing gives `Done`. As `f(element, std::stop_token)` it is told when the stream
/// ends or the runtime shuts down. A failure keeps its place in the order.
///
///     source::iota(1, 4) | flow::map_blocking(2, [](int x) { return x * x; })   // 1 4 9
///
/// Emits          when the oldest call has returned
/// Backpressures  until the first demand, and while `parallelism` results are under way or unwanted
/// Completes      when upstream has, and all results are out; fails with a call that throws
/// Cancels        when downstream does; queued calls are withdrawn, and the run waits for the others
/// Holds          `parallelism` elements or results
template <std::move_constructible F>
auto map_blocking(Count parallelism, F f, Where where = Where::current()) {
  require(parallelism.value > 0, "flow::map_blocking needs a parallelism of at least 1");
  return make<detail::MapBlocking, F, std::true_type>({"flow::map_blocking", where}, std::move(f),
                                                      parallelism.value);
}

/// As `map_blocking`, but emits each result as soon as it is ready.
///
///     source::iota(1, 4) | flow::map_blocking_unordered(2, [](int x) { return x * x; }) | sink::sum()
///     // 14
///
/// Emits          when any call has returned
/// Backpressures  until the first demand, and while `parallelism` results are under way or unwanted
/// Completes      when upstream has, and all results are out; fails with a call that throws
/// Cancels        when downstream does; queued calls are withdrawn, and the run waits for the others
/// Holds          `parallelism` elements or results
template <std::move_constructible F>
auto map_blocking_unordered(Count parallelism, F f, Where where = Where::current()) {
  require(parallelism.value > 0, "flow::map_blocking_unordered needs a parallelism of at least 1");
  return make<detail::MapBlocking, F, std::false_type>({"flow::map_blocking_unordered", where}, std::move(f),
                                                       parallelism.value);
}

}  // namespace penstock::flow
