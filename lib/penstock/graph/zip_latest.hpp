#pragma once

#include <penstock/core/stages/supervision.hpp>
#include <penstock/graph/detail/tupled.hpp>
#include <penstock/graph/fan_in.hpp>

#include <concepts>
#include <cstddef>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

namespace penstock {

struct LatestOptions {
  bool eager_complete = true;  ///< complete with the first input that does; without it, with the last
};

namespace detail {

/// Keeps the latest element of each input. `Row` is what `F` takes: each of those, or one vector of them.
template <class F, class... Row>
struct CombineLatest : FanIn<ResultOf<F, Row...>> {
  F f;
  bool eager;
  bool primed = false;  // each input has had an element

  CombineLatest(F combine, LatestOptions options) : f(std::move(combine)), eager(options.eager_complete) {}

  PENSTOCK_INLINE Ack ready(auto& inputs, auto& next) {
    const Ack answer = primed ? renew(inputs, next) : prime(inputs, next.wants());
    if (answer != Ack::more || !std::exchange(renewed_, false)) return answer;
    push_supervised(next, [&]() PENSTOCK_INLINE_LAMBDA {
      return inputs.combine(f, [](const auto& input) -> const auto& { return input.kept(); });
    });
    return Ack::more;
  }

  void persist(Archive& archive) {
    archive.calls<F, Row...>();
    (archive.keeps<std::remove_cvref_t<Row>>(), ...);
    archive(primed);
  }

 private:
  Ack prime(auto& inputs, bool demand) {
    primed = renewed_ = !inputs.any_spent() && demand && inputs.ask_all();
    if (!primed) return inputs.any_spent() ? Ack::stop : Ack::pause;
    inputs.each([](auto& input) { input.keep(); });
    return Ack::more;
  }

  // At shutdown one input's end must not cost another what it has accepted.
  PENSTOCK_INLINE Ack renew(auto& inputs, auto& next) {
    if (inputs.all_spent() || (eager && inputs.any_spent() && !next.context().chain().run->draining()))
      return Ack::stop;
    const AnyInput* const first = inputs.first_in_line();
    if (first == nullptr || !next.wants()) return Ack::pause;
    // The input that gave the last element may be about to complete, and then no other is to be read.
    const auto is_awaited = [](auto& input) PENSTOCK_INLINE_LAMBDA {
      return input.pending() && !input.ask() && input.pending();
    };
    if (eager && !first->has() && last_ != first->index() && inputs.visit(last_, is_awaited))
      return Ack::pause;
    inputs.visit(first->index(), [&](auto& input) PENSTOCK_INLINE_LAMBDA {
      renewed_ = input.ask();
      if (renewed_) input.keep();
    });
    if (renewed_) last_ = first->index();
    if (!renewed_ && first->pending()) return Ack::pause;
    inputs.pass_turn();
    return Ack::more;
  }

