#include <penstock/core/blueprint/wrappers.hpp>

namespace penstock::detail {

std::shared_ptr<const Attributes> inherit(const std::shared_ptr<const Attributes>& outer,
                                          const std::shared_ptr<const Attributes>& inner) {
  if (!outer) return inner;
  const char* const separator = outer->name.empty() || inner->name.empty() ? "" : "/";
  return std::make_shared<const Attributes>(Attributes{
      outer->name + separator + inner->name, inner->decider ? inner->decider : outer->decider,
      inner->observer ? inner->observer : outer->observer, inner->forgettable || outer->forgettable});
}

}  // namespace penstock::detail
