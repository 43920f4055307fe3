#include <support/stream_test.hpp>

#include <algorithm>
#include <random>

namespace penstock::random_chains_test {
namespace {

using Random = std::mt19937;
int below(Random& random, int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); }

/// Pauses at random, by a wake or by a timer, and fails if it is pushed to without demand.
struct Hesitant : Stage<int, int> {
  std::minstd_rand random;
  TimePoint until{};
  bool asked = false;

  Ack ready(auto& next) { return answer(next.context().reached(until) ? next.ready() : Ack::pause); }
  Ack push(int x, auto& next) {
    if (!asked) throw std::logic_error{"pushed to without demand"};
    const Ack downstream = next.push(x);
    if (downstream == Ack::stop || random() % 8 != 0) return answer(downstream);
    if (random() % 16 == 0) until = next.context().now() + 20us;
    next.context().wake();
    return answer(Ack::pause);
  }
  Ack answer(Ack ack) {
    asked = ack == Ack::more;
    return ack;
  }
};

Flow<int, int> random_operator(Random& random) {
  const int k = 1 + below(random, 5);
  switch (below(random, 7)) {
    case 0:
      return flow::map([k](int x) { return (x * k + 1) % 1009; });
    case 1:
      return flow::filter([k](int x) { return x % (k + 1) != 0; });
    case 2:
      return flow::take(below(random, 300));
    case 3:
      return flow::scan(k, [](int sum, int x) { return (sum + x) % 1009; });
    case 4:
      return flow::map_concat([](int x) { return Ints(static_cast<std::size_t>(x % 3), x); });
    case 5:
      return flow::distinct_until_changed([k](int x) { return x / k; });
    default:
      return throw_on(below(random, 1009));
  }
}

struct Seen {
  Ints elements;
  std::string ending;
};

Seen run(Engine& rt, const Source<int>& stream, int cancel_after) {
  Seen seen;
  const Promise<void> far_enough;
  const auto done = (stream | sink::for_each([&](int x) {
                       seen.elements.push_back(x);
                       if (std::ssize(seen.elements) == cancel_after) far_enough.set();
                     })).run(rt);
  done.on_ready([far_enough](const Future<void>& /*done*/) { far_enough.set(); });
  far_enough.future().get();
  done.cancel();
  seen.ending = describe(done.error());
  return seen;
}

void check(Engine& rt, unsigned seed) {
  SCOPED_TRACE("seed " + std::to_string(seed));
  Random random{seed};
  Source<int> fused = range(0, below(random, 400));
  Source<int> cut = fused;
  for (int stages = 1 + below(random, 6); stages > 0; --stages) {
    const Flow<int, int> next = random_operator(random);
    fused = fused | next;
    if (below(random, 2) == 0) cut = cut | flow::boundary({.buffer = below(random, 10)});
    cut = cut | flow::stage(Hesitant{{}, std::minstd_rand{random()}}) | next;
    if (below(random, 8) == 0) cut = cut.async();
  }
  const Seen expected = run(rt, fused, 0);
  const int cancel_after = below(random, 3) == 0 ? 1 + below(random, 100) : 0;
  Seen seen = run(rt, cut, cancel_after);
  if (cancel_after != 0 && seen.ending == Cancelled{}.what()) {
    ASSERT_LE(seen.elements.size(), expected.elements.size());
    EXPECT_TRUE(std::equal(seen.elements.begin(), seen.elements.end(), expected.elements.begin()));
  } else {
    EXPECT_EQ(seen.elements, expected.elements);
    EXPECT_EQ(seen.ending, expected.ending);
  }
}

TEST(RandomChains, GiveTheFusedResultOnThreads) {
  Runtime rt{{.threads = 3}};
  for (unsigned seed = 1; seed <= 400 && !HasFailure(); ++seed) check(rt, seed);
}

TEST(RandomChains, GiveTheFusedResultInAnyOrderOfActors) {
  for (unsigned seed = 1001; seed <= 1600 && !HasFailure(); ++seed) {
    testkit::VirtualRuntime rt{{.shuffle = seed}};
    check(rt, seed);
  }
}

}  // namespace
}  // namespace penstock::random_chains_test
