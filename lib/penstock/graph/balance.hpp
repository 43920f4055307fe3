#pragma once

#include <penstock/graph/build.hpp>
#include <penstock/graph/fan_out.hpp>

#include <array>
#include <cstddef>
#include <tuple>
#include <utility>
#include <vector>

namespace penstock {

namespace detail {

template <class T>
class Balance : public EdgeWriter<T> {
 public:
  Balance(Edges edges, bool eager)
      : EdgeWriter<T>(std::move(edges)), eager_(eager), open_(this->outputs.size()) {}

  // An element is not safe until it is taken: its output may yet be cancelled.
  [[nodiscard]] bool holding() const {
    return tally().full != 0 || tally().open != open_ || !returned_.empty();
  }

  Ack ready(auto& next) {
    if (tally().open != open_) take_back();
    while (!returned_.empty() && this->outputs.any_wanted()) deal(returned_.pop());
    return this->heed(this->outputs.wait(eager_), next) == Ack::stop ? Ack::stop
           : this->outputs.any_wanted()                              ? Ack::more
                                                                     : Ack::pause;
  }
  PENSTOCK_INLINE Ack push(T&& element, auto& next) {
    this->outputs.any_wanted() ? deal(std::move(element)) : returned_.push(std::move(element));
    return likely(tally().open == this->outputs.size()) && this->outputs.any_wanted() ? Ack::more
                                                                                      : ready(next);
  }
  void fail(const std::exception_ptr& error, auto& next) {
    if (returned_.empty()) next.fail(error);
  }

  [[nodiscard]] std::size_t backlog() const {
    return returned_.empty() && tally().open == open_ ? 0 : unknown_backlog;
  }
  void persist(Archive& archive) { archive.elements(returned_); }

 private:
  [[nodiscard]] const EdgeTally& tally() const { return this->outputs.tally; }

  void take_back() {
    open_ = tally().open;
    for (std::size_t i = 0; i < this->outputs.size(); ++i) {
      Edge<T>& edge = this->outputs.template at<T>(i);
      if (edge.stopped() && edge.full()) returned_.push(edge.pop());
    }
  }

  // To the next that wants one.
  PENSTOCK_INLINE void deal(T&& element) {
    for (;;) {
      Edge<T>& edge = this->outputs.template at<T>(turn_);
      if (++turn_ == this->outputs.size()) turn_ = 0;
      if (edge.wanted()) return void(edge.give(std::move(element)));
    }
  }

  bool eager_;
  std::size_t open_;
  std::size_t turn_ = 0;
  Fifo<T> returned_;  // by outputs that were cancelled, or that no longer want it
};

}  // namespace detail

namespace graph {

/// Gives each element to one output: in turn to those that want one. `balance<N>(port)` returns an
/// array of ports, and `balance(port, count)` a vector. What a cancelled output had not yet taken
/// goes to another.
///
///     source::from_graph([](graph::Builder& g) {
///       auto [a, b] = graph::balance<2>(g.add(source::iota(1, 5)));
///       return graph::zip(a, b);
///     })   // (1,2) (3,4)
///
/// Emits          when an output wants an element
/// Backpressures  when all outputs do
/// Completes      when upstream has, and every element has been taken
/// Cancels        when all outputs have, or with `eager_cancel` when one has
/// Holds          one element for each output
/// Pekko          Balance
template <class T>
std::vector<Port<T>> balance(const Port<T>& port, Count count, FanOutOptions options = {},
                             Where where = Where::current()) {
  return detail::spread<detail::Balance<T>, T>({"graph::balance", where}, port, count, options.eager_cancel);
}

template <std::size_t N, class T>
std::array<Port<T>, N> balance(const Port<T>& port, FanOutOptions options = {},
                               Where where = Where::current()) {
  return detail::as_array<N>(balance(port, N, options, where));
}

}  // namespace graph

namespace sink {

/// Gives each element to one of `sinks`, as `graph::balance` does, and keeps their materialized
/// values as `|` does.
///
///     source::iota(1, 7) | sink::balance(sink::count(), sink::ignore().drop_value())   // 3
///
/// Backpressures  when all sinks do
/// Cancels        when all sinks have
/// Holds          one element, and one for each sink
template <AnySink... Snks>
  requires(sizeof...(Snks) > 0)
auto balance(Snks... sinks) {
  return from_graph([sinks...]<class T>(graph::Builder& /*builder*/, const graph::Port<T>& in) {
    const auto ports = graph::balance(in, sizeof...(Snks));
    auto port = ports.begin();
    return detail::all_kept(std::tuple<MaterializedOf<Snks, T>...>{(*port++ | sinks)...});
  });
}

}  // namespace sink
}  // namespace penstock
