#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/accumulator.hpp>

namespace penstock::detail {

template <class In, class Value, class F>
struct Scan : Stage<In, Value> {
  static constexpr bool keeps_elements = HoldsView<Value>;
  static constexpr bool outlasts_element = true;

  Accumulator<Value, F> sum;
  bool owes_start = true;

  Scan(Value start, F f) : sum(std::move(start), std::move(f)) {}
  void start(Context& context) { sum.start(context); }
  void persist(Archive& archive) {
    archive.calls<F, Value, In>();
    sum.persist(archive);
    archive(owes_start);
  }
  [[nodiscard]] bool holding() const { return owes_start; }
  Ack ready(auto& next) {
    return next.wants() && std::exchange(owes_start, false) ? next.push(sum.value) : next.ready();
  }
  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    sum.add(std::move(element));
    return next.push(sum.value);
  }
  void restart() {
    sum.restart();
    owes_start = true;
  }
};

template <class In, bool Aloud, class Value, class F>
auto needs(Generic<Scan, Value, F>* /*stage*/) {
  PENSTOCK_NEED_ACCUMULATION("flow::scan", "the start value", F, In, Value)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Emits `start`, then each value that `f(value so far, element)` gives. On a restart it emits
/// `start` again.
///
///     source::iota(1, 4) | flow::scan(0, std::plus{})   // 0 1 3 6
///
/// Emits          `start` on the first demand, then once for each element
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          the value so far
/// Pekko          scan
/// Rx             scan
template <Copyable Value, std::move_constructible F>
auto scan(Value start, F f, Where where = Where::current()) {
  return make<detail::Scan, Value, F>({"flow::scan", where}, std::move(start), std::move(f));
}

}  // namespace penstock::flow
