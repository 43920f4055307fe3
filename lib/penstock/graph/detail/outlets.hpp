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
  explicit Outlets(Lanes lanes) : lanes_(std::move(lanes)) {}
  Outlets(Outlets&&) noexcept = default;
  ~Outlets() { close(nullptr); }

  void place(Materializer& materializer) const;
  void start(const Context& context) const;
  void close(const std::exception_ptr& error) const noexcept;
  /// The first failure for which a lane was stopped, or null.
  [[nodiscard]] std::exception_ptr cause() const;

  [[nodiscard]] std::size_t size() const { return lanes_.size(); }
  [[nodiscard]] const Lanes& all() const { return lanes_; }
  template <class T>
  [[nodiscard]] Lane<T>& at(std::size_t index) const {
    return static_cast<Lane<T>&>(*lanes_[index]);
  }

  /// `more` when every lane that is left has room, and one wants an element. `stop` when none is
  /// left, or with `eager` as soon as one has stopped.
  [[nodiscard]] Ack demand(bool eager) const {
    bool left = false;
    bool wanted = false;
    bool full = false;
    for (const auto& lane : lanes_) {
      if (lane->stopped) [[unlikely]] {
        if (eager) return Ack::stop;
      } else {
        left = true;
        wanted |= lane->wanted;
        full |= lane->full;
      }
    }
    if (!left) return Ack::stop;
    return wanted && !full ? Ack::more : Ack::pause;
  }

 private:
  Lanes lanes_;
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

  Ack heed(Ack demand, auto& next) { return demand == Ack::stop ? next.fail(outlets.cause()) : demand; }
};

/// The end of a chain, where `Route` puts each element in some of the lanes.
template <class In, class Route>
struct FanOut : LaneWriter<In> {
  bool eager;
  Route route;

  FanOut(Lanes lanes, bool eager_cancel, Route how)
      : LaneWriter<In>(std::move(lanes)), eager(eager_cancel), route(std::move(how)) {}
  Ack ready(auto& next) { return this->heed(this->outlets.demand(eager), next); }
  Ack push(In&& element, auto& next) {
    route(std::move(element), this->outlets);
    for (const auto& lane : this->outlets.all()) lane->hand_over();
    return ready(next);
  }
};

/// A sink of the stage `S`, which has no result and does not keep its run going.
template <class S, class... Args>
auto lane_sink(const Label& label, Args... args) {
  return Blueprint{stage_part<true, false, Fixed<S>>(label, std::move(args)...)};
}

struct ToOnlyLane {
  template <class T>
  void operator()(T element, const Outlets& outlets) const {
    outlets.at<T>(0).put(std::move(element));
  }
};

/// The sink that fills `lane` when its reader wants an element.
template <class T>
auto into_lane(const Label& label, std::shared_ptr<Lane<T>> lane) {
  return lane_sink<FanOut<T, ToOnlyLane>>(label, Lanes{std::move(lane)}, true, ToOnlyLane{});
}

/// Builds a whole stream in a place that is tied to others only by its lanes.
auto run_apart(Materializer& materializer, const AnyBlueprint auto& stream) {
  const Scoped apart{materializer.place, materializer.new_place()};
  return stream.run_in(materializer);
}

}  // namespace penstock::detail
