#include <penstock/flow/distinct.hpp>
#include <penstock/flow/map_async_partitioned.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/group_by.hpp>
#include <penstock/hot/join_by_key.hpp>
#include <penstock/hot/window_by_time.hpp>
#include <penstock/sink/collection.hpp>
#include <support/stream_test.hpp>

#include <set>

namespace penstock::keys_test {
namespace {

/// Its name is a view of a buffer that the next element writes over.
struct Named {
  std::string_view name;
  int number;
};

std::pair<std::string_view, bool> name_and_parity(const Named& x) { return {x.name, x.number % 2 == 1}; }
int number_of(const Named& x) { return x.number; }

class Keys : public StreamTest {
 protected:
  /// An element for each letter, numbered from 0.
  Source<Named> named(const std::string& letters) {
    return range(0, static_cast<int>(letters.size())) | flow::map([this, letters](int i) {
             buffer_ = letters[static_cast<std::size_t>(i)];
             return Named{{&buffer_, 1}, i};
           });
  }

 private:
  char buffer_ = 0;
};

TEST_F(Keys, DistinctKeepsItsOwnCopy) {
  const auto numbers = flow::map(number_of);
  const auto tied = [](const Named& x) { return std::tie(x.name); };
  EXPECT_EQ(collect(named("abaa") | flow::distinct(9, name_and_parity) | numbers), (Ints{0, 1, 3}));
  EXPECT_EQ(collect(named("abba") | flow::distinct_until_changed(&Named::name) | numbers), (Ints{0, 1, 3}));
  EXPECT_EQ(collect(named("abba") | flow::distinct_until_changed(tied) | numbers), (Ints{0, 1, 3}));
}

TEST_F(Keys, AMapOwnsItsKeys) {
  EXPECT_EQ((named("ba") | sink::to_map(&Named::name, number_of)).run(rt).get(),
            (std::map<std::string, int>{{"a", 1}, {"b", 0}}));
}

TEST_F(Keys, OnlyTheSameNameWaitsForItsPartition) {
  Ints started;
  const Promise<int> result;
  auto out = probe(named("aba") | flow::map_async_partitioned(3, &Named::name, [&](const Named& x) {
                     started.push_back(x.number);
                     return result.future();
                   }));
  out.request(3).expect_nothing();
  EXPECT_EQ(started, (Ints{0, 1}));
  result.set(7);
  out.expect(7).expect(7).expect(7).expect_complete();
}

TEST_F(Keys, AGroupOwnsItsKey) {
  const auto name_of = [](const auto& group) {
    return group | flow::map([key = group.key](const Named&) { return key.first; });
  };
  EXPECT_EQ(collect(named("abc") | flow::group_by(9, name_and_parity) | flow::flat_map_merge(9, name_of)),
            (std::vector<std::string>{"a", "b", "c"}));
}

TEST_F(Keys, AWindowOwnsItsKey) {
  const auto count = [](int n, const Named&) { return n + 1; };
  std::map<std::pair<std::string, bool>, int> counts;
  for (const auto& window :
       collect(named("abaa") | flow::window_by_time(Windows::tumbling(1s), name_and_parity, 0, count))) {
    counts[window.key] = window.value;
  }
  EXPECT_EQ(counts, (decltype(counts){{{"a", false}, 2}, {{"a", true}, 1}, {{"b", true}, 1}}));
}

TEST_F(Keys, AJoinOwnsItsKey) {
  const auto begins = [](const Named& x) { return x.number < 2; };
  const auto pairs = flow::map([](const Joined<Named>& joined) {
    return joined.matched() ? Ints{joined.begin->number, joined.end->number} : Ints{};
  });
  EXPECT_EQ(collect(named("abab") | flow::join_by_key(&Named::name, begins) | pairs),
            (std::vector<Ints>{{0, 2}, {1, 3}}));
}

TEST_F(Keys, SmallPairsDoNotCollide) {
  std::set<std::size_t> hashes;
  for (int i = 0; i < 10'000; ++i) {
    hashes.insert(detail::KeyHash<std::pair<int, int>>{}(std::pair{i / 100, i % 100}));
  }
  EXPECT_EQ(hashes.size(), 10'000U);
}

}  // namespace
}  // namespace penstock::keys_test
