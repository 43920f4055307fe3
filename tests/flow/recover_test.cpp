#include <penstock/flow/recover.hpp>

#include <support/stream_test.hpp>

#include <functional>

namespace penstock::recover_test {
namespace {

using Fallback = std::function<Source<int>(const Boom&)>;

Flow<int, int> to_seven() {
  return flow::recover<Boom>([](const Boom& /*error*/) { return 7; });
}
Flow<int, int> to_error() {
  return flow::map_error<Boom>([](const Boom& boom) { return Error{boom.what()}; });
}

struct Recover : StreamTest {
  SinkProbe<int> through(const Source<int>& in, const Flow<int, int>& flow) { return probe(in | flow); }

  const Source<int> one_then_boom = range(1, 9) | throw_on(2);
};

TEST_F(Recover, LetsAFailureOfAnotherTypePass) {
  const Fallback unused = [](const Boom& /*error*/) { return ints({7}); };
  for (const auto& flow : std::vector<Flow<int, int>>{to_seven(), to_error(), flow::on_error_complete<Boom>(),
                                                      flow::recover_with<Boom>(unused),
                                                      flow::recover_with_retries<Boom>(1, unused)}) {
    through(source::failed<int>(std::logic_error{"other"}), flow).expect_failure<std::logic_error>("other");
  }
}

TEST_F(Recover, HoldsItsElementUntilItIsWanted) {
  through(failing(), to_seven()).expect_nothing().request(1).expect(7).expect_complete();
}

TEST_F(Recover, MapErrorReplacesTheFailure) {
  through(one_then_boom, to_error()).request(9).expect(1).expect_failure<Error>("boom");
}

TEST_F(Recover, OnErrorCompleteAsksItsPredicate) {
  const Flow<int, int> if_boom =
      flow::on_error_complete([](const std::exception_ptr& e) { return holds<Boom>(e); });
  through(failing(), if_boom).expect_complete();
  through(source::failed<int>(Error{"other"}), if_boom).expect_failure<Error>();
}

TEST_F(Recover, CountsEachTurnToAFallbackAsAnAttempt) {
  const Fallback again = [&](const Boom& /*error*/) { return one_then_boom; };
  for (const std::size_t attempts : {0U, 1U, 3U}) {
    auto out = through(one_then_boom, flow::recover_with_retries<Boom>(attempts, again));
    out.request(9).expect_all(Ints(attempts + 1, 1)).expect_failure<Boom>();
  }
}

TEST_F(Recover, TurnsToAnyNumberOfFallbacksButOnlyOnDemand) {
  int turns = 0;
  const Fallback late = [&](const Boom& /*error*/) { return ++turns < 5000 ? failing() : ints({7, 8}); };
  auto out = through(failing(), flow::recover_with<Boom>(late));
  out.expect_nothing();
  EXPECT_EQ(turns, 0);
  out.request(1).expect(7).expect_nothing().request(1).expect(8).expect_complete();
}

TEST_F(Recover, FailsWithWhatItsFunctionThrowsOrAFallbackOfAnotherType) {
  const Fallback throws = [](const Boom& /*error*/) -> Source<int> { throw Error{"thrown"}; };
  const Fallback fails = [](const Boom& /*error*/) { return source::failed<int>(Error{"failed"}); };
  through(failing(), flow::recover_with<Boom>(throws)).request(1).expect_failure<Error>("thrown");
  through(failing(), flow::recover_with<Boom>(fails)).request(1).expect_failure<Error>("failed");
}

TEST_F(Recover, StopsItsFallbackOnCancelAndAtShutdown) {
  SourceProbe<int> spare;
  const Fallback to_spare = [&](const Boom& /*error*/) { return spare.source(); };
  auto cancelled = through(failing(), flow::recover_with<Boom>(to_spare));
  cancelled.request(1);
  spare.expect_demand();
  cancelled.cancel();
  spare.expect_cancelled();

  spare = {};
  auto drained = through(failing(), flow::recover_with<Boom>(to_spare));
  drained.request(1);
  EXPECT_TRUE(rt.shutdown(1s));
  drained.expect_complete();
}

}  // namespace
}  // namespace penstock::recover_test
