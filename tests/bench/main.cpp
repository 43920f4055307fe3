// Measures Penstock beside hand-written code and other libraries, and prints one table.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "contest.hpp"
#include "table.hpp"
#include "workload.hpp"

namespace bench {
namespace {

struct Options {
  std::vector<std::string> names;
  int rounds = 3;
  bool no_peers = false;
  bool check = false;
  i64 measure = 0;
  bool by_hand = false;
};

int measure_once(const Options& options) {
  const Workload& workload = workloads().at(options.names.front());
  peer::name = options.by_hand ? "hand" : "penstock";
  peer::workload = workload.name;
  const Measure& measure = options.by_hand ? workload.by_hand : workload.penstock;
  if (!measure) return peer::unknown_workload();
  measure(options.measure);
  return 0;
}

std::vector<i64> sizes(const Workload& workload, const Options& options) {
  if (options.check) return {workload.size / 10};
  if (!workload.size_matters) return {workload.size};
  return {workload.size / 10, workload.size, workload.size * 10};
}

int compare(const Options& options) {
  std::vector<Contest> contests;
  for (const std::string& name : options.names) {
    const Workload& workload = workloads().at(name);
    for (i64 size : sizes(workload, options)) {
      const auto peers = size == workload.size && !options.no_peers ? workload.peers : std::vector<Peer>{};
      contests.push_back(hold_contest(workload, size, peers, options.check ? 1 : options.rounds));
    }
  }
  print_table(std::cout, contests);
  auto failed = [](const Contest& contest) { return std::ranges::any_of(contest.scores, &Score::failed); };
  return std::ranges::any_of(contests, failed) ? 1 : 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  std::vector<std::string> all;
  for (const auto& [name, workload] : bench::workloads()) all.push_back(name);

  bench::Options options;
  CLI::App app{"Measures Penstock beside hand-written code and other libraries. Lower figures are better.",
               "tests/run bench"};
  auto* names =
      app.add_option("workloads", options.names, "All, unless some are named")->check(CLI::IsMember(all));
  app.add_option("--rounds", options.rounds, "Report the best of this many")
      ->check(CLI::Range(1, 100))
      ->capture_default_str();
  app.add_flag("--no-peers", options.no_peers, "Leave the other libraries out");
  app.add_flag("--check", options.check,
               "Only see that it works: one round at the small size, with no peers");
  auto* measure = app.add_option("--measure", options.measure,
                                 "Take one sample at this size in this process, to profile it")
                      ->check(CLI::PositiveNumber)
                      ->needs(names);
  app.add_flag("--by-hand", options.by_hand, "Take that sample of the hand loop")->needs(measure);
  CLI11_PARSE(app, argc, argv);

  if (options.names.empty()) options.names = all;
  return options.measure > 0 ? bench::measure_once(options) : bench::compare(options);
}
