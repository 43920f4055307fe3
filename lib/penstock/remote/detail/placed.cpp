#include <penstock/remote/detail/placed.hpp>

#include <penstock/core/log.hpp>

#include <stdexcept>

namespace penstock::remote::detail {

void UnmatchedRules::match(const std::string& stage) {
  const std::lock_guard lock{mutex_};
  rules_.erase(stage);
  placed_ += (placed_.empty() ? "\"" : ", \"") + stage + '"';
}

void UnmatchedRules::refuse() {
  const std::lock_guard lock{mutex_};
  if (rules_.empty()) return;
  refused_ = true;
  throw std::invalid_argument{complaint()};
}

void UnmatchedRules::log_unless_refused() {
  const std::lock_guard lock{mutex_};
  if (!rules_.empty() && !refused_) penstock::detail::log_message(complaint());
}

std::string UnmatchedRules::complaint() const {
  std::string text;
  for (const auto& [stage, address] : rules_) {
    text += '"' + stage + "\" is to run on " + address + ", but no placed stage has that name; ";
  }
  return text + "this node has placed " + (placed_.empty() ? "none" : placed_) +
         " (correct the rule, or place every stage before the first stream runs)";
}

}  // namespace penstock::remote::detail
