#pragma once

#include <cstddef>
#include <set>
#include <vector>

namespace penstock::detail::survey {

/// What a stream costs for each element of its source, in any one unit of time.
struct Costs {
  struct Link {
    std::size_t from = 0;
    std::size_t to = 0;
    std::size_t gap = 0;
    double elements = 1;
    bool cuttable = true;
  };

  std::vector<double> stages;
  std::vector<Link> links;
  double boundary = 0;  ///< to each side, for each element that crosses
  std::size_t cores = 1;
};

/// The time for each element with these gaps cut: that of the busiest actor, or of all the work
/// shared among the cores if that is more.
double predict(const Costs& costs, const std::set<std::size_t>& cuts);

/// The best way to make one cut, the best to make two, and so on: the `most` of these that promise
/// most, with the fewest cuts first.
std::vector<std::set<std::size_t>> promising_cuts(const Costs& costs, std::size_t most);

}  // namespace penstock::detail::survey
