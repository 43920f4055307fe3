#pragma once

#include <cstddef>
#include <string>

namespace penstock::serial::terminal {

/// What is known of the Linux driver behind a port, where its answers to calls would mislead.
struct Driver {
  std::string name{};  ///< as in sysfs; empty for a port with no hardware
  bool pseudo_terminal = false;
  bool ignores_rts_cts = false;  ///< though it accepts it
  bool ignores_xon_xoff = false;
  bool only_counts_errors = false;  ///< it marks no byte that has wrong parity
  std::size_t queue_step = 1280;    ///< its count of unsent bytes may stand still while so many leave
};

Driver driver_of(int descriptor);

}  // namespace penstock::serial::terminal
