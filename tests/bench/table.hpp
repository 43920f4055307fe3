#pragma once

#include <ostream>
#include <vector>

#include "contest.hpp"

namespace bench {

/// Prints a Markdown table with a row for each score, and its ratios to Penstock's.
void print_table(std::ostream& out, const std::vector<Contest>& contests);

}  // namespace bench
