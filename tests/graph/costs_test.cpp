#include <penstock/graph/balance.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/merge_sorted.hpp>
#include <penstock/graph/zip.hpp>
#include <support/stream_test.hpp>

#include <functional>

namespace penstock::costs_test {
namespace {

/// Knows how often it has been copied and moved on its way.
struct Parcel {
  int copies = 0;
  int moves = 0;

  Parcel() = default;
  Parcel(const Parcel& other) : copies(other.copies + 1), moves(other.moves) {}
  Parcel(Parcel&& other) noexcept : copies(other.copies), moves(other.moves + 1) {}
  Parcel& operator=(const Parcel&) = delete;
};

using Port = graph::Port<Parcel>;

struct JunctionCosts : StreamTest {
  static constexpr int count = 100;

  static Source<Parcel> parcels() {
    return range(0, count) | flow::map([](int /*x*/) { return Parcel{}; });
  }
  int copies_through(const std::function<Port(const Port&)>& shape) {
    const auto shaped =
        flow::from_graph([shape](graph::Builder& /*g*/, const Port& in) { return shape(in); });
    const auto add = [](int sum, const Parcel& parcel) { return sum + parcel.copies; };
    return (parcels() | shaped | sink::fold(0, add)).run(rt).get();
  }
};

TEST_F(JunctionCosts, ABroadcastCopiesForAllOutputsButOneAndABalanceForNone) {
  EXPECT_EQ(copies_through([](const Port& in) { return graph::merge(graph::broadcast(in, 3)); }), 2 * count);
  EXPECT_EQ(copies_through([](const Port& in) { return graph::merge(graph::balance(in, 3)); }), 0);
}

TEST_F(JunctionCosts, AZipMovesAnElementOnlyIntoItsSlot) {
  const auto moves = [](const Parcel& /*own*/, const Parcel& other) { return other.moves; };
  EXPECT_EQ(collect(Source<int>{parcels() | flow::zip_with(parcels(), moves)}), Ints(count, 1));
}

/// Counts how often the stage before it is polled.
struct PollCounter : Stage<int, int> {
  long* polls = nullptr;

  Ack ready(auto& next) const { return ++*polls, next.ready(); }
  static Ack push(int x, auto& next) { return next.push(x); }
};

TEST_F(JunctionCosts, AFanInPassesOverSilentAndEndedInputs) {
  long polls = 0;
  const Flow<int, int> counted = flow::stage(PollCounter{{}, &polls});
  std::vector<Source<int>> inputs(1000, source::never<int>() | counted);
  inputs.resize(2000, ints({}) | counted);
  inputs.emplace_back(range(0, 1'000'000).async());
  EXPECT_EQ((source::merge(inputs) | flow::take(100'000) | sink::count()).run(rt).get(), 100'000U);
  EXPECT_LT(polls, 3 * 2000);
}

TEST_F(JunctionCosts, InnerSourcesThatAreSilentAreNotPolled) {
  long polls = 0;
  const auto inner = [&](int x) -> Source<int> {
    return x == 0 ? Source<int>{range(0, 100'000).async()}
                  : source::never<int>() | flow::stage(PollCounter{{}, &polls});
  };
  for (const Flow<int, int>& flatten : {Flow<int, int>{flow::flat_map_merge(1000, inner)},
                                        Flow<int, int>{flow::concat_map_eager(1000, inner)}}) {
    EXPECT_EQ((range(0, 1000) | flatten | flow::take(100'000) | sink::count()).run(rt).get(), 100'000U);
    EXPECT_LT(std::exchange(polls, 0), 3 * 1000);
  }
}

/// A key that counts how often one is compared.
struct CountedKey {
  static inline long comparisons = 0;
  int value;

  bool operator==(const CountedKey& other) const { return ++comparisons, value == other.value; }
  auto operator<=>(const CountedKey& other) const { return ++comparisons, value <=> other.value; }
};

TEST_F(JunctionCosts, ASortedMergeTakesLogarithmicSteps) {
  CountedKey::comparisons = 0;
  const auto merged = source::from_graph([](graph::Builder& g) {
    std::vector<graph::Port<int>> ports;
    while (ports.size() < 256) ports.push_back(g.add(range(0, 20)));
    return graph::merge_sorted(ports, [](int a, int b) { return CountedKey{a} < CountedKey{b}; });
  });
  EXPECT_TRUE(std::ranges::is_sorted(collect(merged)));
  EXPECT_LT(CountedKey::comparisons, 256 * 20 * 2 * 9);
}

}  // namespace
}  // namespace penstock::costs_test
