#include <penstock/flow/do_finally.hpp>
#include <penstock/flow/do_on_next.hpp>
#include <penstock/flow/log.hpp>
#include <penstock/flow/watch_termination.hpp>

#include <support/stream_test.hpp>

#include <functional>
#include <string>

namespace penstock::watching_test {
namespace {

using Lines = std::vector<std::string>;

/// Runs a stream past every operator that watches endings, and notes what each one saw.
struct Watching : StreamTest {
  static std::string name_of(const std::exception_ptr& cause) {
    if (holds<Aborted>(cause)) return "aborted";
    if (holds<Cancelled>(cause)) return "cancelled";
    return cause ? describe(cause) : "fine";
  }

  /// `stop` is given the sink's future before the stream has started.
  void expect_ending(const Source<int>& in, const Flow<int, int>& after, const std::string& ending,
                     bool is_cancel, const std::function<void(Future<void>)>& stop = nullptr) {
    const auto note_in = [](Lines& lines) {
      return [&lines](const std::exception_ptr& cause) { lines.push_back(name_of(cause)); };
    };
    Lines endings;
    Lines cancels;
    auto [watched, monitor, done] =
        (in | flow::do_finally(note_in(endings)) | flow::do_on_cancel(note_in(cancels)) |
         flow::watch_termination() | flow::monitor() | after | sink::ignore())
            .run(rt);
    if (stop) stop(done);
    done.wait();
    EXPECT_EQ(name_of(watched.error()), ending);
    EXPECT_TRUE(monitor.state().ended);
    EXPECT_EQ(name_of(monitor.state().error), ending);
    EXPECT_EQ(endings, Lines{ending});
    EXPECT_EQ(cancels, is_cancel ? Lines{ending} : Lines{});
  }

  const Flow<int, int> everything = flow::take(1000);
  CapturedLog log;
};

TEST_F(Watching, SeesUpstreamEnd) {
  expect_ending(range(0, 3), everything, "fine", false);
  expect_ending(failing(), everything, "boom", false);
}

TEST_F(Watching, SeesWhyDownstreamCancelled) {
  expect_ending(range(0, 9), flow::take(2), "fine", true);
  expect_ending(range(0, 9), throw_on(2), "boom", true);
}

TEST_F(Watching, SeesARunCancelledBeforeOrAfterItsStart) {
  expect_ending(source::never<int>(), everything, "cancelled", true,
                [](const Future<void>& run) { run.cancel(); });
  expect_ending(source::never<int>(), everything, "cancelled", true, [&](const Future<void>& run) {
    rt.settle();
    run.cancel();
  });
}

TEST_F(Watching, DoesNotTakeAStreamThatShutdownCutShortForAComplete) {
  expect_ending(range(0, 9), everything, "aborted", false,
                [&](const Future<void>& /*run*/) { rt.shutdown(1s); });
}

TEST_F(Watching, MonitorShowsTheLastElementWhileTheStreamRuns) {
  auto [monitor, out] = (range(5, 9) | flow::monitor() | testkit::sink_probe<int>()).run(rt);
  EXPECT_EQ(monitor.state().last, std::nullopt);
  out.request(2).expect_all({5, 6});
  EXPECT_EQ(monitor.state().last, 6);
  EXPECT_EQ(monitor.state().count, 2U);
  EXPECT_FALSE(monitor.state().ended);
  out.cancel();
}

TEST_F(Watching, DoOnNextSeesEveryElementAndDoOnFirstOne) {
  Ints seen;
  const auto note = [&](int x) { seen.push_back(x); };
  collect(Source<int>{range(1, 4) | flow::do_on_first(note) | flow::do_on_next(note)});
  EXPECT_EQ(seen, (Ints{1, 1, 2, 3}));
}

TEST_F(Watching, LogWritesElementsAndOneEnding) {
  const Flow<int, int> logged = flow::log("n");
  probe(ints({1}) | logged).request(1).expect(1).expect_complete();
  probe(failing() | logged).expect_failure<Boom>();
  probe(range(0, 9) | logged).cancel();
  EXPECT_EQ(log.text(), "[n] element: 1\n[n] upstream completed\n[n] upstream failed: boom\n[n] cancelled\n");
}

}  // namespace
}  // namespace penstock::watching_test
