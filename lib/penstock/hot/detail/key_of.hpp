#pragma once

#include <penstock/core/elements.hpp>

#include <functional>

namespace penstock::detail {

template <class F, class T>
concept HashableKeyOf =
    requires(F& f, const T& element) { std::hash<ResultOf<F, const T&>>{}(std::invoke(f, element)); };

}  // namespace penstock::detail
