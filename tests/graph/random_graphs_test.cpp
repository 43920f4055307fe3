// Random graphs, with a failure or a cancel at a random step, against a model of their elements.
// PENSTOCK_SEEDS=N runs more seeds, and PENSTOCK_FIRST_SEED=S begins with another.
#include <penstock/flow/buffer.hpp>
#include <penstock/flow/concat.hpp>
#include <penstock/flow/delay.hpp>
#include <penstock/flow/lazy.hpp>
#include <penstock/graph/also_to.hpp>
#include <penstock/graph/balance.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/group_by.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/partition.hpp>
#include <penstock/graph/split.hpp>
#include <support/stream_test.hpp>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <random>

namespace penstock::random_graphs_test {
namespace {

using graph::Builder;
using Port = graph::Port<int>;
using Step = Flow<int, int>;

/// A flow, and what each of its inputs becomes, in any order.
struct Piece {
  Step flow;
  std::function<Ints(int)> model;
};

Ints each(const Ints& inputs, const Piece& piece) {
  Ints outputs;
  for (const int x : inputs) std::ranges::copy(piece.model(x), std::back_inserter(outputs));
  return outputs;
}

Ints both(Ints first, const Ints& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Ints itself(int x) { return {x}; }
int parity(int x) { return x % 2; }

/// Counts the calls of user code, and strikes at one of them.
struct Fault {
  std::atomic<int> steps_left{-1};
  bool throws = false;
  Promise<void> struck;

  void step() {
    if (steps_left.fetch_sub(1) != 0) return;
    struck.set();
    if (throws) throw Boom{};
  }
};

class Maker {
 public:
  Maker(unsigned seed, std::shared_ptr<Fault> fault) : random_(seed), fault_(std::move(fault)) {}

  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }

  Piece piece(int depth) {
    if (depth == 0) return leaf();
    const Piece a = piece(depth - 1 - below(2) * (depth > 1 ? 1 : 0));
    const Piece b = piece(below(depth));
    const Step first = a.flow;
    const Step second = b.flow;
    switch (below(12)) {
      case 0:
        return {flow::from_graph([=](Builder& /*g*/, const Port& in) {
                  auto [left, right] = graph::broadcast<2>(in);
                  return graph::merge(left | first, right | second);
                }),
                [=](int x) { return both(a.model(x), b.model(x)); }};
      case 1:
        return {flow::from_graph([=](Builder& /*g*/, const Port& in) {
                  auto [left, right] = graph::balance<2>(in);
                  return graph::merge(left | first, right | first);
                }),
                a.model};
      case 2:
        return {flow::from_graph([=](Builder& /*g*/, const Port& in) {
                  auto [even, odd] = graph::partition<2>(in, parity);
                  return graph::merge(even | first, odd | second);
                }),
                [=](int x) { return parity(x) == 0 ? a.model(x) : b.model(x); }};
      case 3:
        return {flow::flat_map_merge(1 + below(3),
                                     [=](int x) -> Source<int> {
                                       return ints({x, x + 1}) | first;
                                     }),
                [=](int x) {
                  return each({x, x + 1}, a);
                }};
      case 4:
        return {flow::flat_map_concat([=](int x) -> Source<int> { return ints({x}) | first; }), a.model};
      case 5:
        return {flow::group_by(2, parity) | flow::merge_substreams(first), a.model};
      case 6:
        return {flow::split_when([](int x) { return x % 3 == 0; }) | flow::concat_substreams(first), a.model};
      case 7:
        return {flow::also_to(Sink<int>{first.to(sink::ignore())}) | second, b.model};
      case 8:
        return {flow::lazy_flow([=] { return Step{first}; }).drop_value(), a.model};
      case 9:
        return {first.async(), a.model};
      default:
        return {first | second, [=](int x) { return each(a.model(x), b); }};
    }
  }

 private:
  Piece leaf() {
    const int k = 1 + below(4);
    const auto spy = [fault = fault_, k](int x) { return fault->step(), (x * 3 + k) % 101; };
    switch (below(9)) {
      case 0:
        return {flow::filter([k](int x) { return x % 4 != k; }),
                [k](int x) { return x % 4 != k ? Ints{x} : Ints{}; }};
      case 1:
        return {flow::map_concat([](int x) { return Ints{x, x}; }), [](int x) { return Ints{x, x}; }};
      case 2:
        return {flow::boundary({.buffer = k - 1}), itself};
      case 3:
        return {flow::buffer(k), itself};
      case 4:
        return {flow::delay(k * 1us), itself};
      case 5:
        return {flow::flat_map_concat(round_a_cycle), [](int x) { return Ints{x + 2}; }};
      default:
        return {flow::map(spy), [k](int x) { return Ints{(x * 3 + k) % 101}; }};
    }
  }

  static Source<int> round_a_cycle(int x) {
    return source::from_graph([x](Builder& g) {
      auto [back, loop] = g.feedback<int>();
      auto [again, out] =
          graph::partition<2>(graph::merge(back, g.add(ints({x}))), [x](int y) { return y < x + 2 ? 0 : 1; });
      again | Step{flow::map([](int y) { return y + 1; }) | flow::take(2)} | loop;
      return out;
    });
  }

  std::mt19937 random_;
  std::shared_ptr<Fault> fault_;
};

void check(Engine& rt, unsigned seed) {
  SCOPED_TRACE("seed " + std::to_string(seed));
  const auto fault = std::make_shared<Fault>();
  Maker maker{seed, fault};
  const Piece piece = maker.piece(1 + maker.below(4));
  Ints input(static_cast<std::size_t>(maker.below(12)));
  for (int& x : input) x = maker.below(100);
  Ints expected = each(input, piece);
  const int kind = maker.below(3);
  if (kind != 0) fault->steps_left = maker.below(20);
  fault->throws = kind == 1;

  const long holders = fault.use_count();
  Ints seen;
  const auto done = (ints(input) | piece.flow | sink::for_each([&](int x) { seen.push_back(x); })).run(rt);
  fault->struck.future().on_ready([done, kind](const Future<void>& /*struck*/) {
    if (kind == 2) done.cancel();
  });
  ASSERT_TRUE(done.wait_for(20s)) << "it hangs";
  rt.wait();
  EXPECT_EQ(fault.use_count(), holders) << "a stage outlived its run";

  const bool struck = fault->struck.future().ready();
  const std::exception_ptr error = done.error();
  std::ranges::sort(seen);
  std::ranges::sort(expected);
  if (!error) {
    EXPECT_EQ(seen, expected);  // a side branch may fail after the main one has had everything
  } else {
    EXPECT_TRUE(struck && (kind == 1 ? holds<Boom>(error) : holds<Cancelled>(error))) << describe(error);
    EXPECT_TRUE(std::ranges::includes(expected, seen)) << "an element was made up or repeated";
  }
}

unsigned setting(const char* name, unsigned usual) {
  const char* const text = std::getenv(name);
  return text != nullptr ? static_cast<unsigned>(std::stoul(text)) : usual;
}

void for_each_seed(const std::function<void(unsigned)>& play) {
  const CapturedLog quiet;  // a side sink's failure is not read
  const unsigned first = setting("PENSTOCK_FIRST_SEED", 1);
  const unsigned count = setting("PENSTOCK_SEEDS", 400);
  for (unsigned seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) play(seed);
}

TEST(RandomGraphs, MatchTheirModelInAnyOrderOfActors) {
  for_each_seed([](unsigned seed) {
    testkit::VirtualRuntime rt{{.shuffle = seed}};
    check(rt, seed);
  });
}

TEST(RandomGraphs, MatchTheirModelOnThreads) {
  Runtime rt{{.threads = 3}};
  for_each_seed([&](unsigned seed) { check(rt, seed); });
}

}  // namespace
}  // namespace penstock::random_graphs_test
