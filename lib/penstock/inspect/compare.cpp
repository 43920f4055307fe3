#include <penstock/inspect/compare.hpp>

#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/scheduler/waiting.hpp>
#include <penstock/inspect/detail/advice.hpp>
#include <penstock/inspect/detail/judgement.hpp>
#include <penstock/inspect/detail/machine.hpp>
#include <penstock/inspect/detail/planner.hpp>
#include <penstock/inspect/detail/text.hpp>
#include <penstock/runtime/process.hpp>

#include <unistd.h>

#include <algorithm>
#include <iostream>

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
  Choice choice;
  Arrangement arrangement;
  std::vector<double> rates{};
  std::vector<double> cpu_seconds{};
  std::optional<Layout> layout{};

  void note(const Pace& pace) {
    rates.push_back(pace.elements_a_second);
    cpu_seconds.push_back(pace.cpu_seconds_each);
  }
};

std::size_t cores_to_plan_for(const Engine& engine, Count asked) {
  if (asked.value != 0) return asked.value;
  const Executor& executor = engine.executor();
  return std::min(usable_cores(), executor.knows_its_threads() ? executor.threads() : most_workers);
}

/// Each stage has the share of the fused stream's time that the profile found, taps aside.
Costs costs_of(Engine& engine, Trials& trials, std::size_t cores) {
  const double each = share(1, trials.time({}).elements_a_second);
  const inspect::Readings& readings = trials.fused_readings();
  Costs costs{{}, {}, seconds_to_cross_a_boundary(engine), cores};
  for (const auto& stage : readings.stages)
    costs.stages.push_back(each * share(seconds(stage.busy), seconds(readings.elapsed)));
  for (const auto& [pipe, elements] : trials.pipes())
    costs.links.push_back({pipe.from, pipe.to, pipe.gap, elements, pipe.cuttable});
  return costs;
}

/// The way out of the busiest map that may be shared, or null.
const Pipe* after_heaviest_shareable_map(const Trials& trials, std::optional<bool> try_parallel) {
  const auto busy_before = [&](const Pipe& pipe) { return trials.fused_readings().stages[pipe.from].busy; };
  const Pipe* heaviest = nullptr;
  for (const auto& [pipe, elements] : trials.pipes()) {
    if (!pipe.from_shareable || !try_parallel.value_or(pipe.from_stateless)) continue;
    if (heaviest == nullptr || busy_before(pipe) > busy_before(*heaviest)) heaviest = &pipe;
  }
  return heaviest;
}

