#pragma once

#include <penstock/core/context.hpp>
#include <penstock/core/elements.hpp>
#include <penstock/core/errors.hpp>

#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

namespace penstock {

/// `f` takes the value so far and an element, and returns the next value.
template <class F, class Value, class In>
concept Accumulates = std::invocable<F&, Value, In> && std::convertible_to<ResultOf<F, Value, In>, Value>;

/// The running value of `fold`, `scan` and their kin. It is moved through the user's function, so a
/// growing string or vector costs linear time. Under supervision it is copied instead, so that a
/// throw loses only the element.
template <class Value, class F>
class Accumulator {
 public:
  Accumulator(Value start, F f) : value(std::move(start)), f_(std::move(f)) {}

  void start(const Context& context) {
    if (!context.supervised()) return;
    if constexpr (Copyable<Value>) {
      start_.emplace(value);
    } else {
      throw Error{context.name() +
                  " cannot be supervised: its value cannot be copied, so a throw would lose it"};
    }
  }

  template <class In>
  void add(In&& element) {
    static_assert(!Narrows<ResultOf<F, Value, In>, Value>,
                  "the start value is narrower than what the function returns; for doubles start from 0.0, "
                  "for 64-bit sums from std::int64_t{0}");
    if constexpr (Copyable<Value> && !std::is_trivially_copyable_v<Value>) {
      if (start_) return assign(std::invoke(f_, Value(value), std::forward<In>(element)));
    }
    assign(std::invoke(f_, std::move(value), std::forward<In>(element)));
  }

  void restart() {
    if constexpr (Copyable<Value>) value = *start_;
  }

  Value value;

 private:
  // By value, since `f` may return a reference to its argument.
  void assign(Value next) { value = std::move(next); }

  F f_;
  std::optional<Value> start_;
};

}  // namespace penstock
