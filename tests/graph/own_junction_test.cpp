#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/fan_in.hpp>
#include <penstock/graph/fan_out.hpp>
#include <support/stream_test.hpp>

namespace penstock::own_junction_test {
namespace {

/// Takes an element of the input that the first names, until that has ended.
struct Select : FanIn<int> {
  std::size_t chosen = 0;

  Ack ready(auto& inputs, auto& next) {
    return inputs.visit(chosen, [&](auto& input) {
      if (!next.wants() || !input.ask()) return input.spent() ? Ack::stop : Ack::pause;
      const int element = input.take();
      if (chosen != 0) next.push(element);
      chosen = chosen == 0 ? static_cast<std::size_t>(element) : 0;
      return Ack::more;
    });
  }
};

/// Gives up on its first input at a 0, and goes on with the second.
struct FallBack : FanIn<int> {
  static Ack ready(auto& inputs, auto& next) {
    auto& [usual, spare] = inputs;
    if (!usual.spent()) {
      if (!next.wants() || !usual.ask()) return usual.spent() ? Ack::more : Ack::pause;
      usual.peek() == 0 ? usual.cancel() : void(next.push(usual.take()));
    } else {
      if (!next.wants() || !spare.ask()) return spare.spent() ? Ack::stop : Ack::pause;
      next.push(spare.take());
    }
    return Ack::more;
  }
};

using OwnJunction = StreamTest;

TEST_F(OwnJunction, GivesTheSameInEachForm) {
  const Source<int> choices = ints({1, 2, 2, 1});
  const Ints expected{10, 20, 21, 11};
  EXPECT_EQ(collect(choices | flow::fan_in(Select{}, source::iota(10, 19), source::iota(20, 29))), expected);
  EXPECT_EQ(collect(source::fan_in(Select{}, choices.async(), source::iota(10, 19), range(20, 29).async())),
            expected);
  EXPECT_EQ(collect(source::fan_in(Select{}, std::vector{choices, range(10, 19), range(20, 29)})), expected);
  EXPECT_EQ(collect(source::from_graph([&](graph::Builder& g) {
              const auto through_an_edge = [&](const Source<int>& from) {
                return graph::broadcast<1>(g.add(from))[0];
              };
              return graph::fan_in(Select{}, through_an_edge(choices), through_an_edge(range(10, 19)),
                                   through_an_edge(range(20, 29)));
            })),
            expected);
}

TEST_F(OwnJunction, ReadsOnlyWhatItAsksForAndFailsWithAnyInput) {
  SourceProbe<int> first;
  SourceProbe<int> second;
  auto out = probe(ints({1, 1, 1}) | flow::fan_in(Select{}, first.source(), second.source()));
  first.send(7).send(8);
  second.send(9);
  out.request(1).expect(7).expect_nothing();
  EXPECT_EQ(first.taken(), 1U);
  EXPECT_EQ(second.taken(), 0U);
  first.fail(Boom{});
  out.request(1).expect(8).expect_failure<Boom>();
  EXPECT_TRUE(holds<Boom>(second.expect_cancelled().cause()));
}

TEST_F(OwnJunction, MayCancelAnInputAndGoOn) {
  using Join = std::function<Source<int>(const Source<int>&)>;
  const Join as_flow = [](const Source<int>& in) { return in | flow::fan_in(FallBack{}, range(7, 9)); };
  const Join as_ports = [](const Source<int>& in) {
    return source::from_graph([in](graph::Builder& g) {
      return graph::fan_in(FallBack{}, graph::broadcast<1>(g.add(in))[0], g.add(range(7, 9)));
    });
  };
  for (const Join& join : {as_flow, as_ports}) {
    SourceProbe<int> in;
    auto out = probe(join(in.source()));
    in.send(1).send(0).send(2);
    out.request(2).expect_all({1, 7});
    EXPECT_EQ(in.expect_cancelled().taken(), 2U);
    out.request(9).expect(8).expect_complete();
  }
}

TEST_F(OwnJunction, AFanOutMayGiveAnOutputSeveralElementsOrNone) {
  const auto route = [](int x, Outputs<int>& to) {
    for (int i = 0; i < x; ++i) to.give(x % 2, x);
  };
  auto [even, odd] = graph::build([&](graph::Builder& g) {
                       const auto ports = graph::fan_out<int>(g.add(range(0, 4)), 2, route);
                       return std::pair{ports[0] | testkit::sink_probe<int>(), ports[1] | sink::to_vector()};
                     }).run(rt);
  even.request(1).expect(2).expect_nothing().request(1).expect(2).request(1).expect_complete();
  EXPECT_EQ(odd.get(), (Ints{1, 3, 3, 3}));
}

}  // namespace
}  // namespace penstock::own_junction_test
