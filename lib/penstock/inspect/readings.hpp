#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/inspect/diagram.hpp>

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace penstock::inspect {

/// Counts are exact. Times are estimated from samples, and are real time, not processor time.
struct StageReading {
  std::string name;
  std::uint64_t in = 0;
  std::uint64_t out = 0;
  Duration busy{};           ///< running its own code
  Duration waiting{};        ///< for something of its own: a timer, a device, another thread
  Duration starved{};        ///< for an element from upstream
  Duration backpressured{};  ///< for downstream, which has paused it or is working in the same actor
};

struct BoundaryReading {
  std::size_t node = 0;
  std::size_t buffered = 0;  ///< now
  std::size_t window = 0;    ///< now
  std::size_t peak = 0;      ///< the most in any sample
  double fill = 0;           ///< the mean share of the window that was taken
};

/// A time during which an actor was found in one stage.
struct Span {
  std::size_t node = 0;
  Duration begin{};
  Duration end{};
};

/// What a profile has found up to some moment.
struct Readings {
  Diagram diagram;
  std::vector<StageReading> stages;  ///< one for each node of the diagram, boundaries included
  std::vector<BoundaryReading> boundaries;
  std::vector<std::vector<Span>> timelines;  ///< for each island, its last 10,000 spans
  std::size_t peak_buffered = 0;             ///< in all boundaries at once
  std::uint64_t samples = 0;
  Duration elapsed{};

  /// The stage that was busy or waiting longest; null if no sample has found one so.
  [[nodiscard]] const StageReading* bottleneck() const;
  /// The share of the time for which a stage was busy or waiting.
  [[nodiscard]] double load(const StageReading& stage) const;
};

/// A table, and the bottleneck.
std::ostream& operator<<(std::ostream& out, const Readings& readings);

std::string to_prometheus(const Readings& readings);
std::string to_json(const Readings& readings);
/// The timelines in Chrome's trace event format, which Perfetto opens.
std::string to_trace(const Readings& readings);

}  // namespace penstock::inspect
