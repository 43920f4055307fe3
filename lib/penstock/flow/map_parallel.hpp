#pragma once

#include <penstock/core/channel/ring_ends.hpp>
#include <penstock/core/channel/workload.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/flow/detail/work_ring.hpp>

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace penstock::detail {

template <class In, class F, class Ordered>
class MapParallel : public Stage<In, typename WorkRing<In, F>::Out> {
 public:
  static constexpr bool stateless = true;
  static constexpr bool outlasts_element = true;

  MapParallel(F f, std::size_t workers) : workers_(workers), f_(std::move(f)) {}

  void start(Context& context) { ring_ = std::make_shared<Slots>(std::move(f_), workers_, context); }
  void end(const std::exception_ptr& /*cause*/) {
    if (ring_) ring_->dismiss();
  }
  [[nodiscard]] bool holding() const { return !pending_.empty(); }

  Ack push(In&& element, auto& next) {
    Slots& ring = *ring_;
    while (!ring[end_].vacant()) ++end_;  // past a slow element that others have overtaken
    const std::size_t bytes = scale_.weigh(element);
    ring[end_].fill(std::move(element));
    pending_.push({&ring[end_], end_, bytes});
    bytes_ += bytes;
    ring.publish(++end_, next.context());
    return room();
  }

  Ack ready(auto& next) {
    Context& context = next.context();
    asked_ = asked_ || next.wants();
    while (has_result()) {
      if (const std::exception_ptr* error = pending_.front().slot->error()) {
        if (context.supervise(*error) == Directive::stop) return next.fail(*error);
      } else if (!next.wants()) {
        break;
      } else if (next.push(std::move(pending_.front().slot->result())) == Ack::stop) {
        return Ack::stop;
      }
      const Pending spent = pending_.pop();
      if constexpr (Weighed<typename Slots::Out>) {
        ring_->result_taken(spent.slot->weight(), pending_.empty() ? end_ : pending_.front().position,
                            context);
      }
      spent.slot->vacate();
      bytes_ -= spent.bytes;
      if (!context.keep_going()) break;
    }
    return room();
  }

  [[nodiscard]] std::size_t backlog() const
    requires(Ordered::value)
  {
    return pending_.size();
  }

 private:
  using Slots = WorkRing<In, F>;
  struct Pending {
    typename Slots::Slot* slot;
    WorkerPool::Position position;
    std::size_t bytes;
  };

  [[nodiscard]] Ack room() const {
    const std::size_t count = pending_.size();
    const bool fits = (count < workers_ && (count < 2 || bytes_ < Workload::most_bytes)) ||
                      (count < ring_->window() && bytes_ < buffer_bytes);
    return asked_ && fits ? Ack::more : Ack::pause;
  }

  /// Whether the front of `pending_` is done. If not, the next result wakes the stage.
  bool has_result() {
    if (front_is_done()) return true;
    ring_->await_result();
    if constexpr (!Ordered::value) {
      for (std::size_t i = 0, done = 0; i < pending_.size(); ++i) {
        if (pending_[i].slot->done()) std::swap(pending_[done++], pending_[i]);
      }
    }
    return front_is_done();
  }
  bool front_is_done() { return !pending_.empty() && pending_.front().slot->done(); }

  std::size_t workers_;
  F f_;  // until the start
  std::shared_ptr<Slots> ring_;
  Fifo<Pending> pending_;
  WorkerPool::Position end_ = 0;
  Scale scale_;
  std::size_t bytes_ = 0;  // of the elements
  bool asked_ = false;
};

template <class In, bool Aloud, class F, class Ordered>
auto needs(Generic<MapParallel, F, Ordered>* /*stage*/) {
  PENSTOCK_NEED_SHARED_CALL("flow::map_parallel", F, In)
  PENSTOCK_NEED_FUNCTION("flow::map_parallel", "the function", "(element)", const F, In)
  return Met{};
}

inline constexpr std::size_t most_workers = 1024;

}  // namespace penstock::detail

namespace penstock::flow {

/// Emits `f(element)` in the order of the elements, with up to `parallelism` calls at once on the
/// threads that run streams. It is for a function that computes, and pays from about a microsecond a
/// call. The calls share `f`, so it cannot be mutable; one that returns nothing gives `Done`. A
/// failure keeps its place in the order, and `f` may have seen later elements by then.
///
///     source::iota(1, 4) | flow::map_parallel(2, [](int x) { return x * x; })   // 1 4 9
///
/// Emits          when the oldest call has returned
/// Backpressures  until the first demand, and while it holds about 400 µs of work for each worker
/// Completes      when upstream has, and all results are out; fails with a call that throws
/// Cancels        when downstream does; the run waits for the calls that have begun
/// Holds          at most 1,024 elements or results, or 2 × `parallelism` if that is more; fewer large ones
template <std::move_constructible F>
auto map_parallel(Count parallelism, F f, Where where = Where::current()) {
  require(parallelism.value > 0 && parallelism.value <= detail::most_workers,
          "flow::map_parallel needs a parallelism from 1 to 1,024");
  return make<detail::MapParallel, F, std::true_type>({"flow::map_parallel", where}, std::move(f),
                                                      parallelism.value);
}

/// As `map_parallel`, but emits each result as soon as it is ready.
///
///     source::iota(1, 4) | flow::map_parallel_unordered(2, [](int x) { return x * x; }) | sink::sum()
///     // 14
///
/// Emits          when any call has returned
/// Backpressures  until the first demand, and while it holds about 400 µs of work for each worker
/// Completes      when upstream has, and all results are out; fails with a call that throws
/// Cancels        when downstream does; the run waits for the calls that have begun
/// Holds          as `map_parallel`
template <std::move_constructible F>
auto map_parallel_unordered(Count parallelism, F f, Where where = Where::current()) {
  require(parallelism.value > 0 && parallelism.value <= detail::most_workers,
          "flow::map_parallel_unordered needs a parallelism from 1 to 1,024");
  return make<detail::MapParallel, F, std::false_type>({"flow::map_parallel_unordered", where}, std::move(f),
                                                       parallelism.value);
}

}  // namespace penstock::flow
