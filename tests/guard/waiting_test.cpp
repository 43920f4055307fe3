#include <functional>
#include <string>

#include "fixture.hpp"

namespace penstock::guard_waiting_test {
namespace {

using namespace guard_helpers;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::StartsWith;

class GuardWaiting : public GuardFixture {
 protected:
  /// The error of a task that calls `wait`.
  std::string refusal_of(const std::function<void()>& wait) {
    return error_of<Error>([&] { guard.submit(Task{[&](Journal&) { return wait(), 0; }}).get(); });
  }
};

TEST_F(GuardWaiting, ForAnotherTaskThrowsAndLeavesThatQueued) {
  EXPECT_THAT(
      refusal_of([&] { guard.submit(note(1)).get(); }),
      MatchesRegex("cannot wait, as the wait would never end: the guard at fixture.hpp:[0-9]+ waits for "
                   "the guard at fixture.hpp:[0-9]+ .use then.. or co_await."));
  EXPECT_THAT(journal(), ElementsAre(1));
}

TEST_F(GuardWaiting, ForAStreamThatNeedsTheGuardThrowsHoweverLateItComesToIt) {
  const Source<int> late = source::tick(30ms) | flow::take(1) |
                           guard.flow([](Journal& all, auto /*tick*/) { return all.emplace_back(1); });
  const Source<int> polled = guard.poll(note(1)) | flow::take(1);
  for (const Source<int>& source : {task(note(1)), late, polled}) {
    const Promise<Future<Journal>> stream;
    const auto wait = [&] {
      stream.set(collect(rt, source));
      stream.future().get().wait();
    };
    EXPECT_THAT(refusal_of(wait), HasSubstr("waits for a stream, which waits for the guard"));
    EXPECT_THAT(stream.future().get().get(), ElementsAre(1));
  }
}

TEST_F(GuardWaiting, ForItsOwnStreamThrows) {
  const Promise<Future<Journal>> own;
  own.set(collect(rt, task([&](Journal&) { return own.future().get().wait(), 0; })));
  EXPECT_THAT(error_of<Error>([&] { own.future().get().get(); }),
              HasSubstr("waits for a stream, which waits for the guard"));
}

TEST_F(GuardWaiting, ForTheRuntimeThrowsInATaskOfAStreamToo) {
  const Task on_runtime = [&](Journal&) { return rt.wait(), 0; };
  const auto refused = StartsWith("cannot wait for the runtime inside a task");
  EXPECT_THAT(error_of<Error>([&] { guard.submit(on_runtime).get(); }), refused);
  EXPECT_THAT(error_of<Error>([&] { collect(rt, task(on_runtime)).get(); }), refused);
}

TEST_F(GuardWaiting, ThatCanEndIsAllowed) {
  const Guard<Journal> other{rt, {}};
  const Task waiter = [&](Journal&) {
    const auto queued = collect(rt, task(note(1)));
    EXPECT_FALSE(queued.wait_for(1ms));
    EXPECT_EQ(other.submit(note(2)).get(), 2);
    EXPECT_THAT(collect(rt, other.task(note(3))).get(), ElementsAre(3));
    EXPECT_THAT(collect(rt, task(note(4)) | flow::take(0)).get(), ElementsAre());
    rt.sleep(30ms).get();
    queued.cancel();
    EXPECT_THROW(queued.get(), Cancelled);
    return 5;
  };
  EXPECT_EQ(guard.submit(waiter).get(), 5);
  EXPECT_THAT(journal(), ElementsAre());
}

}  // namespace
}  // namespace penstock::guard_waiting_test
