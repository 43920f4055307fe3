#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/accumulator.hpp>
#include <penstock/core/stages/emit.hpp>

#include <optional>

namespace penstock::detail {

template <class In, class F>
  requires std::invocable<F&, In, In> && PassesAs<ResultOf<F, In, In>, In>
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

}  // namespace penstock::detail
