#pragma once

#include <penstock/inspect/detail/surveyor.hpp>
#include <penstock/inspect/readings.hpp>

#include <deque>

namespace penstock::detail::survey {

/// Adds up samples of the runs of one layout. It has no lock and no thread of its own.
class Recorder {
 public:
  /// Goes on with a run that has just started. The one before must be over.
  void follow(std::shared_ptr<Surveyor> surveyor);
  /// Takes the run to have been as it is now since the last sample, or for `longest` if that is less.
  void sample(Duration longest = Duration::max());
  [[nodiscard]] inspect::Readings readings() const;

 private:
  void add_counts(inspect::Readings& readings) const;
  void sample_boundaries(Duration step);
  void extend_timeline(std::size_t node, Duration step);

  std::shared_ptr<Surveyor> surveyor_;
  inspect::Readings sum_;  // with neither timelines nor the present run's counts, and `fill` in seconds
  std::vector<std::deque<inspect::Span>> timelines_;
  TimePoint last_sample_;
};

/// How many elements have left the sources of a stream that has taps.
std::uint64_t elements_emitted(Surveyor& surveyor);
[[nodiscard]] bool is_counted(const Surveyor& surveyor, const Pipe& pipe);
/// How many have passed a pipe that is counted.
std::uint64_t elements_through(Surveyor& surveyor, const Pipe& pipe);

}  // namespace penstock::detail::survey
