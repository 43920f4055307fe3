#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/accumulator.hpp>

namespace penstock::detail {

template <class In, class Value, class F>
struct Fold : Stage<In, Value> {
  static constexpr bool outlasts_element = true;

  Accumulator<Value, F> sum;

  Fold(Value start, F f) : sum(std::move(start), std::move(f)) {}
  void start(Context& context) { sum.start(context); }
  PENSTOCK_INLINE Ack push(In&& element, auto& /*next*/) {
    sum.add(std::move(element));
    return Ack::more;
  }
  void complete(auto& next) {
    if (!next.context().cut_short()) next.push(std::move(sum.value));
  }
  void persist(Archive& archive) {
    archive.calls<F, Value, In>();
    sum.persist(archive);
  }
  void restart() { sum.restart(); }
};

template <class In, bool Aloud, class Value, class F>
auto needs(Generic<Fold, Value, F>* /*stage*/) {
  PENSTOCK_NEED_ACCUMULATION("fold", "the start value", F, In, Value)
  return Met{};
}

}  // namespace penstock::detail
