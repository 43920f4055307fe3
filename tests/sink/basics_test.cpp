#include <support/stream_test.hpp>

namespace penstock::basics_test {
namespace {

using Sinks = StreamTest;

TEST_F(Sinks, GiveTheirResults) {
  const Source<int> three = range(1, 4);
  EXPECT_EQ((three | sink::fold(10, std::plus{})).run(rt).get(), 16);
  EXPECT_EQ((three | sink::count()).run(rt).get(), 3U);
  EXPECT_EQ((three | sink::first()).run(rt).get(), 1);
  EXPECT_EQ((three | sink::last()).run(rt).get(), 3);
  Ints seen;
  (three | sink::for_each([&](int x) { seen.push_back(x); })).run(rt).get();
  EXPECT_EQ(seen, (Ints{1, 2, 3}));
}

TEST_F(Sinks, FirstAndLastFailOnAnEmptyStream) {
  EXPECT_THROW((ints({}) | sink::first()).run(rt).get(), NoSuchElement);
  EXPECT_THROW((ints({}) | sink::last()).run(rt).get(), NoSuchElement);
}

TEST_F(Sinks, FirstCancelsAfterOneElement) {
  SourceProbe<int> in;
  auto first = (in.source() | sink::first()).run(rt);
  in.send(4).send(5).expect_cancelled();
  EXPECT_EQ(first.get(), 4);
  EXPECT_EQ(in.taken(), 1U);
}

TEST_F(Sinks, NeverGiveAPartialResultAfterAFailure) {
  const Source<int> broken = range(1, 4) | throw_on(3);
  EXPECT_THROW((broken | sink::count()).run(rt).get(), Boom);
  EXPECT_THROW((broken | sink::last()).run(rt).get(), Boom);
  EXPECT_THROW(collect(broken), Boom);
}

}  // namespace
}  // namespace penstock::basics_test
