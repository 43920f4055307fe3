#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/accumulator.hpp>

namespace penstock::detail {

template <class In, class Value, class F>
  requires Accumulates<F, Value, In>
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

}  // namespace penstock::detail
