#pragma once

// Makes a random graph of a seed, and a model of what becomes of its elements.

#include <penstock/flow/buffer.hpp>
#include <penstock/flow/concat.hpp>
#include <penstock/flow/delay.hpp>
#include <penstock/flow/do_finally.hpp>
#include <penstock/flow/filter_not.hpp>
#include <penstock/flow/lazy.hpp>
#include <penstock/graph/also_to.hpp>
#include <penstock/graph/balance.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/group_by.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/merge_sorted.hpp>
#include <penstock/graph/partition.hpp>
#include <penstock/graph/prefix_and_tail.hpp>
#include <penstock/graph/split.hpp>
#include <penstock/graph/zip.hpp>
#include <penstock/graph/zip_latest.hpp>
#include <penstock/hot/broadcast_hub.hpp>
#include <penstock/hot/merge_hub.hpp>
#include <penstock/hot/partition_hub.hpp>
#include <penstock/hot/share.hpp>
#include <penstock/hot/subject.hpp>
#include <penstock/source/future.hpp>
#include <support/stream_test.hpp>

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <random>
#include <utility>
#include <vector>

namespace penstock::random_graph {

/// An element that is counted, and has a value that no model gives once it is moved from.
struct Item {
  static constexpr int wrong = -1'000'000;
  static inline std::atomic<long> alive{0};
  int value;

  explicit Item(int x) : value(x) { ++alive; }
  Item(const Item& other) : Item(other.value) {}
  Item(Item&& other) noexcept : Item(std::exchange(other.value, wrong)) {}
  Item& operator=(Item other) noexcept { return value = other.value, *this; }
  ~Item() { --alive; }
};

using graph::Builder;
using Port = graph::Port<Item>;
using Ports = std::vector<Port>;
using Step = Flow<Item, Item>;
using Model = std::function<Ints(int)>;

/// What the stages of a graph share with the test: its steps, and the futures of its side branches.
class Stagehand {
 public:
  /// For a run on `engine`, in whose step number `step` it calls `strike`.
  void begin(Engine& engine, int step, std::function<void()> strike) {
    engine_ = &engine;
    steps_ = 0;
    strike_at_ = step;
    strike_ = std::move(strike);
  }
  void step() {
    if (steps_++ == strike_at_) strike_();
  }
  [[nodiscard]] int steps() const { return steps_; }

  /// Reads what is left in a hub, which would wait for another consumer.
  void drain(const Source<Item>& hub) { watch((hub | sink::ignore()).run(*engine_)); }

  Future<void> watch(const Future<void>& future) {
    const std::lock_guard lock{mutex_};
    return futures_.emplace_back(future);
  }
  std::vector<Future<void>> take_futures() {
    const std::lock_guard lock{mutex_};
    return std::exchange(futures_, {});
  }

 private:
  Engine* engine_ = nullptr;
  std::atomic<int> steps_{0};
  int strike_at_ = -1;
  std::function<void()> strike_;
  std::mutex mutex_;
  std::vector<Future<void>> futures_;
};

/// A flow, and what each of its inputs becomes.
struct Piece {
  Step flow;
  Model model;
  bool ordered = true;
};

inline Ints each(const Ints& inputs, const Model& model) {
  Ints outputs;
  for (const int x : inputs) std::ranges::copy(model(x), std::back_inserter(outputs));
  return outputs;
}

inline Source<Item> items_of(const Source<int>& values) {
  return values | flow::map([](int x) { return Item{x}; });
}
inline Source<Item> items(const Ints& values) { return items_of(ints(values)); }

/// After every `period` elements it has no demand until it has been polled as often.
struct Hesitant : Stage<Item, Item> {
  int period;
  int passed = 0;
  int polls_left = 0;
  bool asked = false;

  Ack ready(auto& next) {
    asked = polls_left == 0 && next.wants();
    if (polls_left == 0) return next.ready();
    --polls_left;
    next.context().wake();
    return Ack::pause;
  }
  Ack push(Item element, auto& next) {
    EXPECT_TRUE(asked) << "an element came without demand";
    next.push(std::move(element));
    if (++passed % period == 0) polls_left = period;
    return ready(next);
  }
};

class Maker {
 public:
  Maker(unsigned seed, std::shared_ptr<Stagehand> hand) : random_(seed), hand_(std::move(hand)) {}

  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }

