#pragma once

#include <penstock/core/count.hpp>
#include <penstock/core/elements.hpp>
#include <penstock/core/stages/constant.hpp>

#include <concepts>
#include <cstddef>
#include <functional>

namespace penstock::detail {

template <class F, class In>
concept WeighsElement = std::invocable<F&, const In&> && std::integral<ResultOf<F, const In&>>;

/// Throws `std::invalid_argument` if the weight is negative.
template <class In, WeighsElement<In> F>
std::size_t weigh_element(F& weight, const In& element) {
  return Count{+std::invoke(weight, element)}.value;
}

using UnitWeight = Constantly<1>;

}  // namespace penstock::detail
