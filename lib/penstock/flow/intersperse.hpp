#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/emit.hpp>

#include <optional>
#include <utility>

namespace penstock::detail {

template <class In, class T>
struct Intersperse : Stage<In, In> {
  T separator;
  std::optional<std::pair<T, T>> frame{};
  bool begun = false;
  std::optional<In> waiting{};  // for demand, behind its separator

  Ack push(In&& element, auto& next) {
    if (begun || frame) next.push(begun ? separator : frame->first);
    begun = true;
    if (next.wants()) return next.push(std::move(element));
    waiting.emplace(std::move(element));
    return Ack::pause;
  }

  [[nodiscard]] bool holding() const { return waiting.has_value(); }
  Ack ready(auto& next) { return waiting && next.wants() ? emit_held(waiting, next) : next.ready(); }

  void complete(auto& next) {
    if (!frame || next.context().cut_short()) return;
    if (waiting) emit_held(waiting, next);
    if (!begun) next.push(frame->first);
    next.push(frame->second);
  }

  void persist(Archive& archive) {
    archive(begun);
    archive.elements(waiting);
  }
};

template <class In, bool Aloud, class T>
auto needs(Generic<Intersperse, T>* /*stage*/) {
  PENSTOCK_NEED_AS_ELEMENT("flow::intersperse", "the separator", T, In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Emits `separator` between each two elements. Given `start` and `end`, it emits those around the
/// stream, even an empty one.
///
///     source::iota(1, 4) | flow::intersperse(-1, 0, -2)   // -1 1 0 2 0 3 -2
///
/// Emits          `start` or `separator` once the element that follows has come, then that element
/// Backpressures  when downstream does
/// Completes      when upstream does, after `end`
/// Cancels        when downstream does
/// Holds          one element
/// Pekko          intersperse
template <Copyable T>
auto intersperse(T start, T separator, T end, Where where = Where::current()) {
  return make<detail::Intersperse, T>({"flow::intersperse", where}, std::move(separator),
                                      std::pair<T, T>{std::move(start), std::move(end)});
}

template <Copyable T>
auto intersperse(T separator, Where where = Where::current()) {
  return make<detail::Intersperse, T>({"flow::intersperse", where}, std::move(separator));
}

}  // namespace penstock::flow
