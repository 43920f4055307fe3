#include <penstock/graph/also_to.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/group_by.hpp>
#include <penstock/graph/merge.hpp>

#include "inspect/support.hpp"

namespace penstock::draw_test {
namespace {

using namespace inspect_support;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

std::vector<std::string> edges_of(const inspect::Diagram& diagram) {
  std::vector<std::string> edges;
  for (const auto& [from, to] : diagram.edges) {
    edges.push_back(without_lines(diagram.nodes[from].name + " > " + diagram.nodes[to].name));
  }
  return edges;
}

TEST(Draw, BoxesTheIslandsInBothLanguages) {
  const auto diagram = inspect::draw(range(0, 3) | add_one("a").async() | flow::boundary() | sink::count());
  EXPECT_EQ(without_lines(to_mermaid(diagram)), R"(flowchart TB
  subgraph actor1 [actor 1]
    n0["source::iota"]
  end
  subgraph actor2 [actor 2]
    n2["flow::map #34;a#34;"]
  end
  subgraph actor3 [actor 3]
    n4["sink::count"]
  end
  n1(["async"])
  n3(["flow::boundary"])
  n0 --> n1
  n1 --> n2
  n2 --> n3
  n3 --> n4
)");
  EXPECT_EQ(without_lines(to_graphviz(inspect::draw<int>(add_one("a") | flow::boundary()))),
            R"(digraph stream {
  node [shape=box]
  subgraph cluster_1 {
    label="actor 1"
    n0 [label="flow::map \"a\""]
  }
  n1 [label="flow::boundary" style=dashed]
  n0 -> n1
}
)");
}

TEST(Draw, NamesStayText) {
  const auto diagram = inspect::draw(range(0, 1).named(awkward));
  EXPECT_THAT(to_graphviz(diagram), HasSubstr("</text><b id=\\\"x\\\">a\\\\N&#38;amp;`%%# \xC3\xA9?"));
  EXPECT_THAT(to_mermaid(diagram),
              HasSubstr("#60;/text#62;#60;b id=#34;x#34;#62;a#92;N#38;amp;#96;#37;#37;#35; \xC3\xA9?"));
}

TEST(Draw, MermaidsOwnWordsStayText) {
  EXPECT_THAT(to_mermaid(inspect::draw(range(0, 1).named("direction LR style:classDef fa:fa-car"))),
              HasSubstr("#100;irection LR #115;tyle:#99;lassDef fa:#102;a-car"));
}

TEST(Draw, FollowsJunctionsAndCycles) {
  const auto diagram = inspect::draw(graph::build([](graph::Builder& g) {
    auto [back, loop] = g.feedback<int>();
    auto [out, again] = graph::broadcast<2>(graph::merge(std::vector{g.add(range(0, 3)), back}));
    again | add_one("again") | loop;
    return out | Sink<int, Future<void>>{sink::ignore()};
  }));
  EXPECT_THAT(
      edges_of(diagram),
      UnorderedElementsAre("source::iota > graph::merge", "graph::merge > graph::broadcast",
                           "graph::broadcast > sink::ignore", "graph::broadcast > flow::map \"again\"",
                           "flow::map \"again\" > the feedback edge", "the feedback edge > graph::merge"));
  EXPECT_EQ(diagram.nodes.size(), 6U);
  EXPECT_EQ(diagram.islands, 1U);
}

TEST(Draw, ShowsAStageThatMakesSubstreams) {
  const auto groups = range(0, 3) | flow::group_by(2, [](int x) { return x % 2; }) | flow::merge_substreams();
  EXPECT_THAT(to_mermaid(inspect::draw(groups)), HasSubstr("flow::group_by"));
}

TEST(Draw, FollowsTheSidesOfAFlow) {
  const auto sides = range(0, 3).named("main") | flow::merge(range(3, 6)) |
                     flow::also_to(Sink<int, Future<void>>{sink::ignore()}) | add_one("a");
  EXPECT_THAT(edges_of(inspect::draw(sides)),
              UnorderedElementsAre("source::iota \"main\" > flow::merge", "source::iota > flow::merge",
                                   "flow::merge > flow::also_to", "flow::also_to > sink::ignore",
                                   "flow::also_to > flow::map \"a\""));
}

struct Touchy : Stage<int, int> {
  int* touches;
  void materialize(Materializer& /*materializer*/) const { ++*touches; }
  static Ack push(int x, auto& next) { return next.push(x); }
};

TEST(Draw, TouchesNothingAndUsesNothingUp) {
  CapturedLog log;
  int touches = 0;
  const auto touchy = flow::stage(Touchy{{}, &touches});
  const auto once = flow::map([factor = std::make_unique<int>(2)](int x) { return x * *factor; });
  const auto stream =
      range(0, 3) | Flow<int, int>{add_one("hidden") | touchy} | once | touchy | sink::count();
  EXPECT_THAT(
      edges_of(inspect::draw(stream)),
      ElementsAre("source::iota > what else this part holds", "what else this part holds > flow::stage",
                  "flow::stage > flow::map", "flow::map > flow::stage", "flow::stage > sink::count"));
  EXPECT_EQ(touches, 0);
  testkit::VirtualRuntime rt;
  EXPECT_EQ(stream.run(rt).get(), 3U);
  EXPECT_EQ(log.text(), "");
}

}  // namespace
}  // namespace penstock::draw_test
