#pragma once

#include <penstock/core/operator.hpp>

#include <optional>
#include <utility>

namespace penstock::detail {

/// The part of a stage that is followed by a link of its own, which `stage.exit_to(next)` makes.
template <class Base>
struct PartWithExit : Base {
  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<NotUsed>& value) const {
    using S = typename Base::template On<In>::S;
    auto links = links_of(next);
    S stage = this->template make_stage<S>(materializer, value);
    auto rest = stage.exit_to(std::move(links));
    return Link<S, decltype(rest)>{this->label, materializer.attributes, std::move(stage), std::move(rest)};
  }
};

template <class Part>
auto with_exit(Part part) {
  return Blueprint{PartWithExit<Part>{std::move(part)}};
}

}  // namespace penstock::detail
