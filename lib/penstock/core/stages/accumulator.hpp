#pragma once

#include <penstock/core/blueprint/needs.hpp>
#include <penstock/core/checkpoint/archive.hpp>
#include <penstock/core/context.hpp>
#include <penstock/core/elements.hpp>
#include <penstock/core/stages/supervision.hpp>
#include <penstock/core/support/inline.hpp>

#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// For the `start` of a stage that gives its `Value` to a user's function.
template <class Value>
void require_copy_if_supervised(const Context& context) {
  if (!Copyable<Value>) refuse_supervision(context, "its value cannot be copied, so a throw would lose it");
}

/// Such a value for the function: moved, or under supervision copied.
template <class Value>
Value hand_over(Value& value, [[maybe_unused]] const Context& context) {
  if constexpr (Copyable<Value>) {
    if (context.supervised()) return value;
  }
  return std::move(value);
}

/// The value that follows `value`. That is moved through `f`, so a growing string or vector costs
/// linear time. Under supervision it is copied instead, so that a throw loses only the element.
template <class Value, class F, class In>
PENSTOCK_INLINE inline Value accumulated(Value& value, F& f, In&& element, [[maybe_unused]] bool supervised) {
  if constexpr (Copyable<Value>) {
    constexpr bool copy_is_free = std::is_trivially_copyable_v<Value> && sizeof(Value) <= 2 * sizeof(void*);
    if (copy_is_free || supervised) return std::invoke(f, Value(value), std::forward<In>(element));
  }
  return std::invoke(f, std::move(value), std::forward<In>(element));
}

/// The running value of `fold`, `scan` and their kin, with the start to which a restart goes back.
template <class Value, class F>
class Accumulator {
 public:
  Accumulator(Value start, F f) : value(std::move(start)), f_(std::move(f)) {}

  void start(const Context& context) {
    require_copy_if_supervised<Value>(context);
    if (!context.supervised()) return start_.reset();
    if (!start_) start_.emplace(hand_over(value, context));
  }

  void persist(Archive& archive) {
    if constexpr (Copyable<Value>) {
      if (archive.restoring()) start_.emplace(value);
    }
    archive(value);
  }

  /// What `value` should become with `element`. Under supervision `value` stays as it is meanwhile.
  template <class In>
  PENSTOCK_INLINE Value with(In&& element) {
    return accumulated(value, f_, std::forward<In>(element), start_.has_value());
  }
  template <class In>
  PENSTOCK_INLINE void add(In&& element) {
    value = with(std::forward<In>(element));
  }

  void restart() {
    if constexpr (Copyable<Value>) value = *start_;
  }

  Value value;

 private:
  F f_;
  std::optional<Value> start_;
};

}  // namespace penstock::detail

/// After `F` and `In` comes the type of the value.
#define PENSTOCK_NEED_ACCUMULATION(op, start, F, In, ...)                                           \
  PENSTOCK_NEED_FUNCTION(op, "the function", "(value so far, element)", F, __VA_ARGS__, In)         \
  PENSTOCK_NEED(op ": the function must return the next value, with the type of " start,            \
                std::convertible_to<::penstock::detail::ResultOf<F, __VA_ARGS__, In>, __VA_ARGS__>) \
  PENSTOCK_NEED_WIDE_START(op, start, ::penstock::detail::ResultOf<F, __VA_ARGS__, In>, __VA_ARGS__)
