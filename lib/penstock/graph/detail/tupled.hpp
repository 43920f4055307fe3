#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// Makes a pair of two elements, and a tuple of more.
struct Tupled {
  template <class A, class B>
  std::pair<std::decay_t<A>, std::decay_t<B>> operator()(A&& a, B&& b) const {
    return {std::forward<A>(a), std::forward<B>(b)};
  }
  template <class... Ts>
    requires(sizeof...(Ts) > 2)
  std::tuple<std::decay_t<Ts>...> operator()(Ts&&... elements) const {
    return {std::forward<Ts>(elements)...};
  }
};

}  // namespace penstock::detail
