#pragma once

// How a function that is given to `actor_of` turns a message into a guard's task.

#include <penstock/guard/guard.hpp>
#include <penstock/interop/detail/message.hpp>

#include <caf/expected.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <tuple>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// Queues a task for `content`, and gives the future of its answer. It gives nothing for a message of other
/// types.
using RequestHandler =
    std::function<std::optional<Future<caf::message>>(caf::message& content, int priority)>;

template <class T>
caf::message answer_of(T result) {
  if constexpr (std::same_as<T, Done>) {
    return {};
  } else if constexpr (std::same_as<T, caf::error>) {
    return result ? pack(std::move(result)) : caf::message{};
  } else {
    return pack(std::move(result));
  }
}

template <class T>
caf::message answer_of(caf::expected<T> result) {
  if (!result) return answer_of(result.error());
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    return answer_of(std::move(*result));
  }
}

template <class Parameter>
using ValueFor =
    std::conditional_t<std::same_as<Parameter, std::stop_token>, std::tuple<>, std::tuple<Parameter>>;

template <class Result, class Resource, class... Parameters>
auto values_for(const std::function<Result(Resource, Parameters...)>& handler)
    -> decltype(std::tuple_cat(std::declval<ValueFor<std::decay_t<Parameters>>>()...));

/// A tuple of what a message for `F` holds: its parameters, but for the resource and a stop token.
template <class F>
using MessageFor = decltype(values_for(std::function{std::declval<F>()}));

template <class F, class R, class Message>
constexpr bool takes_message = false;
template <class F, class R, class... Values>
constexpr bool takes_message<F, R, std::tuple<Values...>> = ReturningTask<F, R&, Values...>;

template <class F, class R>
concept HandlesRequests = requires { typename MessageFor<F>; } && takes_message<F, R, MessageFor<F>>;

template <class R, class F, class Message = MessageFor<F>>
struct GuardedHandler;

template <class R, class F, class... Values>
struct GuardedHandler<R, F, std::tuple<Values...>> {
  struct Task {
    std::shared_ptr<F> f;
    std::tuple<Values...> values;

    caf::message operator()(R& resource)
      requires(!WatchesStop<F, R&, Values...>)
    {
      return (*this)(resource, std::stop_token{});
    }
    caf::message operator()(R& resource, const std::stop_token& token) {
      const auto call = [&](Values&... value) {
        return invoke_for_element(
            *f, [&] { return token; }, resource, std::move(value)...);
      };
      return answer_of(std::apply(call, values));
    }
  };

  std::optional<Future<caf::message>> operator()(caf::message& content, int priority) const {
    auto values = take_values<Values...>(content);
    if (!values) return {};
    return guard.submit(Task{f, std::move(*values)}, {.priority = priority});
  }

  Guard<R> guard;
  std::shared_ptr<F> f;
};

}  // namespace penstock::detail
