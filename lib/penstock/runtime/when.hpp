#pragma once

// One future of several. Neither kind stops its inputs by itself; cancelling it cancels them all.

#include <penstock/core/awaited.hpp>
#include <penstock/core/future.hpp>

#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace penstock {

namespace detail {

using Outcomes = std::vector<std::shared_ptr<Outcome>>;

/// Is ready when `needed` of the outcomes are, with the index of the last of those.
Future<std::size_t> when_ready(std::size_t needed, Outcomes outcomes);

template <class T>
Outcomes outcomes_of(const std::vector<Future<T>>& futures) {
  Outcomes outcomes;
  outcomes.reserve(futures.size());
  for (const auto& future : futures) outcomes.push_back(future.outcome());
  return outcomes;
}

}  // namespace detail

/// The values of all the futures as a tuple, with `Done` for a `Future<void>`. It is ready only when
/// they all are, even after a failure; it then has the failure of the first, in this order, that failed.
template <class... Ts>
Future<std::tuple<detail::ValueOrDone<Ts>...>> when_all(Future<Ts>... futures) {
  const auto all = detail::when_ready(sizeof...(Ts), {futures.outcome()...});
  return all.then([... each = std::move(futures)](std::size_t /*last*/) mutable {
    return std::tuple<detail::ValueOrDone<Ts>...>{detail::element_from(std::move(each))...};
  });
}

/// The same for any number of one type: a future of a `std::vector<T>`, or a `Future<void>`.
template <class T>
auto when_all(std::vector<Future<T>> futures) {
  const auto all = detail::when_ready(futures.size(), detail::outcomes_of(futures));
  return all.then([each = std::move(futures)](std::size_t /*last*/) mutable {
    if constexpr (std::is_void_v<T>) {
      for (const auto& future : each) future.get();
    } else {
      std::vector<T> values;
      values.reserve(each.size());
      for (auto& future : each) values.push_back(std::move(future).get());
      return values;
    }
  });
}

/// The index of the first future to be ready, whether it has a value or a failure. The others go on.
template <class T, class... Ts>
Future<std::size_t> when_any(const Future<T>& first, const Future<Ts>&... others) {
  return detail::when_ready(1, {first.outcome(), others.outcome()...});
}

template <class T>
Future<std::size_t> when_any(const std::vector<Future<T>>& futures) {
  require(!futures.empty(), "when_any needs at least one future");
  return detail::when_ready(1, detail::outcomes_of(futures));
}

}  // namespace penstock
