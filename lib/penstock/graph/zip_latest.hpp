#pragma once

#include <penstock/graph/detail/junction.hpp>
#include <penstock/graph/detail/slotted.hpp>
#include <penstock/graph/detail/through.hpp>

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

struct PeekSlot {
  const auto& operator()(const auto& input) const { return *input.slot; }
};

template <class Sources, class F>
using LatestResult =
    decltype(std::declval<JunctionInputs<Sources>&>().combine(std::declval<F&>(), PeekSlot{}));

/// Keeps the latest element of each input in its slot.
template <class Sources, class F>
struct CombineLatest : FanIn<Sources, LatestResult<Sources, F>> {
  F f;
  bool eager;
  bool primed = false;   // every slot has been filled
  std::size_t turn = 0;  // the first input that has not been asked in this round

  CombineLatest(Sources from, F combine, bool eager_complete)
      : CombineLatest::FanIn(std::move(from)), f(std::move(combine)), eager(eager_complete) {}

  Ack ready(auto& next) {
    if (!primed) {
      const SlotSurvey slots = fill_slots(this->inputs, next.ready(), true);
      if (slots.some_spent) return slots.failure != nullptr ? next.fail(*slots.failure) : Ack::stop;
      if (slots.some_awaited || !next.wants()) return Ack::pause;
      primed = true;
      emit(next);
    }
    bool again = true;
    while (again && !ends(next)) again = next.wants() && round(next) && next.context().keep_going();
    if (next.ready() == Ack::stop) return Ack::stop;
    this->inputs.each([](auto& input) { input.fill(Ack::pause); });
    return ends(next) ? Ack::stop : Ack::pause;
  }

 private:
  void emit(auto& next) {
    push_supervised(next, [this] { return this->inputs.combine(f, PeekSlot{}); });
  }

  // Takes one element from each input that has one, or all that it has while the others are quiet.
  // Returns whether another round may find more.
  bool round(auto& next) {
    bool more = turn != 0;
    bool cut_short = false;
    std::size_t index = 0;
    this->inputs.each([&](auto& input) {
      if (index++ < turn || cut_short) return;
      turn = index;
      input.poll(Ack::more, [&](auto&& element) {
        input.slot.emplace(std::forward<decltype(element)>(element));
        more = true;
        emit(next);
        return all_quiet() ? next.ready() : Ack::pause;
      });
      cut_short = !next.wants() || (input.done() && (eager || input.failure()));
    });
    if (turn == index) turn = 0;
    return more || cut_short;
  }

  bool all_quiet() {
    bool quiet = true;
    this->inputs.each([&](const auto& input) { quiet &= input.quiet(); });
    return quiet;
  }

  // Ends the stage if its inputs say so.
  bool ends(auto& next) {
    const std::exception_ptr* failure = nullptr;
    bool some_done = false;
    bool all_done = true;
    this->inputs.each([&](const auto& input) {
      if (failure == nullptr && input.failure()) failure = &input.failure();
      some_done |= input.done();
      all_done &= input.done();
    });
    if (failure != nullptr) next.fail(*failure);
    return failure != nullptr || all_done || (eager && some_done);
  }
};

template <class Sources, class F>
auto latest_of(const Label& label, Sources sources, F f, LatestOptions options) {
  return source::make<CombineLatest<Sources, F>>(label, std::move(sources), std::move(f),
                                                 options.eager_complete);
}

template <class Src, class F>
struct LatestWithOther {
  Label label;
  Src other;
  F f;
  LatestOptions options;

  template <class Up>
    requires std::invocable<F&, const ElementOf<Up>&, const ElementOf<Src>&>
  auto operator()(Up upstream) const {
    return latest_of(label, std::tuple{std::move(upstream), other}, f, options);
  }
};

template <class Src, class F>
auto latest_with_other(const Label& label, Src other, F f, LatestOptions options) {
  return flow_through(label, LatestWithOther<Src, F>{label, std::move(other), std::move(f), options});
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
/// Holds          two elements of upstream and one of `other`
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
/// Holds          two elements of upstream and one of `other`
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
/// Holds          two elements of upstream and one of `other`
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
template <class A, class B, std::invocable<const A&, const B&> F = detail::Tupled>
auto zip_latest(const Port<A>& a, const Port<B>& b, F f = {}, LatestOptions options = {},
                Where where = Where::current()) {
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
