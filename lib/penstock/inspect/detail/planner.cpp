#include <penstock/inspect/detail/planner.hpp>

#include <algorithm>
#include <map>
#include <numeric>

namespace penstock::detail::survey {
namespace {

using Gaps = std::set<std::size_t>;

constexpr std::size_t most_gaps = 12;     // every subset of them is predicted
constexpr double cost_of_sharing = 0.02;  // for each actor that has no core to itself

/// The gaps that can be cut. Of too many, those between the cheapest stages are left out.
std::vector<std::size_t> gaps_to_try(const Costs& costs) {
  std::map<std::size_t, double> work_after;
  for (const Costs::Link& link : costs.links) {
    if (link.cuttable) work_after[link.gap] += costs.stages[link.to];
  }
  std::vector<std::size_t> gaps;
  std::vector<double> work;  // work[i] and work[i + 1] lie on the two sides of gaps[i]
  for (const auto& [gap, after] : work_after) {
    gaps.push_back(gap);
    work.push_back(after);
  }
  work.push_back(std::reduce(costs.stages.begin(), costs.stages.end()) -
                 std::reduce(work.begin(), work.end()));
  while (gaps.size() > most_gaps) {
    std::size_t least = 0;
    for (std::size_t i = 1; i < gaps.size(); ++i) {
      if (work[i] + work[i + 1] < work[least] + work[least + 1]) least = i;
    }
    work[least + 1] += work[least];
    work.erase(work.begin() + static_cast<std::ptrdiff_t>(least));
    gaps.erase(gaps.begin() + static_cast<std::ptrdiff_t>(least));
  }
  return gaps;
}

}  // namespace

double predict(const Costs& costs, const Gaps& cuts) {
  std::vector<std::size_t> actor(costs.stages.size());
  std::iota(actor.begin(), actor.end(), 0);
  std::vector<double> work = costs.stages;
  for (const Costs::Link& link : costs.links) {
    if (cuts.contains(link.gap)) {
      work[link.from] += costs.boundary * link.elements;
      work[link.to] += costs.boundary * link.elements;
    } else {
      std::ranges::replace(actor, std::size_t{actor[link.to]}, std::size_t{actor[link.from]});
    }
  }
  std::map<std::size_t, double> loads;
  for (std::size_t stage = 0; stage < work.size(); ++stage) loads[actor[stage]] += work[stage];
  double time = std::reduce(work.begin(), work.end()) / static_cast<double>(costs.cores);
  for (const auto& [which, load] : loads) time = std::max(time, load);
  return time *
         (1 + cost_of_sharing * static_cast<double>(loads.size() - std::min(loads.size(), costs.cores)));
}

std::vector<Gaps> promising_cuts(const Costs& costs, std::size_t most) {
  const std::vector<std::size_t> gaps = gaps_to_try(costs);
  std::vector<std::pair<double, Gaps>> best(gaps.size());
  for (std::size_t subset = 1; subset < std::size_t{1} << gaps.size(); ++subset) {
    Gaps cuts;
    for (std::size_t i = 0; i < gaps.size(); ++i) {
      if ((subset >> i & 1U) != 0) cuts.insert(gaps[i]);
    }
    const double time = predict(costs, cuts);
    auto& rival = best[cuts.size() - 1];
    if (rival.second.empty() || time < rival.first) rival = {time, std::move(cuts)};
  }
  std::ranges::sort(best);
  best.resize(std::min(best.size(), most));
  std::vector<Gaps> chosen;
  for (auto& [time, cuts] : best) chosen.push_back(std::move(cuts));
  std::ranges::sort(chosen, {}, [](const Gaps& cuts) { return cuts.size(); });
  return chosen;
}

}  // namespace penstock::detail::survey