/// Fused, as written, the cuts that promise most, the map in parallel, and all cut: the simplest first.
std::vector<Entrant> entrants_for(const Costs& costs, const std::optional<SharedMap>& shared) {
  std::set<Gap> all;
  for (const Costs::Link& link : costs.links) {
    if (link.cuttable) all.insert(link.gap);
  }
  std::vector<Entrant> entrants{{Choice::fused, {Form::without_cuts, {}}},
                                {Choice::as_written, {Form::as_written, {.as_written = true}}}};
  for (const auto& cuts : promising_cuts(costs, most_candidates)) {
    if (cuts != all) entrants.push_back({Choice::new_cuts, {Form::with_seams, {.at = cuts}}});
  }
  if (shared) entrants.push_back({Choice::parallel, {Form::with_seams, {.shared = shared}}});
  entrants.push_back({Choice::new_cuts, {Form::with_seams, {.at = all}}});
  return entrants;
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

/// The layouts of one stream, and their timings.
class Contest {
 public:
  Contest(Engine& engine, Start start, Admit admit, const inspect::CompareOptions& options)
      : engine_(engine),
        options_(options),
        cores_(cores_to_plan_for(engine, options.cores)),
        trials_(std::move(start), admit, options.sample) {}

  /// Each call starts afresh from the profile, as noise may have spoilt that too.
  Measurements measure() {
    const TimePoint deadline =
        std::chrono::steady_clock::now() + options_.sample * 10 * static_cast<int>(options_.repeats.value);
    trials_.profile_fused();
    choose_entrants();
    run_rounds();
    choose_rivals();
    break_a_wide_tie(deadline);
    return measurements();
  }

  /// For a judgement of the last measurements.
  std::pair<inspect::Findings, Arrangement> conclude(const Judgement& judgement) {
    const bool is_sure = judgement.doubt == inspect::Doubt::none;
    Entrant& best = is_sure ? *rivals_[judgement.simplest] : written();
    const Layout fused = layout_of(entrants_.front(), "fused");
    const Layout as_written = layout_of(written(), "as written");
    const Layout all_cut = layout_of(entrants_.back(), "all cut");
    const auto shared = std::ranges::find(entrants_, Choice::parallel, &Entrant::choice);
    const auto parallel =
        shared != entrants_.end() ? std::optional{layout_of(*shared, "map_parallel")} : std::nullopt;
    const Layout advised = layout_of(best, "advised");
    const std::vector<std::string> cut_after = stages_before(trials_, best.arrangement.cuts.at);
    return {{.layouts = {fused, as_written, all_cut, advised},
             .results = trials_.results(),
             .advice = is_sure ? advise(best.choice, cut_after, fused, as_written, advised, tried_)
                               : explain_doubt(judgement),
             .notes = notes_on(trials_, options_),
             .parallel = parallel,
             .doubt = judgement.doubt},
            best.arrangement};
  }

 private:
  Entrant& written() { return entrants_[1]; }

  void choose_entrants() {
    const Pipe* const after_map =
        cores_ > 1 ? after_heaviest_shareable_map(trials_, options_.try_parallel) : nullptr;
    std::optional<SharedMap> shared;
    if (after_map != nullptr) {
      shared = {after_map->gap, cores_};
      tried_ = {trials_.fused_readings().stages[after_map->from].name, cores_};
    }
    entrants_ = entrants_for(costs_of(engine_, trials_, cores_), shared);
  }

  /// A round to warm up, and then `repeats` that each begin with another entrant.
  void run_rounds() {
    constexpr std::chrono::milliseconds counting_cores{20};  // several turns of the system's scheduler
    Progress progress{entrants_.size() * (options_.repeats.value + 1)};
    cores_free_.clear();
    for (std::size_t round = 0; round <= options_.repeats.value; ++round) {
      for (std::size_t turn = 0; turn < entrants_.size(); ++turn) {
        progress.step();
        Entrant& entrant = entrants_[(round + turn) % entrants_.size()];
        const Pace pace = trials_.time(entrant.arrangement);
        if (round != 0) entrant.note(pace);
      }
      cores_free_.push_back(free_cores(engine_, cores_, counting_cores));
    }
  }

  /// One that could only differ from fused by chance is passed over.
  void choose_rivals() {
    const bool written_has_cuts =
        layout_of(written(), "").readings.diagram.islands > trials_.fused_readings().diagram.islands;
    rivals_.clear();
    for (Entrant& entrant : entrants_) {
      if (entrant.choice == Choice::as_written && !written_has_cuts) continue;
      if (entrant.choice == Choice::new_cuts && entrant.arrangement.cuts.at.empty()) continue;
      rivals_.push_back(&entrant);
    }
  }

  /// A wide tie may hide a real difference, so the two of them run again, until `deadline`.
  void break_a_wide_tie(TimePoint deadline) {
    while (std::chrono::steady_clock::now() < deadline) {
      const Judgement so_far = judge(measurements());
      if (!so_far.wide_tie || so_far.doubt == inspect::Doubt::too_few_cores) break;
      Progress::show("comparing layouts: the closest two, again");
      for (Entrant* entrant : {rivals_[so_far.simplest], rivals_[so_far.fastest]})
        entrant->note(trials_.time(entrant->arrangement));
    }
    Progress::show("");
  }

  [[nodiscard]] Measurements measurements() const {
    Measurements measured{{}, cores_, cores_free_};
    for (const Entrant* rival : rivals_) measured.rates.push_back(rival->rates);
    return measured;
  }

  Layout layout_of(Entrant& entrant, const char* name) {
    const bool profiled = entrant.layout.has_value();
    Layout& layout = profiled ? *entrant.layout : entrant.layout.emplace();
    layout.name = name;
    layout.rate = Rate::of(entrant.rates);
    layout.cpu_seconds = Rate::of(entrant.cpu_seconds).median;
    if (!profiled) trials_.profile(entrant.arrangement, layout);
    return layout;
  }

  Engine& engine_;
  inspect::CompareOptions options_;
  std::size_t cores_;
  Trials trials_;
  std::vector<Entrant> entrants_;
  std::vector<Entrant*> rivals_;
  std::vector<double> cores_free_;
  TriedParallel tried_;
};

}  // namespace

std::pair<inspect::Findings, Arrangement> hold_contest(Engine& engine, Start start, Admit admit,
                                                       const inspect::CompareOptions& options) {
  require(options.sample > Duration::zero() && options.sample <= std::chrono::hours{1},
          "a sample must be some time, up to an hour");
  require(options.repeats.value >= 1 && options.repeats.value <= 100'000,
          "a comparison needs at least one repeat, and at most 100,000");
  require(options.cores.value <= most_workers, "a comparison plans for at most 1,024 cores");
  require(Pump::current() == nullptr,
          "inspect::compare measures real time, so it needs a Runtime and no VirtualRuntime");
  refuse_to_wait_in_a_stage("a comparison");

  Contest contest{engine, std::move(start), admit, options};
  return contest.conclude(judge_with_second_try([&] { return contest.measure(); }));
}

}  // namespace penstock::detail::survey
