#include <penstock/graph/bidi.hpp>
#include <penstock/graph/from_sink_and_source.hpp>
#include <penstock/graph/optional_via.hpp>
#include <support/stream_test.hpp>

#include <functional>
#include <optional>

namespace penstock::bidi_test {
namespace {

using Step = Flow<int, int>;

Step append(int digit) {
  return flow::map([digit](int x) { return x * 10 + digit; });
}
BidiFlow<int, int, int, int> layer(int down, int up) {
  return bidi::from_flows<int, int>(append(down), append(up));
}

/// A layer between a user and a network, both of which the test plays.
struct Bidi : StreamTest {
  SourceProbe<int> user;
  SourceProbe<int> network;

  template <class Mat>
  auto connect(const BidiFlow<int, int, int, int, Mat>& middle) {
    const Flow<int, int, SinkProbe<int>> wire =
        flow::from_sink_and_source(testkit::sink_probe<int>(), network.source());
    return (user.source() | middle.join(wire) | testkit::sink_probe<int>()).run(rt);
  }
};

TEST_F(Bidi, ElementsGoDownThroughTheLayersAndUpAgain) {
  const auto stack = layer(1, 5).atop(layer(2, 4));
  EXPECT_EQ(collect(Source<int>{ints({9}) | stack.join(append(3))}), Ints{912345});
  EXPECT_EQ(collect(Source<int>{ints({9}) | stack.reversed().join(append(3))}), Ints{945312});
}

TEST_F(Bidi, AKillSwitchEndsBothDirections) {
  auto [kill, sent, received] = connect(bidi::kill_switch<int, int>());
  user.send(1);
  sent.request(1).expect(1);
  kill.abort(Boom{});
  sent.expect_failure<Boom>();
  received.expect_failure<Boom>();
  user.expect_cancelled();
  network.expect_cancelled();
}

TEST_F(Bidi, TrafficInEitherDirectionPutsOffTheIdleTimeout) {
  auto [sent, received] = connect(bidi::idle_timeout<int, int>(10ms));
  for (int i = 0; i < 3; ++i) {
    clock.advance(9ms);
    network.send(i);
    received.request(1).expect(i);
  }
  clock.advance(9ms);
  sent.expect_nothing();
  clock.advance(1ms);
  sent.expect_failure<StreamTimeout>();
  received.expect_failure<StreamTimeout>();
}

using OptionalVia = StreamTest;

TEST_F(OptionalVia, KeepsEmptyElementsInPlaceAroundAnAsyncFlow) {
  using Maybes = std::vector<std::optional<int>>;
  const auto through = [](const Step& via) {
    return source::from(Maybes{1, {}, {}, 2}) | flow::optional_via(via);
  };
  EXPECT_EQ(collect(through(append(0).async())), (Maybes{10, {}, {}, 20}));
  EXPECT_THROW(collect(through(throw_on(2))), Boom);
}

}  // namespace
}  // namespace penstock::bidi_test
