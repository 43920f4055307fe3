#include <penstock/hot/join_by_key.hpp>
#include <penstock/hot/join_latest.hpp>
#include <penstock/hot/join_within.hpp>
#include <penstock/hot/merge_by_time.hpp>
#include <penstock/hot/reorder.hpp>
#include <penstock/hot/stateful_by_key.hpp>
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

  for (const Windows& least : {Windows::sliding(1ns, 1ns), Windows::session(1ns)}) {
    EXPECT_EQ(collect(ints({1, 5}) | sums(least, {.max_open = 1})), Texts{"0-0:6"});
  }
  EXPECT_THROW(Windows::sliding(1ns, 2ns), std::invalid_argument);
  EXPECT_THROW(Windows::tumbling(0ns), std::invalid_argument);
  EXPECT_THROW(Windows::session(0ns), std::invalid_argument);
  EXPECT_THROW(sums(Windows::session(1s), {.max_open = 0}), std::invalid_argument);
}

TEST_F(EventTime, TheLongestSettingsHoldEverythingUntilTheEnd) {
  EXPECT_EQ(collect(ints({20, -10, 10}) | reorder(Duration::max())), (Ints{-10, 10, 20}));
  for (const Windows& longest : {Windows::tumbling(Duration::max()), Windows::session(Duration::max())}) {
    const Texts windows = collect(ints({5, 7}) | sums(longest));
    ASSERT_EQ(windows.size(), 1U);
    EXPECT_TRUE(windows[0].ends_with(":12")) << windows[0];
  }
}

using Sides = std::variant<int, long>;
constexpr auto last_digit = [](auto x) { return static_cast<int>(x % 10); };
constexpr auto tens = [](auto x) { return x / 10 * 1s; };
Source<Sides> sides(std::vector<Sides> elements) { return source::from(std::move(elements)); }

TEST_F(EventTime, JoinsFailAtTheirBounds) {
  const auto key = either(last_digit, last_digit);
  const Source<Sides> input = sides({11L, 12L, 21L, 1});
  EXPECT_EQ(collect(input | flow::join_within(key, {}, {.max_held = 4})).size(), 2U);
  EXPECT_THROW(collect(input | flow::join_within(key, {}, {.max_held = 3})), BufferOverflow);
  EXPECT_EQ(collect(input | flow::join_latest(key, {.max_keys = 2})).at(0).second, 21);
  EXPECT_THROW(collect(input | flow::join_latest(key, {.max_keys = 1})), BufferOverflow);
  EXPECT_THROW(flow::join_within(key, {.before = -1ns}), std::invalid_argument);
}

TEST_F(EventTime, AFailureGivesNoElementUpAsLone) {
  SourceProbe<Sides> in;
  auto out = probe(in.source() | flow::outer_join_within(either(last_digit, last_digit), {.after = 2s}));
  in.send(1);
  clock.advance(2s + 1ns);
  in.send(2).fail(std::make_exception_ptr(Boom{}));
  out.request(9).expect({1, std::nullopt}).expect_failure<Boom>();
}

TEST_F(EventTime, ASilentSideHoldsTheOtherUpUntilItIsIdle) {
  SourceProbe<long> right;
  auto out = probe(ints({10, 20, 30, 40}) |
                   flow::merge_by_time(Source<long>{right.source()}, either(tens, tens), {.idle = 5s}));
  out.request(4);
  right.send(21L);
  out.expect(10).expect(21L);
  clock.advance(5s - 1ns);
  out.expect_nothing();
  clock.advance(1ns);
  out.expect(20).expect(30);
  right.send(31L).complete();
  out.request(9).expect(31L).expect(40).expect_complete();
}

/// Emits each number so many seconds after it has come, unless one with the same last digit comes first.
Flow<int, int> reminders() {
  return flow::stateful_by_key<int>(
      last_digit, 0, [](int& last, int x, auto& key) { key.set_timer(key.now() + (last = x) * 1s); },
      [](int last, auto& key) { key.emit(checked(last)), key.forget(); });
}

TEST_F(EventTime, ATimerThatThrowsIsSupervised) {
  for (const auto& [directive, left] :
       {std::pair{Directive::resume, Ints{2, 4}}, {Directive::restart, Ints{2}}}) {
    EXPECT_EQ(collect(ints({4, 3, 2}) | reminders().supervised(directive)), left);
  }
  EXPECT_THROW(collect(ints({3}) | reminders()), Boom);
}

TEST_F(EventTime, TimersThatAreMovedAgainAndAgainGoOffOnce) {
  const auto sooner_each_time = range(0, 900) | flow::map([](int x) { return 903 - x; });
  EXPECT_EQ(collect(sooner_each_time | reminders()), (Ints{4, 5, 6, 7, 8, 9, 10, 11, 12, 13}));
}

TEST_F(EventTime, ATimeThatDoesNotFitIsAnError) {
  using namespace std::chrono;
  using Rtp = duration<std::int64_t, std::ratio<1, 90'000>>;
  EXPECT_EQ(event_time(Rtp{90'000 * 1'700'000'000LL + 9}), event_time(1'700'000'000s + 100us));
  EXPECT_EQ(event_time(-9'223'372'036s).time_since_epoch(), -9'223'372'036s);
  EXPECT_EQ(event_time(1.5s), event_time(1500ms));
  EXPECT_THROW(event_time(9'223'372'037s), Error);
  EXPECT_THROW(event_time(sys_days{1600y / 1 / 1}), Error);
  EXPECT_THROW(event_time(duration<std::uint64_t, std::nano>{~0ULL}), Error);
  EXPECT_THROW(event_time(Rtp::max()), Error);
  EXPECT_THROW(event_time(1e10s), Error);
  EXPECT_THROW(event_time(duration<double>{std::nan("")}), Error);
}

TEST_F(EventTime, ResumingLosesOnlyTheElementThatThrew) {
  constexpr auto resume = Directive::resume;
  EXPECT_EQ(collect(ints({1, 3, -1}) | join().supervised(resume)), Texts{"matched(1,-1)"});
  EXPECT_EQ(collect(ints({20, 3, 10}) | reorder(5s).supervised(resume)), (Ints{10, 20}));
  EXPECT_EQ(collect(ints({3, 1, 3, 5}) | sums(Windows::tumbling(1s)).supervised(resume)), Texts{"0-1:6"});
}

}  // namespace
}  // namespace penstock::event_time_test
