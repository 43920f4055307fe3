#include "nodes.hpp"
#include "support/scratch.hpp"

namespace penstock::remote::placement_test {
namespace {

using RemotePlacement = RemoteTest;
using Rules = std::map<std::string, std::string>;

/// The same graph on every node. Each stage shows which node ran it.
Runnable<Future<int>> graph(Node& node, int digit) {
  return node.place("first", ints({digit})) |
         node.place("second", Flow<int, int>{flow::map([digit](int x) { return 10 * x + digit; })}) |
         node.place("third",
                    Sink<int, Future<int>>{sink::fold(digit, [](int own, int x) { return 10 * x + own; })});
}

TEST_F(RemotePlacement, RunsEachStageWhereItIsPlaced) {
  Node helper{rt, {.port = 0}};
  graph(helper, 2);
  const auto digits = [&](const std::vector<std::string>& stages) {
    Placement placement;
    for (const std::string& stage : stages) placement.add(stage + '=' + helper.address());
    Node node{rt, {.placement = placement}};
    return graph(node, 1).run(rt).get();
  };
  EXPECT_EQ(digits({}), 111);
  EXPECT_EQ(digits({"second"}), 121);
  EXPECT_EQ(digits({"first", "third"}), 212);
}

TEST_F(RemotePlacement, ARuleThatMatchesNoStageKeepsTheStreamFromRunning) {
  const Node helper{rt, {.port = 0}};
  const NodeOptions misspelt{.placement = Placement{}.add("secnod=" + helper.address())};
  const std::string complaint = "\"secnod\" is to run on " + helper.address() +
                                ", but no placed stage has that name; this node has placed ";
  {
    Node node{rt, misspelt};
    node.offer("secnod", ints({1}));  // which is not to place it
    int emitted = 0;
    const auto stream = range(0, 9) | flow::map([&](int x) { return ++emitted, x; }) |
                        node.place("second", Sink<int, Future<void>>{sink::ignore()});
    EXPECT_THAT(thrown_by([&] { stream.run(rt); }), HasSubstr(complaint + "\"second\" ("));
    rt.wait();
    EXPECT_EQ(emitted, 0);
  }
  EXPECT_EQ(log.text(), "");

  { const Node that_runs_nothing{rt, misspelt}; }
  EXPECT_THAT(log.text(), HasSubstr(complaint + "none"));
}

TEST_F(RemotePlacement, ReadsFlagsAndFiles) {
  const Scratch scratch;
  const std::string file =
      scratch.write("nodes", "\xEF\xBB\xBF# stages\r\n a = one:1 # why\r\n\r\nb=[::1]:2");
  const std::array flags{"program",         "--placement", file.c_str(), "-v",
                         "--place=a=two:3", "--place",     "c = three:4"};
  EXPECT_EQ(Placement::from_flags(flags.size(), flags.data()).rules(),
            (Rules{{"a", "two:3"}, {"b", "[::1]:2"}, {"c", "three:4"}}));

  EXPECT_EQ(thrown_by([&] { Placement::from_flags(2, flags.data()); }), "--placement needs a value");
  EXPECT_THAT(thrown_by([&] { Placement{}.add_file(scratch / "none"); }), HasSubstr("cannot read"));
  EXPECT_THAT(thrown_by([&] { Placement{}.add_file(scratch.write("bad", "a=b:1\nnonsense")); }),
              HasSubstr("bad:2: \"nonsense\" is not a placement"));
  for (const std::string address : {"", "host", ":1", "host:", "host:0", "host:65536", "host:1x", "::1:5",
                                    "a:1, b:2", "[\rb]:1", "a\nb:1"}) {
    EXPECT_THAT(thrown_by([&] { Placement{}.add("a=" + address); }), HasSubstr("is not an address"))
        << address;
  }
}

}  // namespace
}  // namespace penstock::remote::placement_test
