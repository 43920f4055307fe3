#include <penstock/io/file.hpp>
#include <penstock/io/signals.hpp>
#include <support/allocations.hpp>
#include <support/byte_streams.hpp>
#include <support/scratch.hpp>

#include <sys/wait.h>

#include "../guard/helpers.hpp"

namespace penstock::signals_test {
namespace {

using Signals = StreamTest;

void own_handler(int /*signal*/) {}

TEST_F(Signals, EveryStreamGetsItsOwnInOrderAndTheLastPutsTheHandlerBack) {
  const auto outer = std::signal(SIGUSR1, own_handler);
  auto both = probe(source::signals({SIGUSR1, SIGUSR2}));
  auto one = probe(source::signals({SIGUSR1}));
  std::raise(SIGUSR2);
  std::raise(SIGUSR1);
  both.request(2).expect(SIGUSR2).expect(SIGUSR1).cancel();
  one.request(2).expect(SIGUSR1).expect_nothing();
  std::raise(SIGUSR1);
  one.expect(SIGUSR1).cancel();
  rt.wait();
  EXPECT_EQ(std::signal(SIGUSR1, outer), &own_handler);
}

TEST_F(Signals, RefusesWhatCannotBeCaught) {
  for (const Ints& bad : {Ints{}, Ints{0}, Ints{SIGKILL}, Ints{SIGSEGV}, Ints{1000}}) {
    EXPECT_THROW(source::signals(bad), std::invalid_argument);
  }
}

TEST_F(Signals, SixtyFourStreamsMayListenAndNoMore) {
  const auto listen = [&] { return (source::signals({SIGUSR1}) | sink::first()).run(rt); };
  std::vector<Future<int>> all;
  while (all.size() < 64) all.push_back(listen());
  EXPECT_EQ(guard_helpers::error_of<Error>([&] { listen().get(); }),
            "at most 64 streams can listen for signals at once");
  std::raise(SIGUSR1);
  for (const auto& each : all) EXPECT_EQ(each.get(), SIGUSR1);
}

TEST_F(Signals, AForkedChildDiesOfItsOwnSignalAndTheParentHearsNothing) {
  if (!counts_allocations) GTEST_SKIP() << "a sanitizer handles signals its own way after a fork";
  auto out = probe(source::signals({SIGUSR1}));
  const pid_t child = ::fork();
  if (child == 0) ::_exit(std::raise(SIGUSR1));
  int status = 0;
  ASSERT_EQ(::waitpid(child, &status, 0), child);
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGUSR1);
  out.request(1).expect_nothing().cancel();
}

TEST(SignalsOnThreads, CtrlCThenShutdownFlushesTheFile) {
  const Scratch scratch;
  Runtime rt;
  std::atomic<std::uint64_t> made{0};
  const Source<Bytes> readings = source::tick(100us) | flow::map([&](std::int64_t /*n*/) {
                                   if (++made == 5) ::kill(::getpid(), SIGINT);
                                   return Bytes{"x"};
                                 });
  const auto interrupted = (source::signals() | sink::first()).run(rt);
  const auto done = (readings | file::write(scratch / "f")).run(rt);
  EXPECT_EQ(interrupted.get(), SIGINT);
  EXPECT_TRUE(rt.shutdown(30s));
  EXPECT_EQ(done.get(), made);
  EXPECT_EQ(scratch.read("f"), std::string(made, 'x'));
}

}  // namespace
}  // namespace penstock::signals_test
