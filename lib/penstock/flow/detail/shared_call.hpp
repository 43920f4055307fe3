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

template <class R, class F, class... Args>
void take_mutable_call(R (F::*)(Args...));

/// A flow of the stage `S<In, F, Ordered>`, which is made from `f` and `args`.
template <template <class...> class S, bool Ordered, class F, class... Args>
auto make_shared_call([[maybe_unused]] const Label& label, [[maybe_unused]] F f,
                      [[maybe_unused]] Args... args) {
  constexpr bool is_mutable = requires { take_mutable_call(&F::operator()); };
  if constexpr (is_mutable) {
    static_assert(!is_mutable, "several threads call this function at once, so it cannot be mutable");
    return Rejected{};
  } else {
    return flow::make<S, F, std::bool_constant<Ordered>>(label, std::move(f), std::move(args)...);
  }
}

}  // namespace penstock::detail
