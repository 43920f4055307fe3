#pragma once

#include <penstock/core/awaited.hpp>
#include <penstock/core/operator.hpp>

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// Several threads may call an `F` at once, which rules out a mutable lambda.
template <class F, class... Args>
concept CallableAsConst = std::invocable<const F&, Args...>;

template <class F, class... Args>
concept OnlyMutablyCallable = !CallableAsConst<F, Args...> && std::invocable<F&, Args...>;

/// What `f(args...)` returns, or `Done` if that is nothing.
template <class F, class... Args>
ValueOrDone<ResultOf<const F, Args...>> value_or_done(const F& f, Args&&... args) {
  if constexpr (std::is_void_v<ResultOf<const F, Args...>>) {
    std::invoke(f, std::forward<Args>(args)...);
    return {};
  } else {
    return std::invoke(f, std::forward<Args>(args)...);
  }
}

}  // namespace penstock::detail

#define PENSTOCK_NEED_SHARED_CALL(op, ...)                                                 \
  PENSTOCK_NEED(op ": several threads call the function at once, so it cannot be mutable", \
                !OnlyMutablyCallable<__VA_ARGS__>)
