#pragma once

#include <optional>
#include <string>

#include "workload.hpp"

namespace bench {

/// The line that peer::report prints.
struct Sample {
  double value = 0;
  std::string unit;
  i64 checksum = 0;
  std::string note;
};

/// Runs a shell command that measures something. Throws if it fails, hangs or reports nothing.
Sample take_sample(const std::string& command);

/// The shell command that runs this program.
std::string own_command();

/// The shell command that runs a peer, which is installed and built on first use; nothing if it cannot be.
const std::optional<std::string>& peer_command(const std::string& name);

}  // namespace bench
