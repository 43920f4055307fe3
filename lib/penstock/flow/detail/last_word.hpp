#pragma once

#include <penstock/core/elements.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/core/log.hpp>
#include <penstock/core/stages/optional.hpp>

#include <exception>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// `F` is called with a stage's state at the end, and returns nothing or an optional last element.
template <class F, class State, class Out>
concept HasLastWord =
    std::is_void_v<ResultOf<F, State&>> ||
    (OptionalElement<ResultOf<F, State&>> && PassesAs<typename ResultOf<F, State&>::value_type, Out>);

void emit_last_word(auto finish, [[maybe_unused]] auto& next) {
  if constexpr (std::is_void_v<decltype(finish())>) {
    finish();
  } else if (auto last = finish()) {
    next.push(std::move(*last));
  }
}

/// Does `work` for a stream that has failed. What it throws is logged, and does not hide that failure.
void keep_failure(auto work, auto& next) {
  try {
    work();
  } catch (...) {
    log_message(next.context().name() +
                " threw after upstream had failed: " + describe(std::current_exception()));
  }
}

}  // namespace penstock::detail
