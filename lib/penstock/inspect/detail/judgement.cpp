#include <penstock/inspect/detail/judgement.hpp>

#include <algorithm>

namespace penstock::detail::survey {
namespace {

constexpr double tolerated_loss = 0.1;   // by which the advised layout may be slower than another
constexpr double steady_spread = 0.25;   // up to this, a median is believed
constexpr double enough_of_cores = 0.8;  // of those wanted

/// The rate of `repeats`, without the slowest and the fastest eighth: among many, some are always disturbed.
inspect::Rate trimmed(std::vector<double> repeats) {
  std::ranges::sort(repeats);
  const auto eighth = static_cast<std::ptrdiff_t>(repeats.size() / 8);
  return inspect::Rate::of({repeats.begin() + eighth, repeats.end() - eighth});
}

/// Whether `rival` is surely not much faster than `chosen`.
bool rules_out(const inspect::Rate& chosen, const inspect::Rate& rival) {
  const auto within_tolerance = [](double theirs, double ours) {
    return theirs <= ours * (1 + tolerated_loss);
  };
  if (within_tolerance(rival.highest, chosen.lowest)) return true;
  return std::max(chosen.spread(), rival.spread()) <= steady_spread &&
         within_tolerance(rival.median, chosen.median);
}

}  // namespace

Judgement judge(const Measurements& measured) {
  using inspect::Doubt;
  using inspect::Rate;
  std::vector<Rate> rates;
  for (const std::vector<double>& repeats : measured.rates) rates.push_back(Rate::of(repeats));
  const auto fastest = std::ranges::max_element(rates, {}, &Rate::median);
  const auto simplest =
      std::ranges::find_if(rates, [&](const Rate& rate) { return rate.ties_with(*fastest); });
  Judgement judgement{.simplest = static_cast<std::size_t>(simplest - rates.begin()),
                      .fastest = static_cast<std::size_t>(fastest - rates.begin()),
                      .wide_tie = simplest->median < fastest->median * (1 - Rate::closest),
                      .cores_wanted = measured.cores_wanted,
                      .cores_free = Rate::of(measured.cores_free).median};

  const Rate chosen = trimmed(measured.rates[judgement.simplest]);
  for (std::size_t i = 0; i < rates.size(); ++i) {
    if (i == judgement.simplest || rules_out(chosen, trimmed(measured.rates[i]))) continue;
    judgement.doubt = Doubt::noise;
    judgement.spread = std::max({judgement.spread, simplest->spread(), rates[i].spread()});
  }
  // Without its cores a cut is slow in every repeat, so there is no noise to show it.
  if (judgement.cores_free < enough_of_cores * static_cast<double>(measured.cores_wanted))
    judgement.doubt = Doubt::too_few_cores;
  return judgement;
}

Judgement judge_with_second_try(const std::function<Measurements()>& measure) {
  const Judgement first = judge(measure());
  return first.doubt == inspect::Doubt::none ? first : judge(measure());
}

}  // namespace penstock::detail::survey
