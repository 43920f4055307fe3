#include <penstock/flow/take_while.hpp>

#include <algorithm>
#include <csignal>
#include <set>

#include "nodes.hpp"

namespace penstock::remote::spread_test {
namespace {

class RemoteSpread : public RemoteTest {
 protected:
  /// Passes elements on, and calls `action` at the `n`th.
  static Flow<int, int> at(int n, std::function<void()> action) {
    return flow::map(
        [n, action = std::move(action)](int x) mutable { return --n == 0 ? action() : void(), x; });
  }
  static Ints sorted(Ints values) { return std::ranges::sort(values), values; }
  static std::set<int> distinct(const Ints& values) { return {values.begin(), values.end()}; }

  PeerProcess a;
  PeerProcess b;
  Workers workers{{a.address(), b.address()}};
};

TEST_F(RemoteSpread, GivesEachResultOnceInEveryMode) {
  for (const bool ordered : {true, false}) {
    for (const bool repeatable : {true, false}) {
      const auto doubled =
          client.spread<int, int>(workers, "double", {.ordered = ordered, .repeatable = repeatable});
      const Ints results = collect(range(0, 1000) | doubled);
      EXPECT_EQ(ordered ? results : sorted(results), numbers(0, 2000, 2));
      EXPECT_EQ(collect(range(0, 0) | doubled), Ints{});
      EXPECT_EQ(collect(range(0, 1 << 30) | doubled | flow::take(3)).size(), 3U);
      EXPECT_EQ(failure<Boom>(start(rt, range(0, 9) | throw_on(5) | doubled)), "boom");
    }
  }
}

TEST_F(RemoteSpread, ADeadWorkerFailsTheStream) {
  const auto done =
      start(rt, range(0, 1 << 30) | client.spread<int, int>(workers, "double") | at(100, [&] { a.kill(); }));
  EXPECT_THAT(failure<PeerLost>(done), HasSubstr(a.address()));
}

TEST_F(RemoteSpread, RepeatsWhatAKilledOrFrozenWorkerHad) {
  const PeerProcess c;
  workers.add(c.address());
  const Node hasty{rt, {.deadlines = {.silence = short_deadline}}};
  const auto doubled = hasty.spread<int, int>(workers, "double", {.repeatable = true});
  EXPECT_EQ(
      collect(range(0, 2000) | doubled | at(500, [&] { a.kill(); }) | at(1000, [&] { b.signal(SIGSTOP); })),
      numbers(0, 4000, 2));
  EXPECT_THAT(log.text(), AllOf(HasSubstr("without a worker: lost " + a.address()), HasSubstr(b.address())));
}

TEST_F(RemoteSpread, RepeatsNothingForALostWorkerWhoseFlowKeepsState) {
  const auto outcome = [&](const Flow<int, int>& offered) {
    std::optional<Node> doomed{std::in_place, rt, NodeOptions{.port = 0}};
    doomed->offer("whose", offered);
    const int port = port_of(doomed->address());
    const Workers two{{a.address(), doomed->address()}};
    const Promise<void> answered;
    const Flow<int, int> noted = flow::map([=](int x) { return x == 0 ? void(answered.set()) : void(), x; });
    std::atomic<bool> is_lost = false;
    auto done = start(
        rt, range(0, 1 << 30) | flow::take_while([&](int) { return !is_lost; }) |
                client.spread_by<int, int>(std::identity{}, two, "whose", {.repeatable = true}) | noted);
    answered.future().wait();
    doomed.reset();
    is_lost = comes_true(
        [&] { return done.ready() || log.text().find(std::to_string(port)) != std::string::npos; });
    done.wait();
    return done;
  };
  const Flow<int, int> counting = flow::map([seen = 0](int) mutable { return seen++; });
  EXPECT_THAT(failure<PeerLost>(outcome(counting)), HasSubstr("the state of flow::map at spread_test.cpp"));
  EXPECT_FALSE(outcome(counting.forgettable()).error());
  EXPECT_FALSE(outcome(flow::map([](int) { return 0; }).async()).error());
}

TEST_F(RemoteSpread, FailsWhenTheLastWorkerIsLost) {
  const auto doubled = client.spread<int, int>(workers, "double", {.repeatable = true});
  EXPECT_THAT(failure<PeerLost>(start(rt, range(0, 1 << 30) | doubled | at(50, [&] { a.kill(), b.kill(); }))),
              HasSubstr("lost 127.0.0.1"));
}

TEST_F(RemoteSpread, AWorkerJoinsARunningStream) {
  const Workers growing{{a.address()}};
  const auto from_b = flow::filter([&](int port) { return port == b.port(); });
  EXPECT_EQ(collect(range(0, 1 << 30) | client.spread<int, int>(growing, "whose") |
                    at(10, [&] { growing.add(b.address()); }) | from_b | flow::take(1)),
            Ints{b.port()});

  const auto alone = client.spread<int, int>(Workers{}, "whose", {.patience = 20ms});
  EXPECT_EQ(failure<Error>(start(rt, range(0, 1) | alone)), "no worker joined in 20 ms");
}

TEST_F(RemoteSpread, ANewcomerThatCannotJoinIsLeftOut) {
  const Node without_the_flow{rt, {.port = 0}};
  b.kill();
  const Workers growing{{a.address()}};
  const auto add_both = [&] { growing.add(without_the_flow.address()), growing.add(b.address()); };
  const auto both_left_out = [&] {
    const std::string text = log.text();
    return text.find("without a worker: " + without_the_flow.address() + " refused") != std::string::npos &&
           text.find("without a worker: lost " + b.address()) != std::string::npos;
  };
  const Ints results =
      collect(range(0, 1 << 30) | flow::take_while([&](int) { return !both_left_out(); }) |
              client.spread_by<int, int>(std::identity{}, growing, "double") | at(10, add_both));
  EXPECT_EQ(results, numbers(0, 2 * static_cast<int>(results.size()), 2));

  const Workers from_the_start{{a.address(), without_the_flow.address()}};
  EXPECT_THAT(
      failure<Refused>(start(rt, range(0, 1 << 30) | client.spread<int, int>(from_the_start, "double"))),
      HasSubstr("does not offer"));
}

TEST_F(RemoteSpread, AWorkerGetsItsElementsInTheirOrder) {
  const Workers one{{a.address()}};
  const auto doubled =
      client.spread_by<int, int>(std::identity{}, one, "double", {.ordered = false, .in_flight = 1024});
  EXPECT_EQ(collect(range(0, 20'000) | doubled), numbers(0, 40'000, 2));
}

TEST_F(RemoteSpread, AKeyStaysWithItsWorkerUntilThatIsLost) {
  const auto by_digit =
      client.spread_by<int, int>([](int x) { return x % 10; }, workers, "whose", {.repeatable = true});
  const Ints ports = collect(range(0, 500) | by_digit);
  for (std::size_t i = 10; i < ports.size(); ++i) ASSERT_EQ(ports[i], ports[i - 10]) << i;
  EXPECT_EQ(distinct(ports), (std::set{a.port(), b.port()}));

  const Ints later = collect(range(0, 500) | by_digit | at(50, [&] { a.kill(); }));
  ASSERT_EQ(later.size(), 500U);
  EXPECT_EQ(distinct({later.begin() + 200, later.end()}), std::set{b.port()});
}

TEST_F(RemoteSpread, OnlyAnUnorderedSpreadTakesAFlowThatIsNotOneToOne) {
  Node worker{rt, {.port = 0}};
  worker.offer("even", Flow<int, int>{flow::filter([](int x) { return x % 2 == 0; })});
  worker.offer("sums", Flow<int, int>{flow::scan(0, std::plus{})});
  worker.offer("throws", throw_on(3));
  const Workers one{{worker.address()}};
  const auto outcome = [&](const char* name, int count, const SpreadOptions& options) {
    return start(rt, range(0, count) | client.spread<int, int>(one, name, options));
  };
  EXPECT_EQ(outcome("even", 200, {.ordered = false}).get(), numbers(0, 200, 2));
  EXPECT_THAT(failure<Error>(outcome("even", 4, {})), HasSubstr("too few results"));
  EXPECT_THAT(failure<Error>(outcome("even", 200, {.patience = 100ms})),
              HasSubstr("one result for each element"));
  EXPECT_THAT(failure<Error>(outcome("sums", 4, {})), HasSubstr("a result too many"));
  EXPECT_THAT(failure<RemoteError>(outcome("throws", 9, {.repeatable = true})), HasSubstr("boom"));
}

}  // namespace
}  // namespace penstock::remote::spread_test
