#pragma once

// The forms of function that a task may be, but for those that emit.

#include <penstock/core/elements.hpp>

#include <concepts>
#include <functional>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// A function that needs a `std::stop_token` after its other arguments.
template <class F, class... Args>
concept WatchesStop = !std::invocable<F&, Args...> && std::invocable<F&, Args..., std::stop_token>;

/// A function that returns its result, if it has one, rather than emit.
template <class F, class... Args>
concept ReturningTask = std::invocable<F&, Args...> || WatchesStop<F, Args...>;

template <class F, class... Args>
struct TaskResult : std::type_identity<ResultOf<F, Args...>> {};
template <class F, class... Args>
  requires WatchesStop<F, Args...>
struct TaskResult<F, Args...> : std::type_identity<ResultOf<F, Args..., std::stop_token>> {};

/// What a task gives, as an element: `Done` if that is nothing.
template <class F, class... Args>
using ElementFrom = std::conditional_t<std::is_void_v<typename TaskResult<F, Args...>::type>, Done,
                                       typename TaskResult<F, Args...>::type>;

/// Calls `f(args...)`, with the result of `token()` if it needs that.
template <class F, class... Args>
ElementFrom<F, Args...> invoke_for_element(F& f, [[maybe_unused]] auto token, Args&&... args) {
  if constexpr (WatchesStop<F, Args...>) {
    return invoke_for_element(f, nullptr, std::forward<Args>(args)..., token());
  } else if constexpr (std::is_void_v<ResultOf<F, Args...>>) {
    std::invoke(f, std::forward<Args>(args)...);
    return Done{};
  } else {
    return std::invoke(f, std::forward<Args>(args)...);
  }
}

}  // namespace penstock::detail
