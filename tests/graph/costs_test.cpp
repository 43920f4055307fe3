#include <penstock/graph/balance.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/merge.hpp>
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

}  // namespace
}  // namespace penstock::costs_test
