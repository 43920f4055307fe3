#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "peers/peer.hpp"

namespace bench {

using peer::i64;

/// A program in peers/ that does the same work as a workload.
struct Peer {
  std::string name;
  /// Values for its SIZE argument, where 0 is its default. The first is reported, and so is the best.
  std::vector<int> tunings = {0};
  /// Its name for the workload, and the amount of work it does, where they are not the usual ones.
  std::string workload = {};
  i64 size = 0;
};

/// Does `size` units of work and ends with peer::report, usually by way of peer::time. Each call has a
/// process to itself.
using Measure = std::function<void(i64 size)>;

struct Workload {
  std::string name;
  /// The usual size, which is the peers' too.
  i64 size;
  Measure penstock;
  /// The right checksum for a size, worked out without Penstock.
  std::function<i64(i64 size)> checksum;
  Measure by_hand = {};
  std::vector<Peer> peers = {};
  /// Whether it also runs at a tenth of the usual size, and at ten times it.
  bool size_matters = true;
};

inline std::map<std::string, Workload>& workloads() {
  static std::map<std::string, Workload> all;
  return all;
}

/// Adds a workload to the benchmark:  const Registration fused{{.name = "fused", ...}};
struct Registration {
  explicit Registration(const Workload& workload) { workloads().emplace(workload.name, workload); }
};

/// Hides a value from the optimizer, so that work which depends on it is done anew in each pass.
inline i64 opaque(i64 value) {
  volatile i64 hidden = value;
  return hidden;
}

}  // namespace bench
