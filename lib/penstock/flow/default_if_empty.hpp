#pragma once

#include <penstock/core/operator.hpp>

namespace penstock::detail {

template <class In, class T>
struct DefaultIfEmpty : Stage<In, In> {
  static constexpr bool keeps_elements = false;

  T value;
  bool empty = true;

  Ack push(In&& element, auto& next) {
    empty = false;
    return next.push(std::move(element));
  }
  void complete(auto& next) {
    if (empty && !next.context().cut_short()) next.push(std::move(value));
  }

  static std::size_t backlog() { return 0; }
  void persist(Archive& archive) { archive(empty); }
};

template <class In, bool Aloud, class T>
auto needs(Generic<DefaultIfEmpty, T>* /*stage*/) {
  PENSTOCK_NEED_AS_ELEMENT("flow::default_if_empty", "the value", T, In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Passes every element, and emits `value` if there was none.
///
///     source::empty<int>() | flow::default_if_empty(7)   // 7
///
/// Emits          when upstream does, or when it completes without having emitted
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          the value
/// Rx             defaultIfEmpty
template <Element T>
auto default_if_empty(T value, Where where = Where::current()) {
  return make<detail::DefaultIfEmpty, T>({"flow::default_if_empty", where}, std::move(value));
}

}  // namespace penstock::flow
