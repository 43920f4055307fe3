#pragma once

#include <penstock/inspect/readings.hpp>

#include <filesystem>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

namespace penstock::inspect {

/// Elements of the source a second, over the repeats.
struct Rate {
  double median = 0;
  double lowest = 0;
  double highest = 0;
  double deviation = 0;  ///< the median distance from the median
  std::size_t repeats = 1;

  static constexpr double closest = 0.03;  ///< the least difference that counts

  /// `repeats` must not be empty.
  static Rate of(std::vector<double> repeats);
  /// The fastest repeat less the slowest, as a share of the median.
  [[nodiscard]] double spread() const;
  /// Whether the two medians are no further apart than the noise of their repeats explains, or than 3%.
  [[nodiscard]] bool ties_with(const Rate& other) const;
};

struct Layout {
  std::string name;
  Rate rate{};
  double cpu_seconds = 0;  ///< of the whole process, for each element
  // The rest is from one more run, with taps.
  Duration p50{};  ///< from leaving the source to reaching the sink; zero if no element was seen to
  Duration p99{};
  Readings readings{};
};

enum class Results : unsigned char { same, different, not_compared };

/// Why `compare` cannot tell which layout is best, though it has measured twice.
enum class Doubt : unsigned char { none, noise, too_few_cores };

/// What `compare` has found.
struct Findings {
  std::vector<Layout> layouts;  ///< fused, as written, all cut, advised
  Results results = Results::not_compared;
  std::string advice;
  std::vector<std::string> notes;  ///< how it was measured, and what the figures include
  /// Fused, with `flow::map_parallel` in place of the heaviest `flow::map` that allows it, if there is one.
  std::optional<Layout> parallel{};
  Doubt doubt = Doubt::none;  ///< if there is one, the advised layout is the stream as it is written

  /// `layouts`, with `parallel` before the last.
  [[nodiscard]] std::vector<const Layout*> all_layouts() const;
  /// `fastest`, `tie` if it is within the noise of that, or such as `1.80x slower`.
  [[nodiscard]] std::string verdict(const Layout& layout) const;
  /// One page that needs no network and no script.
  [[nodiscard]] std::string to_html() const;
  /// Throws if the file cannot be written.
  void write_html(const std::filesystem::path& path) const;
};

std::ostream& operator<<(std::ostream& out, const Findings& findings);

}  // namespace penstock::inspect
