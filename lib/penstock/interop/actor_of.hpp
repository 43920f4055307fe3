#pragma once

#include <penstock/core/future.hpp>
#include <penstock/guard/guard.hpp>
#include <penstock/interop/detail/request_handler.hpp>
#include <penstock/runtime/runtime.hpp>

#include <caf/actor.hpp>

#include <concepts>
#include <memory>
#include <utility>
#include <vector>

namespace penstock {

namespace detail {

caf::actor actor_of_guard(const GuardHandle& guard, std::vector<RequestHandler> handlers);
caf::actor actor_of_outcome(const Runtime& runtime, const std::shared_ptr<Outcome>& outcome);

}  // namespace detail

/// A CAF actor whose messages are tasks of `guard`. A message goes to the first handler whose parameters
/// after the resource are the message's types. It is answered with what that returns or throws. An urgent
/// message has `priority::high`, and any other `priority::normal`.
///
/// The actor keeps the guard as a copy of it would, and ends when the guard closes. An exit message ends only
/// the actor, once the earlier messages are answered.
template <class R, std::move_constructible... Handlers>
  requires(sizeof...(Handlers) > 0)
caf::actor actor_of([[maybe_unused]] const Guard<R>& guard, [[maybe_unused]] Handlers... handlers) {
  constexpr bool are_handlers = (detail::HandlesRequests<Handlers, R> && ...);
  if constexpr (!are_handlers) {
    static_assert(
        are_handlers,
        "a handler takes R& and then a message's values, by value or const reference, without auto");
    return {};
  } else {
    return detail::actor_of_guard(
        *guard.handle(),
        {detail::GuardedHandler<R, Handlers>{guard, std::make_shared<Handlers>(std::move(handlers))}...});
  }
}

/// A CAF actor that ends when `future` is ready: normally for a value, and else with the failure as its
/// reason. An exit message cancels the run, the task or the job behind the future.
template <class T>
caf::actor actor_of(const Runtime& runtime, const Future<T>& future) {
  return detail::actor_of_outcome(runtime, future.outcome());
}

}  // namespace penstock
