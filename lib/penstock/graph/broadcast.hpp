#pragma once

#include <penstock/graph/build.hpp>
#include <penstock/graph/detail/spread.hpp>

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

namespace penstock {

namespace detail {

template <class T>
class Broadcast : public LaneWriter<T> {
 public:
  Broadcast(Lanes lanes, bool eager) : LaneWriter<T>(std::move(lanes)), eager_(eager) {}

  Ack ready(auto& next) {
    this->outlets.begin_poll();
    return demand(next);
  }

  PENSTOCK_INLINE Ack push(T&& element, auto& next) {
    for (Lane<T>* lane : others_) lane->put(std::as_const(element));
    if (heir_->is_pulled_by_junction()) {
      heir_->push(std::move(element));
    } else {
      give_in_order(std::move(element));
    }
    for (Lane<T>* lane : others_) {
      if (!lane->wanted() && !lane->hand_over()) return demand(next);
    }
    return heir_->wanted() ? Ack::more : demand(next);
  }

 private:
  PENSTOCK_INLINE Ack demand(auto& next) {
    const Ack answer = this->heed(eager_, next);
    if (answer == Ack::more) choose_heir();
    return answer;
  }

  [[gnu::noinline]] void choose_heir() {
    AnyLane* const puller = this->outlets.puller();
    heir_ = nullptr;
    others_.clear();
    for (std::size_t i = 0; i < this->outlets.size(); ++i) {
      Lane<T>* lane = &this->outlets.template at<T>(i);
      if (lane->stopped) continue;
      if (heir_ == nullptr || heir_ != puller) std::swap(heir_, lane);
      if (lane != nullptr) others_.push_back(lane);
    }
  }

  [[gnu::noinline]] void give_in_order(Passed<T> element) {
    for (Lane<T>* lane : others_) lane->hand_over();
    if (!heir_->stopped) heir_->give(std::move(element));
  }

  bool eager_;
  Lane<T>* heir_ = nullptr;  // gets the element itself: the one that is pulled, or else the last
  std::vector<Lane<T>*> others_;
};

}  // namespace detail

namespace graph {

/// Gives each element to every output: a copy to all but one. `broadcast<N>(port)` returns an
/// array of ports, and `broadcast(port, count)` a vector. When a branch fails or is cancelled, the
/// others still get the whole stream.
///
///     source::from_graph([](graph::Builder& g) {
///       auto [a, b] = graph::broadcast<2>(g.add(source::iota(1, 3)));
///       return graph::zip(a, b);
///     })   // (1,1) (2,2)
///
/// Emits          when one output wants an element, and every output has taken the one before
/// Backpressures  when the slowest output is one element behind
/// Completes      or fails each output after its last element
/// Cancels        when all outputs have, or with `eager_cancel` when one has
/// Holds          one element for each output
/// Pekko          Broadcast
/// Rx             publish(selector)
template <Copyable T>
std::vector<Port<T>> broadcast(const Port<T>& port, Count count, FanOutOptions options = {},
                               Where where = Where::current()) {
  return detail::spread<detail::Broadcast<T>>({"graph::broadcast", where}, port, count, options.eager_cancel);
}

template <std::size_t N, Copyable T>
std::array<Port<T>, N> broadcast(const Port<T>& port, FanOutOptions options = {},
                                 Where where = Where::current()) {
  return detail::as_array<N>(broadcast(port, N, options, where));
}

}  // namespace graph

namespace sink {

/// Gives each element to all `sinks`, as `graph::broadcast` does, and keeps their materialized
/// values as `|` does.
///
///     source::iota(1, 4) | sink::broadcast(sink::count(), sink::ignore().drop_value())   // 3
///
/// Backpressures  when the slowest sink is one element behind
/// Cancels        when all sinks have
/// Holds          one element, and one for each sink
/// Pekko          Sink.combine
template <AnySink... Snks>
  requires(sizeof...(Snks) > 0)
auto broadcast(Snks... sinks) {
  return from_graph([sinks...]<Copyable T>(graph::Builder& /*builder*/, const graph::Port<T>& in) {
    return detail::into_sinks(graph::broadcast(in, sizeof...(Snks)), sinks...);
  });
}

}  // namespace sink
}  // namespace penstock
