#pragma once

#include <penstock/inspect/findings.hpp>

#include <string>
#include <vector>

namespace penstock::detail::survey {

/// A row of headings, and one for each layout.
std::vector<std::vector<std::string>> table_of(const inspect::Findings& findings);

}  // namespace penstock::detail::survey
