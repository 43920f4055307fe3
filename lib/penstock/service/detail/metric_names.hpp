#pragma once

#include <string>

namespace penstock::detail {

// Each says what `promtool check metrics` would have against a name, or is empty.
std::string fault_of_metric(const std::string& name, bool is_counter);
std::string fault_of_label(const std::string& name);

}  // namespace penstock::detail
