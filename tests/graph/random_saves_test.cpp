#include <graph/seeds.hpp>
#include <penstock/flow/boundary.hpp>
#include <penstock/flow/buffer.hpp>
#include <penstock/flow/concat.hpp>
#include <penstock/flow/delay.hpp>
#include <penstock/flow/distinct_until_changed.hpp>
#include <penstock/flow/drop.hpp>
#include <penstock/flow/filter.hpp>
#include <penstock/flow/fold.hpp>
#include <penstock/flow/grouped.hpp>
#include <penstock/flow/intersperse.hpp>
#include <penstock/flow/map_async.hpp>
#include <penstock/flow/map_concat.hpp>
#include <penstock/flow/scan.hpp>
#include <penstock/flow/sliding.hpp>
#include <penstock/flow/take.hpp>
#include <penstock/flow/take_last.hpp>
#include <penstock/flow/take_while.hpp>
#include <penstock/flow/throttle.hpp>
#include <penstock/graph/also_to.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/merge_sorted.hpp>
#include <penstock/graph/partition.hpp>
#include <penstock/graph/zip.hpp>
#include <penstock/hot/by_key.hpp>
#include <penstock/sink/for_each.hpp>
#include <penstock/source/single.hpp>
#include <penstock/source/unfold.hpp>
#include <support/durability.hpp>

#include <numeric>
#include <random>

namespace penstock::random_saves_test {
namespace {

using Step = Flow<int, int>;
using Port = graph::Port<int>;

int mixed(int a, int b) { return (a * 31 + b) % 1009; }
int sum_of(const Ints& all) { return std::accumulate(all.begin(), all.end(), 0, &mixed); }

/// Asks for a save at each element.
struct SaveSoon : Stage<int, int> {
  static Ack push(int x, auto& next) {
    next.context().mark_soon();
    return next.push(x);
  }
};

/// Makes graphs whose output does not depend on timing, and in which most stages keep state.
class Maker {
 public:
  explicit Maker(unsigned seed) : random_(seed) {}

  Source<int> source(int depth) {
    const int count = below(12);
    const Source<int> plain = [&]() -> Source<int> {
      switch (below(4)) {
        case 0:
          return source::single(count);
        case 1:
          return ints(Ints(static_cast<std::size_t>(count), 7)) | flow::scan(1, &mixed);
        case 2:
          return source::iterate(
              1, [count](int x) { return x < 2 * count; }, [](int x) { return x + 2; });
        default:
          return range(0, count);
      }
    }();
    return depth == 0 ? plain : Source<int>{plain | step(depth - 1)};
  }

  Step step(int depth) {
    if (depth == 0) return leaf();
    const Step first = step(depth - 1);
    const int k = 1 + below(3);
    switch (below(12)) {
      case 0:
        return first | flow::zip_with(source(depth - 1), &mixed);
      case 1:
        return first | flow::zip_with(source::iota(0, 4 * k), &mixed);
      case 2:
        return first | flow::concat(source(depth - 1));
      case 3:
        return first | flow::prepend(source(depth - 1));
      case 4:
        return first | flow::interleave(source(depth - 1), k);
      case 5:
        return first | flow::merge_sorted(source(depth - 1));
      case 6:
        return diamond(first, step(depth - 1));
      case 7:
        return first |
               flow::also_to(Sink<int>{(passage() | flow::scan(0, &mixed) | sink::ignore()).drop_value()});
      default:
        return first | step(depth - 1);
    }
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }

  static Step diamond(const Step& one, const Step& other) {
    return flow::from_graph([=](graph::Builder& /*g*/, const Port& in) {
      const auto [left, right] = graph::broadcast<2>(in);
      const Step roomy = flow::buffer(100'000);
      return graph::zip_with(left | roomy | one, right | roomy | other, &mixed);
    });
  }

  /// Holds elements for a while, and changes nothing.
  Step passage() {
    const int k = 1 + below(3);
    switch (below(6)) {
      case 0:
        return flow::boundary({.buffer = k - 1});
      case 1:
        return flow::buffer(k);
      case 2:
        return flow::delay(k * 300us);
      case 3:
        return flow::throttle(1, k * 400us, {.burst = 1});
      case 4:
        return flow::map_async(k, [](int x) { return ready_future(x); });
      default:
        return flow::stage(SaveSoon{});
    }
  }

  Step leaf() {
    const int k = 1 + below(4);
    switch (below(22)) {
      case 0:
        return flow::scan(k, &mixed);
      case 1:
        return flow::grouped(k) | flow::map(&sum_of);
      case 2:
        return flow::sliding(k + 1) | flow::map(&sum_of);
      case 3:
        return flow::take(3 * k);
      case 4:
        return flow::drop(k);
      case 5:
        return flow::take_while([k](int x) { return x % 13 != k; });
      case 6:
        return flow::map_concat([](int x) { return Ints{x, x + 1}; });
      case 7:
        return flow::fold(k, &mixed);
      case 8:
        return flow::take_last(2 * k);
      case 9:
        return flow::intersperse(k);
      case 10:
        return flow::distinct_until_changed([](int x) { return x % 3; });
      case 11:
        return flow::by_key(
            k, [](int x) { return x % 5; }, Step{flow::filter([](int x) { return x % 7 != 0; })});
      default:
        return passage();
    }
  }

  std::mt19937 random_;
};

TEST(RandomGraphs, GiveTheUnbrokenResultFromEachSave) {
  std::size_t saves_in_all = 0;
  random_graph::for_each_seed(25, [&](unsigned seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Maker maker{seed};
    const Source<int> input = range(0, 12) | flow::stage(SaveSoon{}) | flow::throttle(1, 1ms, {.burst = 1});
    const Runnable<Future<Ints>> stream = input | maker.step(3) | sink::to_vector();
    const auto result = [&](const SavesInMemory* saves, unsigned shuffle) {
      testkit::VirtualRuntime rt{{.shuffle = shuffle}};
      return (saves != nullptr ? stream.run(rt, *saves) : stream.run(rt)).get();
    };

    const Ints expected = result(nullptr, seed);
    const CheckpointOptions often{.every = 250us, .patience = 20ms};
    const SavesInMemory saves{often};
    ASSERT_EQ(result(&saves, seed), expected);
    for (std::size_t i = 0; i < saves.all().size(); i += 1 + saves.all().size() / 16) {
      SCOPED_TRACE("save " + std::to_string(i));
      const SavesInMemory again{saves.all()[i], often};
      ASSERT_EQ(result(&again, seed + 1), expected);
      const SavesInMemory once_more{again.all()[again.all().size() / 2], {}};
      ASSERT_EQ(result(&once_more, seed + 2), expected);
    }
    saves_in_all += saves.all().size();
  });
  EXPECT_GT(saves_in_all, 10 * random_graph::setting("PENSTOCK_SEEDS", 25));
}

}  // namespace
}  // namespace penstock::random_saves_test