  /// Passes each element on, as a step.
  [[nodiscard]] Step spy() const {
    return flow::map([hand = hand_](Item x) { return hand->step(), x; });
  }

  Piece piece(int depth) {
    if (depth == 0) return leaf();
    const Piece a = piece(depth - 1 - below(2) * (depth > 1 ? 1 : 0));
    const Piece b = piece(below(depth));
    switch (below(9)) {
      case 0:
      case 1:
        return forked(a, b);
      case 2:
        return through_a_hub(a, b);
      case 3:
        return with_a_side(a, b);
      case 4:
        return for_each_element(a);
      case 5:
        return in_substreams(a);
      case 6:
        return {passage(depth) | a.flow, a.model, a.ordered};
      default:
        return {a.flow | b.flow, [=](int x) { return each(a.model(x), b.model); }, a.ordered && b.ordered};
    }
  }

 private:
  using Join = std::function<Port(const Ports&)>;

  static Ints itself(int x) { return {x}; }
  static int parity(const Item& x) { return x.value & 1; }
  static Item same(const Item& a, const Item& b) { return a.value == b.value ? a : Item{Item::wrong}; }
  static Step shaped(const std::function<Port(Builder&, const Port&)>& shape) {
    return flow::from_graph(shape);
  }

  static Model both(const Piece& a, const Piece& b) {
    return [=](int x) {
      Ints outputs = a.model(x);
      std::ranges::copy(b.model(x), std::back_inserter(outputs));
      return outputs;
    };
  }
  static Model by_parity(const Piece& a, const Piece& b) {
    return [=](int x) { return (x & 1) == 0 ? a.model(x) : b.model(x); };
  }

  Piece leaf() {
    const int k = 1 + below(4);
    switch (below(6)) {
      case 0:
        return {flow::filter([k](const Item& x) { return x.value % 4 != k; }),
                [k](int x) { return x % 4 != k ? Ints{x} : Ints{}; }};
      case 1:
        return {flow::map_concat([](const Item& x) {
                  return std::vector{x, x};
                }),
                [](int x) {
                  return Ints{x, x};
                }};
      case 2:
      case 3:
        return {passage(0), itself};
      default:
        return {spy() | flow::map([k](const Item& x) { return Item{(x.value * 3 + k) % 101}; }),
                [k](int x) { return Ints{(x * 3 + k) % 101}; }};
    }
  }

  /// Gives each element back, in order, and needs no later one to do so.
  Step passage(int depth) {
    const int k = 1 + below(4);
    if (depth > 0 && below(3) != 0) return below(2) == 0 ? diamond(depth) : beside_another_source(depth);
    switch (below(7)) {
      case 0:
        return flow::boundary({.buffer = k - 1});
      case 1:
        return flow::buffer(k);
      case 2:
        return flow::delay(k * 1us);
      case 3:
      case 4:
        return flow::stage(Hesitant{{}, k});
      default:
        return spy();
    }
  }

  /// Zips what it has fanned out.
  Step diamond(int depth) {
    const std::array<Step, 3> ways{passage(depth - 1), passage(depth - 1), passage(0)};
    const auto left = static_cast<std::size_t>(below(2));
    const int kind = below(3);
    return shaped([=](Builder& /*g*/, const Port& in) {
      if (kind == 0) {
        auto [a, b] = graph::unzip_with(in, [](const Item& x) { return std::pair{x, x}; });
        return graph::zip_with(a | ways[0], b | ways[1], same);
      }
      Ports ports = graph::broadcast(in, kind + 1);
      for (std::size_t i = 0; i < ports.size(); ++i) ports[i] = ports[i] | ways[i];
      if (kind == 1) return graph::zip_with(ports[left], ports[1 - left], same);
      return graph::zip_n(ports, [](const std::vector<Item>& x) { return same(same(x[0], x[1]), x[2]); });
    });
  }

