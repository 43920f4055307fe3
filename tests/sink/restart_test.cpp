#include <penstock/sink/restart.hpp>
#include <support/stream_test.hpp>

namespace penstock::sink_restart_test {
namespace {

class RestartSink : public StreamTest {
 protected:
  Future<void> run(const Source<int>& source, RestartOptions options) {
    const Sink<int, Future<void>> odd_only =
        sink::for_each([this](int x) { x % 2 == 0 ? throw Boom{} : seen.push_back(x); });
    options.jitter = 0;
    options.on_restart = [this](const RestartReport& report) { taken.push_back(report.taken); };
    return (source | sink::restart(odd_only, options)).run(rt);
  }

  Ints seen;
  std::vector<std::size_t> taken;
};

TEST_F(RestartSink, GoesOnAfterEachFailure) {
  run(ints({1, 3, 4, 6, 7}), {}).get();
  EXPECT_EQ(seen, (Ints{1, 3, 7}));
  EXPECT_EQ(taken, (std::vector<std::size_t>{3, 1}));
  EXPECT_EQ(clock.elapsed(), 300ms);
}

TEST_F(RestartSink, FailsWithTheLastRunOrWithUpstream) {
  EXPECT_THROW(run(range(1, 9), {.max_restarts = 1}).get(), Boom);
  EXPECT_EQ(seen, (Ints{1, 3}));
  EXPECT_THROW(run(failing(), {}).get(), Boom);
}

TEST_F(RestartSink, AFailureOnTheLastElementIsNoSuccess) { EXPECT_THROW(run(range(1, 3), {}).get(), Boom); }

}  // namespace
}  // namespace penstock::sink_restart_test
