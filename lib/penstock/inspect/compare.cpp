#include <penstock/inspect/compare.hpp>

#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/scheduler/waiting.hpp>
#include <penstock/flow/boundary.hpp>
#include <penstock/inspect/detail/advice.hpp>
#include <penstock/inspect/detail/planner.hpp>
#include <penstock/inspect/detail/text.hpp>
#include <penstock/sink/fold.hpp>
#include <penstock/source/iota.hpp>

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <thread>

namespace penstock::detail::survey {
namespace {

using inspect::Layout;
using inspect::Rate;

constexpr std::size_t most_candidates = 3;

/// A line on the terminal, if there is one, for as long as this exists.
class Progress {
 public:
  explicit Progress(std::size_t steps) : steps_(steps) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { show(""); }

  void step() {
    show("comparing layouts: " +
         show_share(share(static_cast<double>(done_++), static_cast<double>(steps_))));
  }

  static void show(const std::string& line) {
    if (isatty(STDERR_FILENO) != 0) std::cerr << "\r\x1b[K" << line << std::flush;
  }

 private:
  std::size_t steps_;
  std::size_t done_ = 0;
};

struct Entrant {
  Arrangement arrangement;
  std::vector<double> rates{};
  std::vector<double> cpu_seconds{};
  std::optional<Layout> layout{};