  /// A fan-in whose other input adds nothing.
  Step beside_another_source(int depth) {
    const Step way = passage(depth - 1);
    const Source<Item> none = items({}) | passage(0);
    const auto own = [](const Item& x, const Item& /*other*/) { return x; };
    switch (below(6)) {
      case 0:
        return way | flow::merge_preferred(none);
      case 1:
        return way | flow::interleave(none, 2);
      case 2:
        return way | flow::merge_sorted(none, [](const Item& a, const Item& b) { return a.value < b.value; });
      case 3:
        return way | flow::combine_latest(items({0}), own);
      case 4:
        return way | flow::concat(none);
      default:
        return way | flow::zip_with(Source<Item>{items_of(range(0, 1'000'000)) | passage(0)}, own);
    }
  }

  Join any_merge() {
    return [kind = below(4), turn = below(2)](Ports ports) {
      std::rotate(ports.begin(), ports.begin() + turn, ports.end());
      if (kind == 0 && ports.size() == 2) return graph::merge_preferred(ports[0], ports[1]);
      return kind == 1 ? graph::merge_prioritized(ports, std::vector<Count>(ports.size(), 2))
                       : graph::merge(ports);
    };
  }

  Piece forked(const Piece& a, const Piece& b) {
    const Join join = any_merge();
    const auto between = [&](const std::function<Ports(const Port&)>& fork, const std::vector<Step>& ways) {
      return shaped([=](Builder& /*g*/, const Port& in) {
        Ports ports = fork(in);
        for (std::size_t i = 0; i < ports.size(); ++i) ports[i] = ports[i] | ways[i];
        return join(ports);
      });
    };
    const auto broadcast = [](int count) {
      return [count](const Port& in) { return graph::broadcast(in, count); };
    };
    const auto balance = [](int count) {
      return [count](const Port& in) { return graph::balance(in, count); };
    };
    const Step brief = flow::take(below(3));
    switch (below(5)) {
      case 0:
        return {between(broadcast(2), {a.flow, b.flow}), both(a, b), false};
      case 1:
        return {between(broadcast(3), {a.flow, brief | flow::ignore_elements(), b.flow}), both(a, b), false};
      case 2:
        return {between(balance(2), {a.flow, a.flow}), a.model, false};
      case 3:
        return {between(balance(3), {a.flow, brief | a.flow, a.flow}), a.model, false};
      default:
        return {between([](const Port& in) { return graph::partition(in, 2, parity); }, {a.flow, b.flow}),
                by_parity(a, b), false};
    }
  }

  Piece through_a_hub(const Piece& a, const Piece& b) {
    const int kind = below(4);
    const Count buffer = 1 + below(4);
    const Join join = any_merge();
    const Step hub = shaped([=, hand = hand_](Builder& g, const Port& in) {
      const auto read = [&](const Source<Item>& shared) {
        return join({g.add(shared) | a.flow, g.add(shared) | b.flow});
      };
      if (kind == 0) {
        const Subject<Item> subject{{.buffer = buffer}};
        hand->watch(in | subject.sink()).on_ready([subject](const Future<void>& fed) {
          fed.error() ? subject.fail(fed.error()) : subject.complete();
        });
        return read(subject.source());
      }
      if (kind == 1) {  // the failure of a producer is its own, so it is passed on by its future
        auto [out, producers] = g.add(source::merge_hub<Item>(buffer));
        const auto [left, right] = graph::broadcast<2>(in);
        for (const Port& port : {left | a.flow, right | b.flow}) {
          const Source<Done> fed = source::future(hand->watch(port | producers.sink()));
          out = out |
                flow::concat(Source<Item>{fed | flow::map_concat([](Done) { return std::vector<Item>{}; })});
        }
        producers.drain();
        return out;
      }
      const KillSwitch readers_left;
      const Port fed = in | readers_left.flow();
      const HubOptions options{.buffer = buffer, .wait_for = 2};
      const auto choose = [](std::size_t count, const Item& x) { return count == 2 ? parity(x) : 0; };
      const Source<Item> shared =
          kind == 2 ? fed | sink::broadcast_hub(options) : fed | sink::partition_hub(choose, options);
      return (kind == 2 ? read(shared) : join({g.add(shared) | a.flow, g.add(shared) | a.flow})) |
             flow::do_finally([=](const std::exception_ptr& cause) {
               cause ? readers_left.abort(cause) : readers_left.shutdown();
               for (std::size_t i = 0; i < options.wait_for.value; ++i) hand->drain(shared);
             });
    });
    return {hub, kind == 3 ? a.model : both(a, b), false};
  }

