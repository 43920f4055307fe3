#pragma once

// Ways to emit an element that a stage holds, which do not move it on the way.

#include <penstock/core/fifo.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/stages/optional.hpp>

#include <optional>
#include <utility>

namespace penstock::detail {

/// Emits the value of `held`, and empties it.
template <class T>
Ack emit_held(std::optional<T>& held, auto& next) {
  const ResetOnExit<T> afterwards{held};
  return next.push(std::move(*held));
}

/// Emits the oldest of `held`, and removes it.
template <class T>
Ack emit_oldest(Fifo<T>& held, auto& next) {
  const Ack answer = next.push(std::move(held.front()));
  held.drop_front();
  return answer;
}

/// Emits the result of a whole stream, or fails as there is none.
template <class T>
Ack emit_result(std::optional<T>& result, auto& next) {
  return result ? emit_held(result, next) : next.fail(no_result(*next.context().chain().run));
}

}  // namespace penstock::detail
