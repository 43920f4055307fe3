#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/held_resource.hpp>
#include <penstock/flow/detail/last_word.hpp>

#include <exception>

namespace penstock::detail {

template <class In, class Open, class F, class Close>
struct MapWithResource : Stage<In, ResultOf<F, ResultOf<Open>&, In>> {
  HeldResource<Open, Close> held;
  F f;

  MapWithResource(Open open, F step, Close close)
      : held(std::move(open), std::move(close)), f(std::move(step)) {}
  void start(Context& /*context*/) { held.get(); }
  Ack push(In&& element, auto& next) { return next.push(std::invoke(f, held.get(), std::move(element))); }
  void complete(auto& next) {
    emit_last_word([this] { return held.close(); }, next);
  }
  void fail(const std::exception_ptr& /*error*/, auto& next) {
    keep_failure([&] { complete(next); }, next);
  }
  void restart() {
    held.close();
    held.get();
  }
  void end(const std::exception_ptr& /*cause*/) { held.close_if_open(); }

  static std::size_t backlog() { return 0; }
};

template <class In, bool Aloud, class Open, class F, class Close>
auto needs(Generic<MapWithResource, Open, F, Close>* /*stage*/) {
  PENSTOCK_NEED_RESOURCE("flow::map_with_resource", Open, Close)
  PENSTOCK_NEED_MAPPING("flow::map_with_resource", "the function", "(resource&, element)", F, ResultOf<Open>&,
                        In)
  PENSTOCK_NEED(
      "flow::map_with_resource: `close` must return void, or a std::optional of what the function returns",
      HasLastWord<Close, ResultOf<Open>, ResultOf<F, ResultOf<Open>&, In>>)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Calls `open()` as the stream starts, and emits `f(resource, element)`. `close(resource)` is called as
/// in `source::unfold_resource`; it may return a `std::optional`, which is emitted if upstream has ended.
///
///     source::iota(1, 3) | flow::map_with_resource([] { return std::ostringstream{}; },
///                                                  [](auto& out, int x) { return out << x, out.str(); },
///                                                  [](auto& out) { out.flush(); })   // 1 12
///
/// Emits          when upstream does, and what `close` returns
/// Backpressures  when downstream does
/// Completes      when upstream does, after `close`
/// Cancels        when downstream does
/// Holds          the resource
/// Pekko          mapWithResource
template <std::move_constructible Open, std::move_constructible F, std::move_constructible Close>
auto map_with_resource(Open open, F f, Close close, Where where = Where::current()) {
  return make<detail::MapWithResource, Open, F, Close>({"flow::map_with_resource", where}, std::move(open),
                                                       std::move(f), std::move(close));
}

}  // namespace penstock::flow
