#pragma once

#include <penstock/core/blueprint/needs.hpp>
#include <penstock/core/count.hpp>
#include <penstock/core/elements.hpp>
#include <penstock/core/stages/constant.hpp>

#include <concepts>
#include <cstddef>
#include <functional>

namespace penstock::detail {

/// Throws `std::invalid_argument` if the weight is negative.
template <class In, class F>
std::size_t weigh_element(F& weight, const In& element) {
  return Count{+std::invoke(weight, element)}.value;
}

using UnitWeight = Constantly<1>;

}  // namespace penstock::detail

#define PENSTOCK_NEED_WEIGHT(op, name, F, In)                 \
  PENSTOCK_NEED_FUNCTION(op, name, "(element)", F, const In&) \
  PENSTOCK_NEED(op ": " name " must return an integer",       \
                std::integral<::penstock::detail::ResultOf<F, const In&>>)