  Piece with_a_side(const Piece& a, const Piece& b) {
    const Sink<Item> side =
        (a.flow | sink::ignore()).map_materialized([hand = hand_](const Future<void>& done) {
          hand->watch(done);
          return NotUsed{};
        });
    switch (below(4)) {
      case 0:
        return {flow::also_to(side) | b.flow, b.model, b.ordered};
      case 1:
        return {flow::wire_tap(side) | b.flow, b.model, b.ordered};
      case 2:
        return {flow::divert_to(side, parity) | b.flow,
                [b](int x) { return (x & 1) == 0 ? b.model(x) : Ints{}; }, b.ordered};
      default:
        return {shaped([side, way = b.flow, eager = below(2) == 0](Builder& /*g*/, const Port& in) {
                  const auto [aside, on] = graph::broadcast<2>(in, {.eager_cancel = eager});
                  aside | side;
                  return on | way;
                }),
                b.model, b.ordered};
    }
  }

  Piece for_each_element(const Piece& a) {
    using Expand = std::function<Source<Item>(const Item&)>;
    const Step way = a.flow;
    Expand expand = [way](const Item& x) -> Source<Item> { return items({x.value, x.value + 1}) | way; };
    Model model = [a](int x) { return each({x, x + 1}, a.model); };
    bool ordered = a.ordered;
    if (const int kind = below(4); kind == 0) {
      expand = [way, back = passage(1)](const Item& x) -> Source<Item> {
        return round_a_cycle(x.value, back) | way;
      };
      model = [a](int x) { return a.model(x + 2); };
    } else if (kind == 1) {
      expand = [way, buffer = 1 + below(3)](const Item& x) -> Source<Item> {
        const Source<Item> shared = share(Source<Item>{items({x.value}) | way}, {.buffer = buffer});
        return source::merge(shared, shared);
      };
      model = both(a, a);
      ordered = false;
    }
    const int breadth = 1 + below(3);
    switch (below(3)) {
      case 0:
        return {flow::flat_map_merge(breadth, expand), model, false};
      case 1:
        return {flow::concat_map_eager(breadth, expand, {.buffer = 1}), model, ordered};
      default:
        return {flow::flat_map_concat(expand), model, ordered};
    }
  }

  static Source<Item> round_a_cycle(int first, const Step& way_back) {
    return source::from_graph([=](Builder& g) {
      auto [back, loop] = g.feedback<Item>();
      const auto is_done = [first](const Item& x) { return x.value < first + 2 ? 0 : 1; };
      auto [again, out] = graph::partition<2>(graph::merge(back, g.add(items({first}))), is_done);
      again | flow::map([](const Item& x) { return Item{x.value + 1}; }) | way_back | flow::take(2) | loop;
      return out;
    });
  }

  Piece in_substreams(const Piece& a) {
    Step way = a.flow;
    const auto is_edge = [](const Item& x) { return x.value % 3 == 0; };
    switch (below(6)) {
      case 0:
        return {flow::group_by(2, parity) | flow::merge_substreams(way), a.model, false};
      case 1:
        return {flow::split_when(is_edge) | flow::concat_substreams(way), a.model, a.ordered};
      case 2:
        return {flow::split_after(is_edge) | flow::merge_substreams(way), a.model, false};
      case 3:
        return {flow::prefix_and_tail(below(3)) | flow::flat_map_concat([way](auto parts) -> Source<Item> {
                  return source::from(parts.first) | flow::concat(Source<Item>{parts.second}) | way;
                }),
                a.model, a.ordered};
      case 4:
        return {flow::lazy_flow([way] { return way; }).drop_value(), a.model, a.ordered};
      default:
        return {way.async(), a.model, a.ordered};
    }
  }

  std::mt19937 random_;
  std::shared_ptr<Stagehand> hand_;
};

}  // namespace penstock::random_graph
