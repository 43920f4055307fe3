#include <penstock/flow/buffer.hpp>
#include <penstock/flow/delay.hpp>
#include <penstock/flow/drop.hpp>
#include <penstock/graph/balance.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/build.hpp>
#include <penstock/graph/concat.hpp>
#include <penstock/graph/join.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/merge_sorted.hpp>
#include <penstock/graph/zip.hpp>
#include <support/stream_test.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <set>

namespace penstock::build_test {
namespace {

using graph::Builder;
using graph::Port;
using Step = Flow<int, int>;

const Sink<int> discard = sink::ignore().drop_value();

Step step(const std::function<int(int)>& f) { return flow::map(f); }
Step only(const std::function<bool(int)>& test) { return flow::filter(test); }
Source<int> source_of(const std::function<Port<int>(Builder&)>& describe) {
  return source::from_graph(describe);
}
Step flow_of(const std::function<Port<int>(Builder&, Port<int>)>& describe) {
  return flow::from_graph(describe);
}

Step diamond(const Step& left, const Step& right) {
  return flow_of([=](Builder& /*g*/, const Port<int>& in) {
    auto [a, b] = graph::broadcast<2>(in);
    return graph::zip_with(a | left, b | right, std::plus{});
  });
}

/// Emits each element, and sends it through `again` and back in.
Step cycle(const Step& again) {
  return flow_of([=](Builder& g, const Port<int>& in) {
    auto [back, loop] = g.feedback<int>();
    auto [out, around] = graph::broadcast<2>(graph::merge_preferred(back, in), {.eager_cancel = true});
    around | again | loop;
    return out;
  });
}

std::string at_line(unsigned line) { return " at build_test.cpp:" + std::to_string(line); }

struct Graph : StreamTest {
  Ints all(const Source<int>& source) { return collect(source); }

