#pragma once

#include <optional>
#include <string>
#include <vector>

#include "process.hpp"
#include "workload.hpp"

namespace bench {

/// One program's best sample, or else why it has none.
struct Score {
  std::string program;
  std::optional<Sample> best = {};
  std::string remark = {};
  bool failed = false;
};

/// The scores for one workload at one size, with Penstock's first.
struct Contest {
  std::string workload;
  i64 size;
  std::vector<Score> scores;
};

/// Runs Penstock, the hand-written code and the peers in turn, `rounds` times, and checks every checksum.
Contest hold_contest(const Workload& workload, i64 size, const std::vector<Peer>& peers, int rounds);

}  // namespace bench
