#include "contest.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <iterator>
#include <stdexcept>

namespace bench {
namespace {

struct Entrant {
  Score score;
  std::string command = {};  // Empty once it is out of the contest.
  i64 checksum = 0;

  void run() {
    if (command.empty()) return;
    try {
      Sample sample = take_sample(command);
      if (sample.checksum != checksum) {
        throw std::runtime_error{"checksum " + std::to_string(sample.checksum) + ", expected " +
                                 std::to_string(checksum)};
      }
      if (!score.best || sample.value < score.best->value) score.best = sample;
    } catch (const std::runtime_error& error) {
      score = {.program = score.program, .remark = std::string{"FAILED: "} + error.what(), .failed = true};
      command.clear();
    }
  }
};

/// Runs the peer's first round at each of its tunings. The first, the best and any that failed stay in.
std::vector<Entrant> qualify(const Peer& peer, const Workload& workload) {
  const auto& program = peer_command(peer.name);
  if (!program) return {{.score = {.program = peer.name, .remark = "SKIPPED: it cannot be installed here"}}};

  const std::string command = *program + " " + (peer.workload.empty() ? workload.name : peer.workload);
  const i64 checksum = workload.checksum(peer.size > 0 ? peer.size : workload.size);
  const std::string label = peer.workload.empty() ? peer.name : peer.name + " " + peer.workload;
  std::vector<Entrant> entrants;
  for (int tuning : peer.tunings) {
    const std::string argument = std::to_string(tuning);
    entrants.push_back({.score = {.program = tuning == 0 ? label : label + " (" + argument + ")"},
                        .command = command + " " + argument,
                        .checksum = checksum});
    entrants.back().run();
  }

  auto value = [](const Entrant& entrant) {
    return entrant.score.best ? entrant.score.best->value : HUGE_VAL;
  };
  const double best = value(*std::ranges::min_element(entrants, {}, value));
  auto beaten = [&](const Entrant& entrant) { return entrant.score.best && value(entrant) > best; };
  entrants.erase(std::remove_if(entrants.begin() + 1, entrants.end(), beaten), entrants.end());
  return entrants;
}

}  // namespace

Contest hold_contest(const Workload& workload, i64 size, const std::vector<Peer>& peers, int rounds) {
  std::cerr << "measuring " << workload.name << " at " << size << '\n';
  for (const Peer& peer : peers) peer_command(peer.name);

  const std::string measure = own_command() + " " + workload.name + " --measure " + std::to_string(size);
  const i64 checksum = workload.checksum(size);
  std::vector<Entrant> entrants{{.score = {"penstock"}, .command = measure, .checksum = checksum}};
  if (workload.by_hand) {
    entrants.push_back({.score = {"hand loop"}, .command = measure + " --by-hand", .checksum = checksum});
  }
  for (Entrant& entrant : entrants) entrant.run();
  for (const Peer& peer : peers) std::ranges::move(qualify(peer, workload), std::back_inserter(entrants));
  for (int round = 1; round < rounds; ++round) {
    for (Entrant& entrant : entrants) entrant.run();
  }

  Contest contest{workload.name, size, {}};
  for (const Entrant& entrant : entrants) contest.scores.push_back(entrant.score);
  return contest;
}

}  // namespace bench
