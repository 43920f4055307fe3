#include <support/stream_test.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>

namespace penstock::probes_test {
namespace {

using Probes = StreamTest;

/// `check`, which must be on the caller's line, fails and says so.
void expect_unexpected(const std::function<void()>& check, const std::string& complaint,
                       Where where = Where::current()) {
  try {
    check();
    ADD_FAILURE() << "passed, on line " << where.line();
  } catch (const testkit::Unexpected& error) {
    EXPECT_EQ(error.what(),
              "the probe at probes_test.cpp:" + std::to_string(where.line()) + " expected " + complaint);
  }
}

/// A pump on which nothing further happens, so that a wait in vain ends at once.
struct Stalled final : detail::Pump {
  bool run_until(const std::function<bool()>& done, TimePoint /*deadline*/) override { return done(); }
  bool settle_until(const std::function<bool()>& done, TimePoint /*deadline*/) override { return done(); }
};

TEST_F(Probes, EachExpectationOfASinkFailsOnAnElement) {
  auto out = probe(range(1, 9));
  out.request(9);
  expect_unexpected([&] { out.expect(5); }, "5, but saw 1");
  expect_unexpected([&] { out.expect_all({2, 7}); }, "7, but saw 3");
  expect_unexpected([&] { out.expect_nothing(); }, "nothing, but saw 4");
  expect_unexpected([&] { out.expect_complete(); }, "completion, but saw 4");
  expect_unexpected([&] { out.expect_failure(); }, "a failure, but saw 4");
}

TEST_F(Probes, EachExpectationOfASinkFailsOnTheWrongEnding) {
  auto done = probe(ints({}));
  expect_unexpected([&] { done.request(1).next(); }, "an element, but saw completion");
  expect_unexpected([&] { done.expect_nothing(); }, "nothing, but saw completion");
  expect_unexpected([&] { done.expect_failure(); }, "a failure, but saw completion");

  auto failed = probe(failing());
  const std::string saw = ", but saw the failure \"boom\"";
  expect_unexpected([&] { failed.expect_complete(); }, "completion" + saw);
  expect_unexpected([&] { failed.expect_failure<Aborted>(); }, "a failure of another type" + saw);
  expect_unexpected([&] { failed.expect_failure<Boom>("bang"); }, "a failure that says \"bang\"" + saw);
}

TEST_F(Probes, EachExpectationThatWaitsFailsOnSilence) {
  SourceProbe<int> in;
  auto out = probe(in.source());
  rt.settle();
  const Stalled stalled;
  expect_unexpected([&] { out.expect(1); }, "an element, but saw nothing (call request first?)");
  out.request(1);
  expect_unexpected([&] { out.expect(1); }, "an element, but saw nothing");
  expect_unexpected([&] { out.expect_complete(); }, "completion, but saw nothing");
  expect_unexpected([&] { out.expect_failure(); }, "a failure, but saw nothing");
  expect_unexpected([&] { in.expect_demand(); }, "demand, but saw none");
  expect_unexpected([&] { in.expect_cancelled(); }, "cancellation, but saw none");
}

TEST_F(Probes, ASourceSeesDemandAndSendsOnlyOnIt) {
  SourceProbe<int> in;
  auto out = probe(in.source());
  in.expect_no_demand();
  out.request(1);
  expect_unexpected([&] { in.expect_no_demand(); }, "no demand, but saw some");
  in.send(1).send(2).complete();
  EXPECT_EQ(in.taken(), 1U);
  out.expect(1).expect_nothing().request(1).expect(2).expect_complete();
  EXPECT_FALSE(in.cancelled());
}

TEST_F(Probes, DemandThatAnElementHasAnsweredIsNotSeenAgain) {
  SourceProbe<int> in;
  probe(in.source()).request(1);
  const Stalled stalled;  // as on a real runtime, the stream has not looked by the next call
  in.expect_demand().send(1);
  expect_unexpected([&] { in.expect_demand(); }, "demand, but saw none");
}

TEST_F(Probes, ARefusedSecondRunLeavesTheFirstAlone) {
  SourceProbe<int> in;
  auto out = probe(in.source());
  out.request(1);
  probe(in.source()).expect_failure<Error>("runs only once");
  ASSERT_TRUE(in.running());
  EXPECT_FALSE(in.cancelled());
  in.send(1);
  out.expect(1);
}

TEST_F(Probes, SayWhenTwoValuesPrintTheSame) {
  auto out = probe(Source<double>{source::single(0.1 + 0.2)});
  expect_unexpected([&] { out.request(1).expect(0.3); }, "0.3, but saw another value that prints the same");
}

TEST_F(Probes, ASourceSeesWhyItWasCancelledAndRunsOnce) {
  SourceProbe<int> in;
  probe(in.source() | throw_on(1)).request(1);
  in.send(1).expect_cancelled();
  EXPECT_TRUE(holds<Boom>(in.cause()));
  probe(in.source()).expect_failure<Error>("runs only once");
}

TEST(ProbesOnThreads, WaitForARealRuntime) {
  Runtime rt;
  SourceProbe<int> in;
  auto out = testkit::probe(rt, in.source());
  out.request(1);
  in.expect_demand().send(1).fail(Boom{});
  out.expect(1).expect_failure<Boom>();
}

TEST(Show, SpellsRangesTuplesAndOptionals) {
  EXPECT_EQ(testkit::show(std::map<int, Ints>{{1, {2, 3}}}), "[(1,[2 3])]");
  EXPECT_EQ(testkit::show(std::tuple{true, std::optional{1}, std::optional<int>{}}), "(true,1,none)");
}

TEST(Show, KeepsEmptyPartsAndSpellsBytesAsNumbers) {
  EXPECT_EQ(testkit::show(std::vector<std::string>{"", "a"}), "[ a]");
  EXPECT_EQ(testkit::show(std::pair{std::string{}, Ints{}}), "(,[])");
  EXPECT_EQ(testkit::show(std::tuple{'a', std::uint8_t{0}, std::byte{200}}), "(a,0,200)");
}

}  // namespace
}  // namespace penstock::probes_test
