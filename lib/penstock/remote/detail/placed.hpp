#pragma once

#include <penstock/core/blueprint.hpp>
#include <penstock/remote/placement.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

namespace penstock::remote::detail {

/// The rules of a node's placement that no placed stage has matched yet. Any thread may use it.
class UnmatchedRules {
 public:
  explicit UnmatchedRules(const Placement& placement) : rules_(placement.rules()) {}

  void match(const std::string& stage);
  /// Throws `std::invalid_argument` if there are any.
  void refuse();
  /// Logs them, unless `refuse` has thrown. That is for a program that has run no placed stage.
  void log_unless_refused();

 private:
  [[nodiscard]] std::string complaint() const;

  std::mutex mutex_;
  std::map<std::string, std::string> rules_;
  std::string placed_;  // the names of the stages, for the complaint
  bool refused_ = false;
};

/// The part `P`, in a stream that does not run while a rule is unmatched.
template <class P>
struct Placed : penstock::detail::Like<P> {
  template <class In, class Next>
  auto build(Materializer& materializer, Next next,
             std::optional<penstock::detail::MatOf<P, In>>& value) const {
    unmatched->refuse();
    return part.template build<In>(materializer, std::move(next), value);
  }

  P part;
  std::shared_ptr<UnmatchedRules> unmatched;
};

}  // namespace penstock::remote::detail
