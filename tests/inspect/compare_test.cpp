#include <penstock/graph/flat_map.hpp>
#include <penstock/guard/guard.hpp>
#include <penstock/source/cycle.hpp>

#include "inspect/support.hpp"

namespace penstock::compare_test {
namespace {

using namespace inspect_support;
using inspect::Results;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Long enough for the first run of a short stream to end on a busy machine, with few runs after it.
constexpr inspect::CompareOptions brief{.sample = 30ms, .repeats = 1, .cores = 2};

std::vector<std::size_t> actors_of(const inspect::Findings& findings) {
  std::vector<std::size_t> actors;
  for (const auto& layout : findings.layouts) actors.push_back(layout.readings.diagram.islands);
  actors.pop_back();  // the advice depends on timing
  return actors;
}

class Compare : public testing::Test {
 protected:
  /// On a busy machine even a short stream can outlast a sample, and then a longer one is needed.
  template <class B>
  auto compare_whole_runs(const B& stream) {
    for (auto options = brief;; options.sample *= 4) {
      try {
        auto report = inspect::compare(rt, stream, options);
        if (report.notes.at(0).find("whole runs") != std::string::npos) return report;
      } catch (const Error&) {
        if (options.sample > 100ms) throw;
      }
    }
  }

  Runtime rt{{.threads = 2}};
};

TEST_F(Compare, RunsEachLayoutOfOneBlueprint) {
  auto work = flow::map([](int x) { return x + 1; });
  auto pipeline = source::iota(0, 100) | work.named("parse") | work.named("score").async() | sink::count();
  inspect::Comparison report = compare_whole_runs(pipeline);
  EXPECT_THAT(actors_of(report), ElementsAre(1, 3, 4));
  EXPECT_EQ(report.results, Results::same);
  for (const auto& layout : report.layouts) {
    EXPECT_GT(layout.rate.median, 0);
    EXPECT_GT(layout.p50, 0s);
    EXPECT_GE(layout.p99, layout.p50);
  }
  EXPECT_THAT(printed(report), HasSubstr("\nmap_parallel "));
  EXPECT_THAT(report.to_html(), HasSubstr("The stream, map_parallel"));
  EXPECT_THAT(printed(report), HasSubstr("whole runs of 100 elements"));
  EXPECT_EQ(report.advised().run(rt).get(), 100U);
}

TEST_F(Compare, ReachesIntoErasedPartsAndNoticesAResultThatDependsOnTheLayout) {
  std::atomic<std::uint64_t> first{0};
  const auto note = step("note", [&](int x) { return first = current_actor(), x; });
  const auto same_actor = step("same", [&](int /*x*/) { return first == current_actor() ? 1 : 0; });
  const auto report = compare_whole_runs(summed(range(0, 10) | note | flow::boundary() | same_actor));
  EXPECT_THAT(actors_of(report), ElementsAre(1, 2, 4));
  EXPECT_EQ(report.results, Results::different);
  EXPECT_THAT(printed(report), HasSubstr("RESULTS DIFFER"));
  EXPECT_THAT(printed(report), HasSubstr("a buffer within one actor"));
}

/// The stages that the layout with `flow::map_parallel` has made parallel.
std::vector<std::string> shared_in(const inspect::Findings& findings) {
  std::vector<std::string> names;
  if (!findings.parallel) return names;
  for (const auto& stage : findings.parallel->readings.stages) {
    if (stage.name.starts_with("flow::map_parallel")) names.push_back(without_lines(stage.name));
  }
  return names;
}

TEST_F(Compare, TriesMapParallelOnlyWhereItIsSafe) {
  const auto counting = flow::map([calls = 0](int x) mutable { return x + ++calls; });
  const auto hiding = flow::map(std::function<int(int)>{[calls = 0](int x) mutable { return x + ++calls; }});
  const auto viewing = flow::map([](int x) { return std::string_view{"ab"}.substr(x % 2); });
  const auto sizing = flow::map([](std::string_view text) { return static_cast<int>(text.size()); });
  const auto pure = flow::map([](int x) { return x + 1; }).named("pure");
  auto stream = source::iota(0, 100) | viewing | sizing | pure | counting | hiding | sink::to_vector();

  const auto report = compare_whole_runs(stream);
  EXPECT_THAT(shared_in(report), ElementsAre("flow::map_parallel \"pure\""));
  EXPECT_EQ(report.results, Results::same);
  EXPECT_EQ(report.advised().run(rt).get(), stream.run(rt).get());

  EXPECT_FALSE(inspect::compare(rt, stream, {.sample = 30ms, .repeats = 1, .try_parallel = false}).parallel);
}

TEST_F(Compare, TriesMapParallelOnAFunctionThatCapturesOnlyWhenAsked) {
  const int offset = 1;
  auto stream =
      source::iota(0, 100) | flow::map([by = &offset](int x) { return x + *by; }) | sink::to_vector();
  EXPECT_FALSE(inspect::compare(rt, stream, brief).parallel);

  inspect::CompareOptions asked = brief;
  asked.try_parallel = true;
  EXPECT_TRUE(inspect::compare(rt, stream, asked).parallel);
  const auto afresh = [&] { return stream; };
  EXPECT_FALSE(inspect::compare(rt, afresh, asked).parallel);
}

TEST_F(Compare, CannotTellWithFewerThreadsThanItPlansFor) {
  const auto stream = summed(range(0, 10) | add_one("a").async());
  const auto report = inspect::compare(rt, stream, {.sample = 30ms, .repeats = 1, .cores = 8});
  EXPECT_EQ(report.doubt, inspect::Doubt::too_few_cores);
  EXPECT_THAT(printed(report), HasSubstr("Advice: Cannot tell: the machine was short of a core"));
  EXPECT_EQ(report.layouts.back().readings.diagram.islands, report.layouts[1].readings.diagram.islands);
  EXPECT_EQ(report.advised().run(rt).get(), 55);
}

TEST_F(Compare, SamplesAnEndlessSource) {
  const auto report = inspect::compare(rt, summed(source::repeat(1) | add_one("a")), brief);
  EXPECT_THAT(printed(report), HasSubstr("30.0 ms of a longer stream"));
  EXPECT_EQ(report.results, Results::not_compared);
  EXPECT_THAT(actors_of(report), ElementsAre(1, 1, 3));
  EXPECT_TRUE(rt.shutdown(1min));
}

TEST_F(Compare, RefusesAStageThatTouchesTheWorldUnlessItIsMadeAfresh) {
  CapturedLog log;
  const Guard<int> calls{rt, 0};
  const Source<int> task = calls.task([](int& count) { return ++count * 0; });
  const Flow<int, int> late = flow::flat_map_concat([task](int /*x*/) { return Source<int>{task}; });
  const Source<int> hidden = range(0, 1) | late;
  const auto refused = ThrowsMessage<Error>(HasSubstr("would run Guard::task at compare_test.cpp:"));
  for (const Source<int>& source : {task, hidden, Source<int>{retry(hidden, {.attempts = 3})}}) {
    EXPECT_THAT([&] { return inspect::compare(rt, summed(source), {.sample = 1min}); }, refused);
  }
  const auto once = flow::map([factor = std::make_unique<int>(2)](int x) { return x * *factor; });
  const auto single_use = summed(range(0, 3) | once);
  EXPECT_THAT([&] { return inspect::compare(rt, single_use); },
              ThrowsMessage<Error>(HasSubstr("cannot be copied")));
  EXPECT_EQ(single_use.run(rt).get(), 6);
  const auto count = [&] { return calls.submit([](int& value) { return value; }).get(); };
  EXPECT_EQ(count(), 0);
  EXPECT_EQ(log.text(), "");

  EXPECT_EQ(inspect::compare(
                rt, [&] { return summed(task); }, brief)
                .advised()
                .run(rt)
                .get(),
            0);
  EXPECT_GT(count(), 1);
}

TEST_F(Compare, SaysWhyItCannotMeasure) {
  const auto attempt = [&](const Source<int>& source, inspect::CompareOptions options) {
    return [this, source, options] { return inspect::compare(rt, summed(source), options); };
  };
  EXPECT_THAT(attempt(range(0, 9) | throw_on(3), {.sample = 1min}), testing::Throws<Boom>());
  EXPECT_THAT(attempt(source::never<int>(), {.sample = 1ms}), ThrowsMessage<Error>(HasSubstr("no element")));
  EXPECT_THAT(attempt(range(0, 9), {.sample = 0s}), testing::Throws<std::invalid_argument>());
  EXPECT_THAT(attempt(range(0, 9), {.repeats = 0}), testing::Throws<std::invalid_argument>());
}

TEST(CompareTypes, NeverCutsWhereAnElementBorrows) {
  EXPECT_EQ(detail::survey::fittings_for<std::string_view>().cut, nullptr);
  EXPECT_NE(detail::survey::fittings_for<int>().cut, nullptr);
  static_assert(detail::survey::borrows<std::pair<int, std::optional<const char*>>>);
  static_assert(!detail::survey::comparable<std::vector<std::pair<int, std::function<void()>>>>());
  static_assert(detail::survey::comparable<std::vector<std::pair<int, std::string>>>());
}

}  // namespace
}  // namespace penstock::compare_test
