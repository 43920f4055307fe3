#pragma once

#include <penstock/core/engine/engine.hpp>
#include <penstock/core/in_flight.hpp>
#include <penstock/flow/detail/shared_call.hpp>

#include <memory>
#include <stop_token>
#include <utility>
#include <vector>

namespace penstock::detail {

/// The `Launch` that makes a blocking job of each element. It cancels those that are left when it goes.
template <class F>
class LaunchBlocking {
 public:
  LaunchBlocking(F f, const Where& where) : f_(std::make_shared<const F>(std::move(f))), where_(where) {}
  LaunchBlocking(LaunchBlocking&&) noexcept = default;
  ~LaunchBlocking() {
    // The newest first, or a job that stops would make way for one that is about to be withdrawn.
    for (; !jobs_.empty(); jobs_.pop_back()) {
      if (const auto job = jobs_.back().lock()) job->cancel();
    }
  }

  template <class In>
  auto operator()(In element, Context& context) {
    if constexpr (CallableAsConst<F, In>) {
      return launch(context,
                    [f = f_, in = std::move(element)]() mutable { return value_or_done(*f, std::move(in)); });
    } else {
      return launch(context, [f = f_, in = std::move(element)](std::stop_token stop) mutable {
        return value_or_done(*f, std::move(in), std::move(stop));
      });
    }
  }

 private:
  template <class Call>
  auto launch(Context& context, Call call) {
    auto job = std::make_shared<BlockingCall<Call>>(std::move(call), where_);
    auto future = job->future();
    job->hold(context.lease());
    if (jobs_.size() == jobs_.capacity()) std::erase_if(jobs_, [](const auto& old) { return old.expired(); });
    jobs_.emplace_back(job);
    context.engine().blocking_pool().submit(std::move(job));
    return future;
  }

  std::shared_ptr<const F> f_;
  Where where_;
  std::vector<std::weak_ptr<BlockingJob>> jobs_;
};

template <class F, class In>
concept BlocksOn = CallableAsConst<F, In> || CallableAsConst<F, In, std::stop_token>;

template <class In, class Launch, class Ordered>
using WorkInOrderIf = std::conditional_t<Ordered::value, InOrder<In, Launch>, AsReady<In, Launch>>;

template <class In, class F, class Ordered>
  requires BlocksOn<F, In>
struct MapBlocking : InFlight<In, WorkInOrderIf<In, LaunchBlocking<F>, Ordered>> {
  MapBlocking(F f, std::size_t parallelism, const Where& where)
      : MapBlocking::InFlight(parallelism, LaunchBlocking<F>{std::move(f), where}) {}
};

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
  return detail::make_shared_call<detail::MapBlocking, true>({"flow::map_blocking", where}, std::move(f),
                                                             parallelism.value, where);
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
  return detail::make_shared_call<detail::MapBlocking, false>({"flow::map_blocking_unordered", where},
                                                              std::move(f), parallelism.value, where);
}

}  // namespace penstock::flow
