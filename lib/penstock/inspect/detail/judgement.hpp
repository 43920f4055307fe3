#pragma once

#include <penstock/inspect/findings.hpp>

#include <cstddef>
#include <functional>
#include <vector>

namespace penstock::detail::survey {

/// What one contest between layouts has measured.
struct Measurements {
  std::vector<std::vector<double>> rates;  ///< of each layout's repeats, the simplest layout first
  std::size_t cores_wanted = 1;
  std::vector<double> cores_free{1};  ///< how many the runtime could keep busy, between the rounds
};

struct Judgement {
  std::size_t simplest = 0;  ///< the first layout that ties with the fastest
  std::size_t fastest = 0;
  bool wide_tie = false;  ///< only noise makes those two tie, so more repeats may part them
  inspect::Doubt doubt = inspect::Doubt::none;
  double spread = 0;  ///< the widest among the layouts that noise leaves in doubt
  std::size_t cores_wanted = 1;
  double cores_free = 1;
};

Judgement judge(const Measurements& measured);

/// Judges what `measure` gives, and if that leaves a doubt, what it gives a second time.
Judgement judge_with_second_try(const std::function<Measurements()>& measure);

}  // namespace penstock::detail::survey