  /// The message with which a graph is refused.
  std::string refusal(const std::function<void(Builder&)>& describe) {
    try {
      graph::build(describe).run(rt);
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
    return "it ran";
  }
};

TEST(GraphTour, RunsAsWritten) {
  Runtime rt;
  // Ports are values, so a graph reads as ordinary code. The function runs at each materialization.
  auto totals = graph::build([](graph::Builder& g) {
    auto [a, b] = graph::broadcast<2>(g.add(source::iota(0, 100)));
    auto [c, d] = graph::broadcast<2>(graph::zip(a, b | flow::map(std::negate{}).async()));
    return std::tuple{c | sink::count(), d | sink::last()};
  });
  for (int round = 0; round < 20; ++round) {
    auto [count, last] = totals.run(rt);
    EXPECT_EQ(count.get(), 100U);
    EXPECT_EQ(last.get(), (std::pair{99, -99}));
  }
}

TEST_F(Graph, AnUnconnectedPortIsNamedBeforeAnythingRuns) {
  SourceProbe<int> in;
  in.send(1);
  const unsigned line = Where::current().line();
  const auto describe = [&](Builder& g) { graph::broadcast<2>(g.add(in.source()))[0] | discard; };
  EXPECT_EQ(refusal(describe), "output 1 of graph::broadcast" + at_line(line + 1) +
                                   " is not connected (end it with a sink, such as sink::ignore())");
  rt.settle();
  EXPECT_FALSE(in.running() || in.cancelled());
}

TEST_F(Graph, EachWayOfMiswiringIsNamed) {
  const auto expect_refusal = [this](const char* before, const char* after,
                                     const std::function<void(Builder&)>& describe) {
    const std::string message = refusal(describe);
    EXPECT_TRUE(message.starts_with(std::string{before} + " at build_test.cpp:")) << message;
    EXPECT_NE(message.find(after), std::string::npos) << message;
  };
  expect_refusal("output 0 of graph::balance", "is connected twice", [](Builder& g) {
    auto [a, b] = graph::balance<2>(g.add(range(0, 3)));
    graph::merge(a, b, a) | discard;
  });
  expect_refusal("the output of graph::merge", "is not connected",
                 [](Builder& g) { graph::merge(g.add(range(0, 3)), g.add(range(0, 3))); });
  expect_refusal("the flow after the output of the source added", "is not connected",
                 [](Builder& g) { g.add(range(0, 3)) | throw_on(1); });
  expect_refusal("the input of the feedback edge", "is not connected",
                 [](Builder& g) { g.feedback<int>().first | discard; });
  expect_refusal("the input of the feedback edge", "is connected twice", [](Builder& g) {
    auto [back, loop] = g.feedback<int>();
    back | loop;
    g.add(range(0, 3)) | loop;
  });
  expect_refusal("the output of the source added", "belongs to another graph", [](Builder& g) {
    auto outer = g.add(range(0, 3));
    g.add(source_of([&](Builder& /*inner*/) { return outer; })) | discard;
  });

  std::optional<Port<int>> kept;
  EXPECT_EQ(refusal([&](Builder& g) { kept.emplace(g.add(range(0, 3))) | discard; }), "it ran");
  expect_refusal("the output of the source added", "after its graph was built",
                 [&](Builder& /*g*/) { *kept | discard; });
}

TEST_F(Graph, MaterializedValuesComeOutOfPorts) {
  const auto stoppable = source::from_graph([](Builder& g) {
    auto [port, kill] = g.add(source::never<int>()) | flow::kill_switch();
    return graph::Valued{graph::merge(port, g.add(ints({1}))), kill};
  });
  auto [kill, got] =
      graph::build([&](Builder& g) { return g.add(stoppable) | throw_on(9) | sink::to_vector(); }).run(rt);
  rt.settle();
  EXPECT_FALSE(got.ready());
  kill.shutdown();
  EXPECT_EQ(got.get(), Ints{1});
}

TEST_F(Graph, GraphsNestAndGiveTheSameFusedOrAsync) {
  const Step same = step([](int x) { return x; });
  const Step apart = same.async();
  for (const Step& left : {same, apart}) {
    for (const Step& right : {same, apart}) {
      const Step nested = diamond(diamond(left, right), right);
      EXPECT_EQ(all(range(1, 4) | nested), (Ints{3, 6, 9}));
      EXPECT_EQ(all(range(1, 4).async() | nested.async()), (Ints{3, 6, 9}));
      EXPECT_EQ(all(repeat(Source<int>{range(1, 99) | nested | flow::take(2)}, 2)), (Ints{3, 6, 3, 6}));
    }
  }
}

TEST_F(Graph, JunctionsShareAnActorAndAsyncBranchesDoNot) {
  for (const bool async : {false, true}) {
    std::set<std::uint64_t> actors;
    const Step note = step([&](int x) { return actors.insert(current_actor()), x; });
    const Step branch = async ? Step{note.async()} : note;
    EXPECT_EQ(all(range(1, 3) | note | diamond(branch, branch) | note), (Ints{2, 4}));
    EXPECT_EQ(actors.size(), async ? 4U : 1U);
  }
}

TEST_F(Graph, ConcatenatedPortsAreAllBuiltWithTheirGraph) {
  const Source<int> joined = source_of([](Builder& g) {
    auto [a, b] = graph::broadcast<2>(g.add(ints({1})));
    const auto late = b | flow::prepend(ints({8})) | flow::prepend(ints({9}));
    return graph::concat(a, g.add(ints({0})), graph::or_else(g.add(ints({})), late));
  });
  EXPECT_EQ(all(joined), (Ints{1, 0, 9, 8, 1}));
}

TEST_F(Graph, MergeSequenceFailsOnAGapOrARepeat) {
  const auto ordered = [](const Ints& a, const Ints& b) {
    return source_of([=](Builder& g) {
      return graph::merge_sequence(std::array{g.add(ints(a)), g.add(ints(b))}, [](int x) { return x; });
    });
  };
  EXPECT_EQ(all(ordered({1, 2}, {0, 3})), (Ints{0, 1, 2, 3}));
  probe(ordered({0, 3}, {1}))
      .request(9)
      .expect_all({0, 1})
      .expect_failure<Error>("expected element 2, which");
  probe(ordered({0, 1}, {0})).request(9).expect(0).expect_failure<Error>("or a later one, not 0");
}

TEST_F(Graph, ACycleUsesNoStack) {
  const Source<int> counting = ints({0}) | cycle(step([](int x) { return x + 1; })) | flow::take(100'000);
  EXPECT_EQ((counting | sink::last()).run(rt).get(), 99'999);
}

TEST_F(Graph, PreferredFeedbackIsWorkedOffBeforeMoreComesIn) {
  const Step count_down = only([](int x) { return x > 1; }) | step([](int x) { return x - 1; });
  EXPECT_EQ(all(ints({3, 2, 3}) | cycle(count_down) | flow::take(8)), (Ints{3, 2, 1, 2, 1, 3, 2, 1}));
}

TEST_F(Graph, AFailureInACycleComesOut) {
  EXPECT_THROW(all(ints({0}) | cycle(step([](int x) { return x + 1; }) | throw_on(5))), Boom);
}

TEST_F(Graph, AStuckCycleFailsAndIsNamed) {
  const Source<int> feeds_all_back = source_of([](Builder& g) {
    auto [back, loop] = g.feedback<int>();
    auto [out, around] = graph::broadcast<2>(graph::merge(g.add(range(0, 99)), back));
    around | loop;
    return out;
  });
  const Source<int> waits_for_its_own_end = range(0, 3) | cycle(only([](int /*x*/) { return false; }));
  for (const Source<int>& stuck : {feeds_all_back, waits_for_its_own_end}) {
    const auto error = (stuck | sink::ignore()).run(rt).error();
    EXPECT_TRUE(holds<Deadlock>(error));
    EXPECT_NE(describe(error).find("the cycle through the feedback edge at build_test.cpp:"),
              std::string::npos);
  }
}

TEST_F(Graph, AnUnevenDiamondFailsAndIsNamedUnlessItHasABuffer) {
  const auto error = (range(0, 9) | diamond(flow::drop(4), flow::take(9)) | sink::ignore()).run(rt).error();
  EXPECT_TRUE(holds<Deadlock>(error));
  EXPECT_NE(describe(error).find("graph::broadcast at build_test.cpp:"), std::string::npos);
  EXPECT_EQ(all(range(0, 7) | diamond(flow::drop(4), flow::buffer(4))), (Ints{4, 6, 8}));
}

TEST_F(Graph, JoinedFlowsFeedEachOther) {
  Ints seen;
  const Step serve = flow::prepend(ints({1}));
  const Step answer = step([&](int x) { return seen.push_back(x), x * 2; });
  graph::join(serve, Step{answer | flow::take(4)}).run(rt).get();
  EXPECT_EQ(seen, (Ints{1, 2, 4, 8}));
  EXPECT_THROW(graph::join(serve, Step{answer | throw_on(8)}).run(rt).get(), Boom);
  EXPECT_THROW(graph::join(answer, answer).run(rt).get(), Deadlock);
}

TEST_F(Graph, ShutdownLetsWhatIsInABranchReachTheSink) {
  SourceProbe<int> in;
  const Step same = throw_on(-1);
  const auto got = (in.source() | diamond(same, flow::delay(5ms)) | sink::to_vector()).run(rt);
  in.send(1).send(2);
  rt.settle();
  EXPECT_TRUE(rt.shutdown(1s));
  EXPECT_EQ(got.get(), (Ints{2, 4}));
}

TEST(GraphOnThreads, BalancedAsyncWorkersLoseNothing) {
  Runtime rt{{.threads = 2}};
  const Step pool = flow_of([](Builder& /*g*/, const Port<int>& in) {
    auto workers = graph::balance(in, 3);
    for (auto& worker : workers) worker = worker | Step{throw_on(-1).async()};
    return graph::merge(workers);
  });
  Ints got = (range(0, 20'000) | pool | sink::to_vector()).run(rt).get();
  std::ranges::sort(got);
  EXPECT_EQ(got, (range(0, 20'000) | sink::to_vector()).run(rt).get());
}

}  // namespace
}  // namespace penstock::build_test
