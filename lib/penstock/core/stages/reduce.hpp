#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/accumulator.hpp>
#include <penstock/core/stages/emit.hpp>

#include <optional>

namespace penstock::detail {

template <class In, class F>
struct ReduceElements : Stage<In, In> {
  F f;
  std::optional<In> value{};
  bool supervised = false;

  void start(Context& context) {
    require_copy_if_supervised<In>(context);
    supervised = context.supervised();
  }
  Ack push(In&& element, auto& /*next*/) {
    if (value) {
      value.emplace(accumulated(*value, f, std::move(element), supervised));
    } else {
      value.emplace(std::move(element));
    }
    return Ack::more;
  }
  void complete(auto& next) {
    if (!next.context().cut_short()) emit_result(value, next);
  }
  void restart() { value.reset(); }

  void persist(Archive& archive) {
    archive.calls<F, In, In>();
    archive(value);
  }
};

template <class In, bool Aloud, class F>
auto needs(Generic<ReduceElements, F>* /*stage*/) {
  PENSTOCK_NEED_FUNCTION("reduce", "the function", "(value so far, element)", F, In, In)
  PENSTOCK_NEED_AS_ELEMENT("reduce", "the function's result", ResultOf<F, In, In>, In)
  return Met{};
}

}  // namespace penstock::detail
