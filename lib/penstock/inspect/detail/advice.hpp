#pragma once

#include <penstock/inspect/findings.hpp>

#include <string>
#include <vector>

namespace penstock::detail::survey {

enum class Choice : unsigned char { fused, as_written, new_cuts };

/// What to write, and where. `cut_after` names the stages that a new cut follows.
std::string advise(Choice choice, const std::vector<std::string>& cut_after, const inspect::Layout& fused,
                   const inspect::Layout& written, const inspect::Layout& advised);

}  // namespace penstock::detail::survey
