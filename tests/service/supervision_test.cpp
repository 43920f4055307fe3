#include <penstock/durable/checkpoints.hpp>
#include <penstock/io/descriptor.hpp>
#include <penstock/source/queue.hpp>

#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>

#include "service/fixture.hpp"
#include "support/scratch.hpp"

namespace penstock::supervision_test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using Stream = Runnable<Future<void>>;

Stream into(
    const Source<int>& source, std::function<void(int)> action = [](int /*x*/) {}) {
  return source | Sink<int, Future<void>>{sink::for_each(std::move(action))};
}
Stream idle() { return into(source::never<int>()); }

constexpr Duration at_once = 1ms;

/// Takes what a service tells systemd.
class Systemd {
 public:
  Systemd() {
    const std::string path = scratch_ / "notify";
    sockaddr_un address{AF_UNIX, {}};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    EXPECT_EQ(::bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
    ::setenv("NOTIFY_SOCKET", path.c_str(), 1);
  }

  /// Empty if `flags` says not to wait, and nothing has come.
  [[nodiscard]] std::string next(int flags = 0) const {
    std::string message(256, '\0');
    message.resize(std::max<ssize_t>(0, ::recv(socket_.get(), message.data(), message.size(), flags)));
    return message;
  }

 private:
  Scratch scratch_;
  detail::Descriptor socket_{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
};

using Supervision = ServiceTest;

TEST_F(Supervision, RestartsAStreamThatFailsOrCannotStartAndEndsWhenAllHaveCompleted) {
  int starts = 0;
  const auto flaky = [&] {
    if (++starts == 1) throw Boom{"no such port"};
    return into(starts == 2 ? failing() : range(0, 3)).run(rt);
  };
  service.add("flaky", flaky, {.options = {.min_backoff = at_once}});
  EXPECT_EQ(service.run(), 0);
  EXPECT_EQ(starts, 3);
  EXPECT_EQ(log.text(),
            "the stream \"flaky\" restarts after a failure: no such port\n"
            "the stream \"flaky\" restarts after a failure: boom\n");
  EXPECT_THROW((void)service.run(), Error);
}

TEST_F(Supervision, AlwaysRestartsAfterACompletionToo) {
  int elements = 0;
  service.add("again", into(range(0, 2), [&](int /*x*/) { ++elements; }),
              {RestartPolicy::always, {.min_backoff = at_once, .max_restarts = 2}});
  EXPECT_EQ(service.run(), 0);
  EXPECT_EQ(elements, 6);
}

TEST_F(Supervision, AStreamThatFailsForGoodStopsTheOthersAndFailsTheService) {
  service.add("other", idle());
  service.add("hopeless", into(failing()), {.options = {.min_backoff = at_once, .max_restarts = 1}});
  EXPECT_EQ(service.run(), 1);
  EXPECT_THAT(log.text(), HasSubstr("the stream \"hopeless\" has failed: boom"));
}

TEST_F(Supervision, NeverRestartsIfToldSo) {
  int starts = 0;
  service.add("once", [&] { return ++starts, into(failing()).run(rt); }, {RestartPolicy::never});
  EXPECT_EQ(service.run(), 1);
  EXPECT_EQ(starts, 1);
}

TEST_F(Supervision, RefusesANameTwice) {
  service.add("a\n", idle());
  EXPECT_THROW(service.add("a\t", idle()), std::invalid_argument);
  EXPECT_THROW(service.add("", idle()), std::invalid_argument);
  EXPECT_THROW(service.restart("b"), std::invalid_argument);
}

// The first stream holds all its elements until the stop has begun. To stop both at once would lose them.
TEST_F(Supervision, SigtermStopsTheStreamsInOrderAndLosesNothing) {
  const Systemd systemd;
  std::optional<SourceQueue<int>> first;
  std::optional<SourceQueue<int>> second;
  std::promise<void> release;
  const std::shared_future released = release.get_future();
  Ints arrived;
  const auto run_with = [&](std::optional<SourceQueue<int>>& queue, std::function<void(int)> action) {
    auto [offers, done] = (source::queue<int>(100) | sink::for_each(std::move(action))).run(rt);
    queue = offers;
    return done;
  };
  service.add("first", [&] {
    EXPECT_TRUE(second) << "the stream that is fed must start before the one that feeds it";
    return run_with(first, [&](int x) {
      released.wait();
      EXPECT_EQ(second->try_offer(x), Offer::accepted);
    });
  });
  service.add("second", [&] { return run_with(second, [&](int x) { arrived.push_back(x); }); });
  std::size_t arrived_at_stop = 0;
  service.on_stop([&] { arrived_at_stop = arrived.size(); });

  start();
  EXPECT_EQ(systemd.next(), "READY=1");
  for (int x = 0; x < 100; ++x) first->offer(x).get();
  std::raise(SIGTERM);
  EXPECT_EQ(systemd.next(), "STOPPING=1\nEXTEND_TIMEOUT_USEC=60000000");
  std::raise(SIGTERM);
  release.set_value();
  EXPECT_EQ(exit_status(), 0);
  EXPECT_EQ(arrived_at_stop, 100U);
  EXPECT_TRUE(std::ranges::is_sorted(arrived));
}

TEST_F(Supervision, ASourceThatIsCutShortIsNoFailure) {
  service.add("long", into(range(0, std::numeric_limits<int>::max())));
  service.stop();
  EXPECT_EQ(service.run(), 0);
  EXPECT_EQ(log.text(), "");
}

TEST_F(Supervision, AStopSavesAWatchedStreamWhichGoesOnUnwatchedFromThere) {
  const Scratch scratch;
  const Checkpoints saved{scratch / "state", {.every = 1h}};
  std::atomic<int> newest = 0;
  int out_of_turn = 0;
  const auto check = [&](int count) { out_of_turn += count != newest++ ? 1 : 0; };
  const auto stream = source::iota(0, std::numeric_limits<int>::max()) |
                      flow::scan(0, [](int count, int /*x*/) { return count + 1; }) | sink::for_each(check);
  service.add("saved", [&](const Watch& watch) { return watch(stream).run(rt, saved); });
  start();
  EXPECT_TRUE(eventually([&] { return newest > 100; }));
  EXPECT_EQ(finish(), 0);
  EXPECT_EQ(log.text(), "");

  const int stopped_at = newest;
  Runtime again{{.threads = 1}};
  stream.run(again, saved);
  EXPECT_TRUE(eventually([&] { return newest > stopped_at; }));
  again.shutdown(30s);
  EXPECT_EQ(out_of_turn, 0);
}

TEST_F(Supervision, IsNotReadyUntilEveryStreamHasStarted) {
  const Systemd systemd;
  int starts = 0;
  const auto late = [&] {
    EXPECT_EQ(systemd.next(MSG_DONTWAIT), "");
    return ++starts < 3 ? throw Boom{} : into(range(0, 1)).run(rt);
  };
  service.add("late", late, {.options = {.min_backoff = at_once}});
  EXPECT_EQ(service.run(), 0);
  EXPECT_EQ(systemd.next(), "READY=1");
}

TEST_F(Supervision, SighupReloadsAndAFailedReloadIsSurvived) {
  const Systemd systemd;
  std::atomic<int> starts = 0;
  service.add("restarted", [&] { return ++starts, idle().run(rt); });
  service.on_reload([reloads = 0, this]() mutable {
    if (++reloads == 1) throw Boom{"line 3 is wrong"};
    service.restart("restarted");
  });
  start();
  EXPECT_EQ(systemd.next(), "READY=1");
  for (int reload = 0; reload < 2; ++reload) {
    std::raise(SIGHUP);
    EXPECT_THAT(systemd.next(), StartsWith("RELOADING=1\nMONOTONIC_USEC="));
    EXPECT_EQ(systemd.next(), "READY=1");
  }
  EXPECT_TRUE(eventually([&] { return starts == 2; }));
  EXPECT_EQ(finish(), 0);
  EXPECT_EQ(log.text(), "the reload failed: line 3 is wrong\n");
}

TEST_F(Supervision, FeedsTheWatchdog) {
  const Systemd systemd;
  ::setenv("WATCHDOG_USEC", "200000", 1);
  service.add("idle", idle());
  start();
  for (int fed = 0; fed < 2;) fed += systemd.next() == "WATCHDOG=1" ? 1 : 0;
  EXPECT_EQ(finish(), 0);
}

class ShortGrace : public ServiceTest {
 protected:
  ShortGrace() : ServiceTest({.grace = 20ms}) {}
};

TEST_F(ShortGrace, AStreamThatWillNotStopIsLeftBehind) {
  std::promise<void> entered;
  std::promise<void> release;
  const auto block = [&](int /*x*/) {
    entered.set_value();
    release.get_future().wait();
  };
  service.add("blocked", into(range(0, 1), block));
  start();
  entered.get_future().wait();
  service.restart("blocked");  // which must not start a second run beside the first
  testkit::let_settle();
  EXPECT_EQ(finish(), 1);
  release.set_value();
  rt.wait();
  EXPECT_THAT(log.text(), HasSubstr("\"blocked\" has failed: it did not finish within its grace"));
}

}  // namespace
}  // namespace penstock::supervision_test
