#include <penstock/inspect/snapshot.hpp>

#include <penstock/flow/throttle.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/source/unfold.hpp>

#include "inspect/support.hpp"

namespace penstock::snapshot_test {
namespace {

using namespace inspect_support;
using testing::HasSubstr;

class Snapshot : public StreamTest {};

TEST_F(Snapshot, NamesWhatEachParkedStreamWaitsOn) {
  EXPECT_EQ(printed(inspect::snapshot(rt)), "No stream is running.\n");
  const Flow<int, int> slow = flow::throttle(1, 1h);
  const unsigned line = __LINE__ - 1;
  const Flow<int, int> twice = flow::map_concat([](int x) { return Ints{x, x}; });
  const auto held = summed(range(0, 100) | flow::boundary() | twice | slow.named("slow") | twice).run(rt);
  const auto idle = summed(source::never<int>() | flow::boundary() | twice).run(rt);
  clock.advance(1s);
  const auto snapshot = inspect::snapshot(rt);
  EXPECT_EQ(
      without_lines(printed(snapshot)),
      "Stream 1 is held back by flow::throttle \"slow\"\nStream 2 waits for an element from source::never\n");
  EXPECT_THAT(printed(snapshot), HasSubstr("at snapshot_test.cpp:" + std::to_string(line)));
  EXPECT_EQ(snapshot.streams.at(0).stages.size(), 5U);
  idle.cancel();
  EXPECT_EQ(held.get(), 4 * 4950);
}

/// The stage that a snapshot names while `make(gate)` is blocked at the gate.
std::string blocked_in(const std::function<Source<int>(Gate&)>& make) {
  Gate gate;
  Runtime rt{{.threads = 1}};
  const auto sum = summed(make(gate)).run(rt);
  gate.reached.wait();
  const inspect::Wait wait = inspect::snapshot(rt).streams.at(0).waits.at(0);
  gate.opened.count_down();
  sum.get();
  EXPECT_EQ(wait.reason, inspect::Wait::Reason::running);
  EXPECT_THAT(wait.stage, HasSubstr(" at snapshot_test.cpp:"));
  return without_lines(wait.stage);
}

TEST(SnapshotOnThreads, NamesTheBlockedStageOfAFusedLoop) {
  const auto fused = [](int which) {
    return blocked_in([which](Gate& gate) -> Source<int> {
      const auto pass = [&gate, which](int place) {
        return [&gate, blocks = place == which](int x) { return blocks ? gate.pass(x) : x; };
      };
      return source::iota(-2, 2) | flow::map(pass(0)).named("a") |
             flow::filter([wait = pass(1)](int x) { return wait(x) < 9; }) |  //
             flow::map(pass(2)).named("b");
    });
  };
  EXPECT_EQ(fused(0), "flow::map \"a\"");
  EXPECT_EQ(fused(1), "flow::filter");
  EXPECT_EQ(fused(2), "flow::map \"b\"");
}

struct PushesThenWaits : Stage<int, int> {
  Gate* gate = nullptr;

  static void start(Context& /*context*/) {}
  Ack push(int x, auto& next) const {
    const Ack answer = next.push(x);
    gate->pass(x);
    return answer;
  }
};

TEST(SnapshotOnThreads, NamesAStageThatBlocksAfterItHasPushed) {
  EXPECT_EQ(blocked_in([](Gate& gate) {
              return range(-2, 2) | flow::stage(PushesThenWaits{{}, &gate});
            }),
            "flow::stage");
  EXPECT_EQ(blocked_in([](Gate& gate) {
              return source::iterate(-2, [&gate](int x) { return gate.pass(x + 1); }) | flow::take(4);
            }),
            "source::iterate");
}

TEST(SnapshotOnThreads, NamesAStageOfAnInnerSourceOrElseItsHost) {
  EXPECT_EQ(blocked_in([](Gate& gate) {
              return range(-2, 2) | flow::flat_map_concat([&gate](int x) {
                       return range(x, x + 1) | flow::map([&gate](int y) { return gate.pass(y); });
                     });
            }),
            "flow::map");
  EXPECT_EQ(blocked_in([](Gate& gate) {
              return range(-2, 2) | flow::flat_map_concat([&gate](int x) { return range(gate.pass(x), 2); });
            }),
            "flow::flat_map_concat");
}

TEST(SnapshotOnThreads, ALongHoldIsLoggedOnceAndWhileItLasts) {
  CapturedLog log;
  Runtime rt{{.threads = 1}};
  rt.log_holds_over(2ms);
  for (int run = 0; run < 2; ++run) {
    Gate gate;
    const auto blocked = summed(range(0, 4) | gate.stage()).run(rt);
    gate.reached.wait();
    const auto queued = summed(range(0, 4)).run(rt);
    std::vector<inspect::StreamState> streams;
    do {
      streams = inspect::snapshot(rt).streams;
    } while (streams.at(0).waits.at(0).running_for < 10ms || log.text().find("gate") == std::string::npos);
    gate.opened.count_down();
    EXPECT_EQ(blocked.get(), queued.get());
    EXPECT_EQ(streams.at(1).waits.at(0).reason, inspect::Wait::Reason::no_thread);
    rt.wait();
  }
  const std::string text = log.text();
  EXPECT_THAT(
      text, testing::ContainsRegex("flow::map \"gate\" at [^,]* has held a scheduler thread .*map_blocking"));
  EXPECT_EQ(text.find("\"gate\""), text.rfind("\"gate\""));
}

TEST(SnapshotOnThreads, IsSafeWhileStreamsComeAndGo) {
  Runtime rt{{.threads = 2}};
  const auto stream = summed(range(0, 500) | add_one("a").async());
  for (int i = 0; i < 50; ++i) {
    const auto plain = stream.run(rt);
    auto [profile, sum] = inspect::profile(rt, stream, {.every = 50us});
    for (const auto& state : inspect::snapshot(rt).streams) EXPECT_LE(state.stages.size(), 3U);
    EXPECT_LE(profile.read().stages.at(0).out, 500U);
    EXPECT_EQ(plain.get(), sum.get());
  }
}

}  // namespace
}  // namespace penstock::snapshot_test
