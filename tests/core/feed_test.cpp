#include <penstock/core/feed.hpp>
#include <penstock/core/inner.hpp>
#include <support/stream_test.hpp>

namespace penstock::feed_test {
namespace {

/// Runs a flow inside itself.
struct Around : Stage<int, int> {
  Flow<int, int> flow;
  detail::Feed<int> feed{};
  Inner<Source<int>> inner{};

  void materialize(Materializer& materializer) { inner.prepare(materializer, feed.open() | flow); }
  void start(Context& context) {
    feed.start(context);
    inner.start(context);
  }
  Ack push(int element, auto& next) {
    feed.push(element);
    return ready(next);
  }
  [[nodiscard]] bool holding() const { return inner.running(); }
  Ack ready(auto& next) {
    inner.forward(next);
    return inner.done() ? next.fail(inner.failure()) : std::min(feed.ready(), Ack::pause);
  }
  void complete(auto& /*next*/) { feed.close(nullptr); }
  void fail(const std::exception_ptr& error, auto& /*next*/) { feed.close(error); }
};

Flow<int, int> around(const Flow<int, int>& inside) { return flow::stage(Around{{}, inside}); }

std::vector<Flow<int, int>> placings(const Flow<int, int>& inside) {
  return {around(inside), around(inside.async()), around(inside | flow::boundary())};
}

using FeedTest = StreamTest;

TEST_F(FeedTest, PassesElementsAndThenTheEnding) {
  for (const auto& flow : placings(throw_on(-1))) {
    EXPECT_EQ(collect(range(0, 1000) | flow), collect(range(0, 1000)));
    probe(range(0, 5) | throw_on(2) | flow).request(9).expect_all({0, 1}).expect_failure<Boom>();
  }
}

TEST_F(FeedTest, CancelsWithTheCause) {
  for (const auto& flow : placings(throw_on(1))) {
    SourceProbe<int> in;
    auto out = probe(in.source() | flow);
    in.send(1);
    out.request(1).expect_failure<Boom>();
    EXPECT_TRUE(holds<Boom>(in.expect_cancelled().cause()));
  }
}

TEST_F(FeedTest, ReadsNothingAheadInOneIsland) {
  SourceProbe<int> in;
  auto out = probe(in.source() | around(throw_on(-1)));
  in.send(1).send(2);
  out.request(1).expect(1).expect_nothing();
  EXPECT_EQ(in.taken(), 1);
}

TEST(FeedOnThreads, LosesNoElementAndNoWake) {
  Runtime rt;
  for (const auto& flow : placings(throw_on(-1))) {
    EXPECT_EQ((range(0, 20'000) | flow | sink::count()).run(rt).get(), 20'000);
  }
}

}  // namespace
}  // namespace penstock::feed_test
