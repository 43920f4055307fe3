#include <penstock/hot/join_by_key.hpp>
#include <penstock/hot/reorder.hpp>
#include <penstock/hot/window_by_time.hpp>
#include <support/stream_test.hpp>

#include <random>

namespace penstock::event_time_test {
namespace {

using Texts = std::vector<std::string>;

/// 3 throws, as a key or as a time.
int checked(int x) { return x == 3 ? throw Boom{} : x; }
std::string second_of(TimePoint time) { return std::to_string(time.time_since_epoch() / 1s); }

/// A positive number begins, and its negative ends.
Flow<int, std::string> join(flow::JoinOptions options = {}) {
  return flow::join_by_key([](int x) { return std::abs(checked(x)); }, [](int x) { return x > 0; }, options) |
         flow::map([](Joined<int> joined) {
           const Texts outcomes{"matched", "no_begin", "timed_out", "evicted", "replaced", "unfinished"};
           return outcomes[static_cast<std::size_t>(joined.outcome)] +
                  testkit::show(std::pair{joined.begin, joined.end});
         });
}

Flow<int, int> reorder(Duration disorder, flow::ReorderOptions options = {}) {
  return flow::reorder([](int x) { return checked(x) / 10 * 1s; }, disorder, std::move(options));
}

/// Sums the odd and the even numbers apart.
Flow<int, std::string> sums(Windows windows, flow::WindowOptions options = {}) {
  return flow::window_by_time(
             windows, [](int x) { return x % 2; }, 0, [](int& sum, int x) { sum += checked(x); }, options) |
         flow::map([](Window<int, int> window) {
           return second_of(window.start) + "-" + second_of(window.end) + ":" + std::to_string(window.value);
         });
}

class EventTime : public StreamTest {
 protected:
  /// Each number comes at the second that it is.
  Texts on_time(const Ints& numbers, const Flow<int, std::string>& under_test) {
    SourceProbe<int> in;
    const auto all = (in.source() | under_test | sink::to_vector()).run(rt);
    for (const int number : numbers) {
      clock.advance(number * 1s - clock.elapsed());
      in.send(number);
    }
    in.complete();
    return all.get();
  }
};

TEST_F(EventTime, JoinReportsEveryEventThatIsLeftAlone) {
  EXPECT_EQ(collect(ints({1, 2, -9, 1, 4, -4, 5, -2}) | join({.max_open = 2})),
            (Texts{"no_begin(none,-9)", "replaced(1,none)", "evicted(2,none)", "matched(4,-4)",
                   "no_begin(none,-2)", "unfinished(1,none)", "unfinished(5,none)"}));
}

TEST_F(EventTime, JoinAgreesWithAPlainListAsKeysComeAndGo) {
  constexpr std::size_t max_open = 120;
  std::minstd_rand random{7};
  Ints events;
  Ints open;
  Texts expected;
  const auto close = [&](Ints::iterator begin, const std::string& outcome, std::optional<int> end) {
    expected.push_back(outcome + testkit::show(std::pair{*begin, end}));
    open.erase(begin);
  };
  while (events.size() < 3000) {
    const int key = 1024 * static_cast<int>(1 + random() % 250);
    const auto begin = std::ranges::find(open, key);
    if (events.emplace_back(random() % 2 == 0 ? key : -key) > 0) {
      if (begin != open.end()) close(begin, "replaced", {});
      if (open.size() == max_open) close(open.begin(), "evicted", {});
      open.push_back(key);
    } else if (begin != open.end()) {
      close(begin, "matched", -key);
    } else {
      expected.push_back("no_begin(none," + std::to_string(-key) + ")");
    }
  }
  while (!open.empty()) close(open.begin(), "unfinished", {});
  EXPECT_EQ(collect(ints(events) | join({.max_open = max_open})), expected);
}

TEST_F(EventTime, JoinTimesEachBeginOutFromItsOwnArrival) {
  SourceProbe<int> in;
  auto out = probe(in.source() | join({.timeout = 10s}));
  out.request(9);
  in.send(1);
  clock.advance(4s);
  in.send(2).send(-1);
  out.expect("matched(1,-1)");
  clock.advance(10s - 1ns);
  out.expect_nothing();
  clock.advance(1ns);
  out.expect("timed_out(2,none)");
  in.send(4);
  clock.advance(10s);
  out.expect("timed_out(4,none)");
}

TEST_F(EventTime, ReorderSortsStablyWithinItsDisorder) {
  std::minstd_rand random{3};
  Ints numbers;
  for (int i = 0; i < 500; ++i) numbers.push_back(10 + 5 * i + static_cast<int>(random() % 50));
  const Ints out = collect(ints(numbers) | reorder(5s));
  std::ranges::stable_sort(numbers, {}, [](int x) { return x / 10; });
  EXPECT_EQ(out, numbers);
}

TEST_F(EventTime, ReorderNeverDropsALateElementInSilence) {
  const Source<int> input = ints({10, 50, 40, 20, 60});
  const Tally late;
  EXPECT_THROW(collect(input | reorder(1s)), LateEvent);
  EXPECT_EQ(collect(input | reorder(1s, {.late = Late::skip(late)})), (Ints{10, 40, 50, 60}));
  EXPECT_EQ(collect(input | reorder(1s, {.late = Late::pass(late)})), (Ints{10, 40, 20, 50, 60}));
  EXPECT_EQ(late.count(), 2U);
}

TEST_F(EventTime, ReorderEmitsAllAfterASilence) {
  SourceProbe<int> in;
  auto out = probe(in.source() | reorder(1h, {.idle = 2s}));
  out.request(9);
  in.send(20);
  clock.advance(1s);
  in.send(10);
  clock.advance(1s);
  out.expect_nothing();
  clock.advance(1s);
  out.expect(10).expect(20);
}

TEST_F(EventTime, SlidingWindowsOverlapForEachKey) {
  EXPECT_EQ(on_time({1, 4, 5, 21}, sums(Windows::sliding(6s, 4s))),
            (Texts{"-4-2:1", "0-6:6", "0-6:4", "4-10:4", "4-10:5", "16-22:21", "20-26:21"}));
}

TEST_F(EventTime, ASessionEndsAfterItsGap) {
  EXPECT_EQ(on_time({1, 2, 4, 5, 6, 10}, sums(Windows::session(4s))),
            (Texts{"1-5:1", "5-9:5", "2-10:12", "10-14:10"}));
}

TEST_F(EventTime, CapsFailTheStream) {
  EXPECT_THROW(collect(ints({10, 20, 30}) | reorder(1h, {.max_held = 2})), BufferOverflow);
  EXPECT_EQ(collect(ints({10, 20, 30}) | reorder(2s, {.max_held = 2})), (Ints{10, 20, 30}));
  EXPECT_THROW(collect(ints({1, 2}) | sums(Windows::tumbling(1s), {.max_open = 1})), BufferOverflow);
  EXPECT_EQ(collect(ints({1, 2}) | sums(Windows::tumbling(1s), {.max_open = 2})).size(), 2U);
  EXPECT_EQ(collect(ints({10, 20, 30}) | reorder(1h, {.max_held = 3})), (Ints{10, 20, 30}));
}

TEST_F(EventTime, AFullReorderTakesAnElementThatItNeedNotHold) {
  const Tally late;
  EXPECT_EQ(collect(ints({50, 60, 40, 10}) | reorder(2s, {.late = Late::pass(late), .max_held = 2})),
            (Ints{40, 10, 50, 60}));
}

TEST_F(EventTime, TheLeastSettingsWorkAndLesserOnesAreRefused) {
  EXPECT_EQ(collect(ints({1, 2}) | join({.timeout = 1ns, .max_open = 1})),
            (Texts{"evicted(1,none)", "unfinished(2,none)"}));
  EXPECT_THROW(join({.timeout = 0ns}), std::invalid_argument);
  EXPECT_THROW(join({.max_open = 0}), std::invalid_argument);

  EXPECT_EQ(collect(ints({10, 11, 20}) | reorder(0ns, {.max_held = 1, .idle = 1ns})), (Ints{10, 11, 20}));
  EXPECT_THROW(reorder(-1ns), std::invalid_argument);
  EXPECT_THROW(reorder(1s, {.max_held = 0}), std::invalid_argument);
  EXPECT_THROW(reorder(1s, {.idle = 0ns}), std::invalid_argument);

  for (const Windows least : {Windows::sliding(1ns, 1ns), Windows::session(1ns)}) {
    EXPECT_EQ(collect(ints({1, 5}) | sums(least, {.max_open = 1})), Texts{"0-0:6"});
  }
  EXPECT_THROW(Windows::sliding(1ns, 2ns), std::invalid_argument);
  EXPECT_THROW(Windows::tumbling(0ns), std::invalid_argument);
  EXPECT_THROW(Windows::session(0ns), std::invalid_argument);
  EXPECT_THROW(sums(Windows::session(1s), {.max_open = 0}), std::invalid_argument);
}

TEST_F(EventTime, TheLongestSettingsHoldEverythingUntilTheEnd) {
  EXPECT_EQ(collect(ints({20, -10, 10}) | reorder(Duration::max())), (Ints{-10, 10, 20}));
  for (const Windows longest : {Windows::tumbling(Duration::max()), Windows::session(Duration::max())}) {
    const Texts windows = collect(ints({5, 7}) | sums(longest));
    ASSERT_EQ(windows.size(), 1U);
    EXPECT_TRUE(windows[0].ends_with(":12")) << windows[0];
  }
}

TEST_F(EventTime, ResumingLosesOnlyTheElementThatThrew) {
  constexpr auto resume = Directive::resume;
  EXPECT_EQ(collect(ints({1, 3, -1}) | join().supervised(resume)), Texts{"matched(1,-1)"});
  EXPECT_EQ(collect(ints({20, 3, 10}) | reorder(5s).supervised(resume)), (Ints{10, 20}));
  EXPECT_EQ(collect(ints({3, 1, 3, 5}) | sums(Windows::tumbling(1s)).supervised(resume)), Texts{"0-1:6"});
}

}  // namespace
}  // namespace penstock::event_time_test
