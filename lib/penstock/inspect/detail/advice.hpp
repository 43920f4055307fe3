#pragma once

#include <penstock/inspect/detail/judgement.hpp>
#include <penstock/inspect/findings.hpp>

#include <string>
#include <vector>

namespace penstock::detail::survey {

enum class Choice : unsigned char { fused, as_written, new_cuts, parallel };

/// The stage for which `flow::map_parallel` was tried.
struct TriedParallel {
  std::string stage{};  ///< empty if there was none
  std::size_t workers = 0;
};

/// What to write, and where. `cut_after` names the stages that a new cut follows.
std::string advise(Choice choice, const std::vector<std::string>& cut_after, const inspect::Layout& fused,
                   const inspect::Layout& written, const inspect::Layout& advised,
                   const TriedParallel& tried = {});

/// In place of advice, for a judgement that has a doubt.
std::string explain_doubt(const Judgement& judgement);

}  // namespace penstock::detail::survey
