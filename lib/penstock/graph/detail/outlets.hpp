#pragma once

#include <penstock/graph/detail/lane.hpp>

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace penstock::detail {

using Lanes = std::vector<std::shared_ptr<AnyLane>>;

/// The writing ends of a stage's lanes. They are closed when it goes, started or not.
class Outlets {
 public:
  explicit Outlets(Lanes lanes);
  Outlets(Outlets&& other) noexcept;
  ~Outlets();

  void place(Materializer& materializer) const;
  void start(const Context& context) const;
  void close(const std::exception_ptr& error) const noexcept;
  /// The first failure for which a lane was stopped, or null.
  [[nodiscard]] std::exception_ptr cause() const;

  [[nodiscard]] std::size_t size() const { return lanes_.size(); }
  [[nodiscard]] const Lanes& all() const { return lanes_; }
  [[nodiscard]] bool any(bool (AnyLane::*is)() const) const;
  template <class T>
  [[nodiscard]] Lane<T>& at(std::size_t index) const {
    return static_cast<Lane<T>&>(*lanes_[index]);
  }

  /// At each `ready` of the stage.
  void begin_poll();
  /// The lane of the junction that is having the stage polled, if one is. It gets its element
  /// first, so that the junction can take those that are offered to its other inputs.
  [[nodiscard]] AnyLane* puller() const { return puller_; }

  /// Hands over what is offered. Answers `more` when every lane that is left has room, and one wants
  /// an element; `stop` when none is left, or with `eager` as soon as one has stopped.
  [[nodiscard]] Ack demand(bool eager);

 private:
  Lanes lanes_;
  AnyLane* puller_ = nullptr;
};

/// The base of a stage that writes to lanes. They end as it does, with the same cause, so that no
/// branch takes a stream that a failure cut short for a complete one.
template <class In, class Out = void>
struct LaneWriter : Stage<In, Out> {
  Outlets outlets;

  explicit LaneWriter(Lanes lanes) : outlets(std::move(lanes)) {}
  void materialize(Materializer& materializer) { outlets.place(materializer); }
  void start(Context& context) { outlets.start(context); }
  void end(const std::exception_ptr& cause) { outlets.close(cause); }

  /// What the lanes answer upstream. When that is `stop`, the stage ends with their cause.
  PENSTOCK_INLINE Ack heed(bool eager, auto& next) {
    const Ack demand = outlets.demand(eager);
    return demand == Ack::stop ? next.fail(outlets.cause()) : demand;
  }
};

/// The end of a chain, where `Route` gives or offers each element to some of the lanes. It returns
/// true if it knows that they want more, and have nothing left to take.
template <class In, class Route>
struct FanOut : LaneWriter<In> {
  bool eager;
  Route route;

  FanOut(Lanes lanes, bool eager_cancel, Route how)
      : LaneWriter<In>(std::move(lanes)), eager(eager_cancel), route(std::move(how)) {}
  Ack ready(auto& next) {
    this->outlets.begin_poll();
    return this->heed(eager, next);
  }
  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    if (route(std::move(element), this->outlets) && !eager) return Ack::more;
    return this->heed(eager, next);
  }
};

/// A sink of the stage `S`, which has no result and does not keep its run going.
template <class S, class... Args>
auto lane_sink(const Label& label, Args... args) {
  return Blueprint{stage_part<true, false, Fixed<S>>(label, std::move(args)...)};
}

template <class T>
struct ToOnlyLane {
  PENSTOCK_INLINE bool operator()(T&& element, const Outlets& outlets) const {
    Lane<T>& lane = outlets.at<T>(0);
    lane.give(std::move(element));
    return lane.wanted();
  }
};

/// The sink that fills `lane` when its reader wants an element.
template <class T>
auto into_lane(const Label& label, std::shared_ptr<Lane<T>> lane) {
  return lane_sink<FanOut<T, ToOnlyLane<T>>>(label, Lanes{std::move(lane)}, false, ToOnlyLane<T>{});
}

/// Builds a whole stream in a place that is tied to others only by its lanes.
auto run_apart(Materializer& materializer, const AnyBlueprint auto& stream) {
  const Scoped apart{materializer.place, materializer.new_place()};
  return stream.run_in(materializer);
}

}  // namespace penstock::detail
