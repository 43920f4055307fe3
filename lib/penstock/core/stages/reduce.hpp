#pragma once

#include <penstock/core/accumulator.hpp>
#include <penstock/core/operator.hpp>

#include <optional>

namespace penstock::detail {

template <class In, class F>
  requires std::invocable<F&, In, In> && PassesAs<ResultOf<F, In, In>, In>
struct ReduceElements : Stage<In, In> {
  struct Step {
    F f;
    std::optional<In> operator()(std::optional<In>&& value, In&& element) {
      if (!value) return std::optional<In>{std::in_place, std::move(element)};
      return std::optional<In>{std::in_place, std::invoke(f, std::move(*value), std::move(element))};
    }
  };
  Accumulator<std::optional<In>, Step> sum;

  explicit ReduceElements(F f) : sum(std::nullopt, Step{std::move(f)}) {}
  void start(Context& context) { sum.start(context); }
  Ack push(In&& element, auto& /*next*/) {
    sum.add(std::move(element));
    return Ack::more;
  }
  void complete(auto& next) {
    sum.value ? next.push(std::move(*sum.value)) : next.fail(no_result(*next.context().chain().run));
  }
  void restart() { sum.restart(); }
};

}  // namespace penstock::detail