  void note(const Pace& pace) {
    rates.push_back(pace.elements_a_second);
    cpu_seconds.push_back(pace.cpu_seconds_each);
  }
};

double seconds_to_cross_a_boundary(Engine& engine) {
  constexpr int elements = 20'000;
  const auto stream = source::iota(0, elements) | flow::boundary() | sink::count();
  Duration least = Duration::max();
  for (int i = 0; i < 3; ++i) {
    const TimePoint began = std::chrono::steady_clock::now();
    stream.run(engine).get();
    least = std::min(least, std::chrono::steady_clock::now() - began);
  }
  return seconds(least) / elements;
}

/// Each stage has the share of the fused stream's time that the profile found, taps aside.
Costs costs_of(Engine& engine, Trials& trials, std::size_t cores) {
  const double each = share(1, trials.time({}).elements_a_second);
  const inspect::Readings& readings = trials.fused_readings();
  Costs costs{{},
              {},
              seconds_to_cross_a_boundary(engine),
              cores != 0 ? cores : std::max(std::thread::hardware_concurrency(), 1U)};
  for (const auto& stage : readings.stages)
    costs.stages.push_back(each * share(seconds(stage.busy), seconds(readings.elapsed)));
  for (const auto& [pipe, elements] : trials.pipes())
    costs.links.push_back({pipe.from, pipe.to, pipe.gap, elements, pipe.cuttable});
  return costs;
}

/// Fused, as written, those that promise most, and all cut: the simplest first.
std::vector<Entrant> entrants_for(const Costs& costs) {
  std::set<Gap> all;
  for (const Costs::Link& link : costs.links) {
    if (link.cuttable) all.insert(link.gap);
  }
  std::vector<Entrant> entrants{{{Form::without_cuts, {}}}, {{Form::as_written, {.as_written = true}}}};
  for (const auto& cuts : promising_cuts(costs, most_candidates)) {
    if (cuts != all) entrants.push_back({{Form::with_seams, {.at = cuts}}});
  }
  entrants.push_back({{Form::with_seams, {.at = all}}});
  return entrants;
}

/// A round to warm up, and then `repeats` that each begin with another entrant.
void run_rounds(Trials& trials, std::vector<Entrant>& entrants, std::size_t repeats, Progress& progress) {
  for (std::size_t round = 0; round <= repeats; ++round) {
    for (std::size_t turn = 0; turn < entrants.size(); ++turn) {
      progress.step();
      Entrant& entrant = entrants[(round + turn) % entrants.size()];
      const Pace pace = trials.time(entrant.arrangement);
      if (round != 0) entrant.note(pace);
    }
  }
}

Layout layout_of(Trials& trials, Entrant& entrant, const char* name) {
  const bool profiled = entrant.layout.has_value();
  Layout& layout = profiled ? *entrant.layout : entrant.layout.emplace();
  layout.name = name;
  layout.rate = Rate::of(entrant.rates);
  layout.cpu_seconds = Rate::of(entrant.cpu_seconds).median;
  if (!profiled) trials.profile(entrant.arrangement, layout);
  return layout;
}

double median(const Entrant* entrant) { return Rate::of(entrant->rates).median; }

/// The first that ties with the fastest. One that only differs from fused by chance is passed over.
/// A wide tie may hide a real difference, so the two of them run again, until `deadline`.
Entrant& simplest_of_the_best(Trials& trials, std::vector<Entrant>& entrants, bool written_has_cuts,
                              TimePoint deadline) {
  std::vector<Entrant*> rivals;
  for (Entrant& entrant : entrants) {
    const Cuts& cuts = entrant.arrangement.cuts;
    if (rivals.empty() || (cuts.as_written ? written_has_cuts : !cuts.at.empty())) rivals.push_back(&entrant);
  }
  for (;;) {
    Entrant* const fastest = std::ranges::max(rivals, {}, median);
    Entrant* const simplest = *std::ranges::find_if(rivals, [&](const Entrant* entrant) {
      return Rate::of(entrant->rates).ties_with(Rate::of(fastest->rates));
    });
    if (median(simplest) >= median(fastest) * (1 - Rate::closest) ||
        std::chrono::steady_clock::now() > deadline)
      return *simplest;
    Progress::show("comparing layouts: the closest two, again");
    for (Entrant* entrant : {simplest, fastest}) entrant->note(trials.time(entrant->arrangement));
  }
}

std::vector<std::string> stages_before(const Trials& trials, const std::set<Gap>& cuts) {
  const inspect::Diagram& diagram = trials.fused_readings().diagram;
  std::vector<std::string> names;
  for (const auto& [pipe, elements] : trials.pipes()) {
    if (!cuts.contains(pipe.gap) || diagram.nodes[pipe.from].boundary) continue;
    const bool fans_out = std::ranges::count(diagram.edges, pipe.from, &inspect::Diagram::Edge::from) > 1;
    names.push_back(diagram.nodes[pipe.from].name +
                    (fans_out ? " on the way to " + diagram.nodes[pipe.to].name : ""));
  }
  return names;
}

std::vector<std::string> notes_on(const Trials& trials, const inspect::CompareOptions& options) {
  const std::string repeats = join("The median of at least ", options.repeats.value, ", each of ");
  std::vector<std::string> notes{
      trials.elements()
          ? join(repeats, "whole runs of ", *trials.elements(),
                 " elements. New cuts add a virtual call to each stage.")
          : join(repeats, show_seconds(seconds(options.sample)),
                 " of a longer stream. All include a counter, and a virtual call for each stage.")};
  if (!trials.fused_readings().boundaries.empty()) {
    notes.emplace_back(
        "A boundary inside an erased part cannot be taken out: fused, it is a buffer within one actor.");
  }
  notes.emplace_back(
      trials.results() == inspect::Results::different ? "THE RESULTS DIFFER from one run to another."
      : trials.results() == inspect::Results::same    ? "Every run that ended gave the same result."
                                                      : "The results were not compared.");
  return notes;
}

}  // namespace

std::pair<inspect::Findings, Arrangement> hold_contest(Engine& engine, Start start, Admit admit,
                                                       const inspect::CompareOptions& options) {
  require(options.sample > Duration::zero() && options.sample <= std::chrono::hours{1},
          "a sample must be some time, up to an hour");
  require(options.repeats.value >= 1 && options.repeats.value <= 100'000,
          "a comparison needs at least one repeat, and at most 100,000");
  require(Pump::current() == nullptr,
          "inspect::compare measures real time, so it needs a Runtime and no VirtualRuntime");
  refuse_to_wait_in_a_stage("a comparison");

  const TimePoint deadline =
      std::chrono::steady_clock::now() + options.sample * 10 * static_cast<int>(options.repeats.value);
  Trials trials{std::move(start), admit, options.sample};
  std::vector<Entrant> entrants = entrants_for(costs_of(engine, trials, options.cores.value));
  Progress progress{entrants.size() * (options.repeats.value + 1)};
  run_rounds(trials, entrants, options.repeats.value, progress);
  const bool written_has_cuts =
      layout_of(trials, entrants[1], "").readings.diagram.islands > trials.fused_readings().diagram.islands;
  Entrant& best = simplest_of_the_best(trials, entrants, written_has_cuts, deadline);

  const Layout fused = layout_of(trials, entrants[0], "fused");
  const Layout written = layout_of(trials, entrants[1], "as written");
  const Layout all_cut = layout_of(trials, entrants.back(), "all cut");
  const Layout advised = layout_of(trials, best, "advised");
  const Choice choice = &best == entrants.data() ? Choice::fused
                        : &best == &entrants[1]  ? Choice::as_written
                                                 : Choice::new_cuts;
  return {{{fused, written, all_cut, advised},
           trials.results(),
           advise(choice, stages_before(trials, best.arrangement.cuts.at), fused, written, advised),
           notes_on(trials, options)},
          best.arrangement};
}

}  // namespace penstock::detail::survey