  bool renewed_ = false;
  std::size_t last_ = 0;
};

template <class In, class Other, class F>
struct LatestOfTwo : CombineLatest<F, const In&, const Other&> {
  using LatestOfTwo::CombineLatest::CombineLatest;
};

template <class In, bool Aloud, class Src, class F>
auto needs(WithUpstream<LatestOfTwo, Src, F>* /*stage*/) {
  PENSTOCK_NEED(
      "flow::zip_latest or combine_latest: the elements must be copyable, or pass a function that only looks "
      "at them",
      !std::same_as<F, Tupled> || (Copyable<In> && Copyable<ElementOf<Src>>))
  PENSTOCK_NEED_MAPPING("flow::zip_latest_with or combine_latest", "the function", "(element, other element)",
                        F, const In&, const ElementOf<Src>&)
  return Met{};
}

template <class F, class... Srcs>
auto latest_of(const Label& label, std::tuple<Srcs...> sources, F f, LatestOptions options) {
  return fan_in<CombineLatest<F, const ElementOf<Srcs>&...>>(label, std::move(sources), std::move(f),
                                                             options);
}
template <class F, class Src>
auto latest_of(const Label& label, std::vector<Src> sources, F f, LatestOptions options) {
  return fan_in<CombineLatest<F, std::vector<ElementOf<Src>>>>(label, std::move(sources), std::move(f),
                                                               options);
}

template <class Src, class F>
auto latest_with_other(const Label& label, Src other, F f, LatestOptions options) {
  return with_upstream<LatestOfTwo, F>(label, std::move(other), std::move(f), options);
}

template <class F, class First, class... More>
auto latest_of_ports(const Label& label, F f, LatestOptions options, const First& first,
                     const More&... more) {
  const Junction junction{label, first};
  return junction.output(latest_of(label, junction.inputs(first, more...), std::move(f), options));
}

}  // namespace detail

namespace flow {

/// Emits a pair of the latest elements of upstream and of `other` whenever either emits. Until both
/// have one, the earlier input waits, so no element is dropped.
///
///     source::iota(1, 4) | flow::zip_latest(source::iota(11, 99))   // (1,11) (2,11) (2,12) (3,12)
///
/// Emits          when either input does, once both have
/// Backpressures  when downstream does
/// Completes      when either input has, or without `eager_complete` when both have
/// Cancels        the other input as it ends
/// Holds          the latest element of each input, and the one after it
/// Pekko          zipLatest
template <AnySource Src>
auto zip_latest(Src other, LatestOptions options = {}, Where where = Where::current()) {
  return detail::latest_with_other({"flow::zip_latest", where}, std::move(other), detail::Tupled{}, options);
}

/// Emits `f` of the latest elements of upstream and of `other`, and is otherwise like `zip_latest`.
///
///     source::iota(1, 4) | flow::zip_latest_with(source::iota(10, 99), std::plus{})   // 11 12 13 14
///
/// Emits          when either input does, once both have
/// Backpressures  when downstream does
/// Completes      when either input has, or without `eager_complete` when both have
/// Cancels        the other input as it ends
/// Holds          the latest element of each input, and the one after it
/// Pekko          zipLatestWith
template <AnySource Src, std::copy_constructible F>
auto zip_latest_with(Src other, F f, LatestOptions options = {}, Where where = Where::current()) {
  return detail::latest_with_other({"flow::zip_latest_with", where}, std::move(other), std::move(f), options);
}

/// As `zip_latest`, or with `f` as `zip_latest_with`, but it goes on until both inputs have completed.
///
///     source::iota(1, 4) | flow::combine_latest(source::single(11))   // (1,11) (2,11) (3,11)
///
/// Emits          when either input does, once both have
/// Backpressures  when downstream does
/// Completes      when both inputs have, or when one has without an element
/// Cancels        both inputs when downstream does
/// Holds          the latest element of each input, and the one after it
/// Rx             combineLatest
template <AnySource Src, std::copy_constructible F = detail::Tupled>
auto combine_latest(Src other, F f = {}, Where where = Where::current()) {
  return detail::latest_with_other({"flow::combine_latest", where}, std::move(other), std::move(f),
                                   {.eager_complete = false});
}

}  // namespace flow

namespace source {

/// Emits a pair, or for more than two sources a tuple, of the latest element of each whenever one
/// of them emits. It keeps their materialized values as `|` does.
///
///     source::combine_latest(source::single(1), source::iota(11, 13))   // (1,11) (1,12)
///
/// Emits          when any input does, once all have
/// Completes      when all inputs have, or when one has without an element
/// Holds          one element of each input
template <AnySource... Srcs>
  requires(sizeof...(Srcs) >= 2) && (Copyable<ElementOf<Srcs>> && ...)
auto combine_latest(Srcs... sources) {
  return detail::latest_of({"source::combine_latest"}, std::tuple{std::move(sources)...}, detail::Tupled{},
                           {.eager_complete = false});
}

/// Emits a vector of the latest element of each of `sources` whenever one of them emits.
///
///     source::merge_latest(std::vector{source::iota(1, 3), source::iota(11, 13)})   // [1 11] [2 11] [2 12]
///
/// Emits          when any input does, once all have
/// Completes      when all inputs have, or with `eager_complete` when one has
/// Holds          one element of each input
/// Pekko          mergeLatest
template <PlainSource Src>
  requires Copyable<ElementOf<Src>>
auto merge_latest(std::vector<Src> sources, LatestOptions options = {.eager_complete = false},
                  Where where = Where::current()) {
  require(!sources.empty(), "merge_latest needs at least one source");
  return detail::latest_of({"source::merge_latest", where}, std::move(sources), std::identity{}, options);
}

}  // namespace source

namespace graph {

/// Emits a pair of the latest elements of two ports, or `f` of them, as `flow::zip_latest` does.
///
///     source::from_graph([](graph::Builder& g) {
///       return graph::zip_latest(g.add(source::iota(1, 3)), g.add(source::iota(11, 99)));
///     })   // (1,11) (2,11)
///
/// Emits          when either input does, once both have
/// Backpressures  when its output does
/// Completes      when either input has, or without `eager_complete` when both have
/// Cancels        the other input as it ends
/// Holds          one element of each input
/// Pekko          ZipLatest, ZipLatestWith
template <class A, class B, std::move_constructible F = detail::Tupled>
auto zip_latest(const Port<A>& a, const Port<B>& b, F f = {}, LatestOptions options = {},
                Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_MAPPING("graph::zip_latest", "the function", "(element, other element)", F, const A&,
                        const B&)
  return detail::latest_of_ports({"graph::zip_latest", where}, std::move(f), options, a, b);
}

/// Emits a vector of the latest element of each of `ports` whenever one of them emits.
///
///     source::from_graph([](graph::Builder& g) {
///       return graph::merge_latest(std::array{g.add(source::single(1)), g.add(source::iota(11, 13))});
///     })   // [1 11] [1 12]
///
/// Emits          when any input does, once all have
/// Backpressures  when its output does
/// Completes      when all inputs have, or with `eager_complete` when one has
/// Cancels        all inputs when its output does
/// Holds          one element of each input
/// Pekko          MergeLatest
template <Ports R>
  requires Copyable<typename std::ranges::range_value_t<R>::Output>
auto merge_latest(const R& ports, LatestOptions options = {.eager_complete = false},
                  Where where = Where::current()) {
  return detail::latest_of_ports({"graph::merge_latest", where}, std::identity{}, options, ports);
}

}  // namespace graph
}  // namespace penstock
