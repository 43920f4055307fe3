#pragma once

#include <penstock/graph/detail/turns.hpp>
#include <penstock/graph/fan_in.hpp>

#include <array>
#include <type_traits>
#include <utility>
#include <vector>

namespace penstock {

struct MergeOptions {
  bool eager_complete = false;  ///< complete with the first input that does, not the last
  bool delay_errors = false;    ///< pass on the first failure only when the other inputs have ended
};

namespace detail {

/// Lets its inputs emit straight downstream, in turns.
template <class T, class Short = std::false_type>
struct Merge : FanIn<T> {
  /// Whether upstream's turns are too short to leave its loop for each.
  static constexpr bool has_short_turns = Short::value;
  static constexpr bool keeps_elements = false;
  Turns turns;
  bool eager;
  bool delays_failures;

  Merge(Turns order, MergeOptions options)
      : turns(std::move(order)), eager(options.eager_complete), delays_failures(options.delay_errors) {}

  [[nodiscard]] PENSTOCK_INLINE std::size_t renew(const AnyInput& input) const { return turns.renew(input); }

  PENSTOCK_INLINE Ack ready(auto& inputs, auto& next) {
    if (is_over(inputs, next.context())) return Ack::stop;
    const AnyInput* const first = next.wants() ? turns.whose(inputs) : nullptr;
    if (first == nullptr) return Ack::pause;
    const std::size_t quota = first->quota;
    inputs.visit(first->index(), [&](auto& input) PENSTOCK_INLINE_LAMBDA { input.forward(next); });
    const bool has_time = next.context().has_time();
    if (!has_time && first->quota != quota)
      return Ack::pause;  // the end of a slice does not cost a busy input its turn
    return turns.after(next.wants()) && has_time ? Ack::more : Ack::pause;
  }

  // At shutdown one input's end must not cost another what it has accepted.
  [[nodiscard]] PENSTOCK_INLINE bool is_over(const AnyInputs& inputs, const Context& context) const {
    return inputs.all_spent() || (eager && inputs.any_completed() && !context.chain().run->draining());
  }

  void persist(Archive& archive) { turns.persist(archive); }
};

template <class In, class Other, class Short>
struct MergeOfTwo : Merge<std::common_type_t<In, Other>, Short> {
  using MergeOfTwo::Merge::Merge;
};

template <class In, bool Aloud, class Src, class Short>
auto needs(WithUpstream<MergeOfTwo, Src, Short>* /*stage*/) {
  PENSTOCK_NEED(
      "flow::merge or interleave: both streams must emit one type, or types that convert to one without loss",
      PassAsOne<In, ElementOf<Src>>)
  return Met{};
}

template <class Src>
auto merged(const Label& label, std::vector<Src> sources, Turns turns, MergeOptions options) {
  return fan_in<Merge<ElementOf<Src>>>(label, std::move(sources), std::move(turns), options);
}

template <class Short = std::false_type, class Src>
auto merge_with(const Label& label, Src other, Turns turns, MergeOptions options) {
  return with_upstream<MergeOfTwo, Short>(label, std::move(other), std::move(turns), options);
}

auto merge_ports(const Label& label, const graph::Ports auto& ports, Turns turns, MergeOptions options) {
  const Junction junction{label, ports};
  return junction.output(merged(label, junction.inputs(ports), std::move(turns), options));
}

}  // namespace detail

namespace flow {

/// Emits the elements of upstream and of `other` as they come. Inputs that are both busy take
/// turns, in bursts that grow from 1 to 256 elements. The materialized value is that of `other`.
///
///     source::iota(1, 4) | flow::merge(source::iota(11, 14))   // 1 11 2 3 12 13
///
/// Emits          when either input does
/// Backpressures  when downstream does
/// Completes      when both inputs have; fails when either does, unless `delay_errors`
/// Cancels        both inputs when downstream does
/// Holds          nothing
/// Pekko          merge
/// Rx             mergeWith, mergeDelayError
template <AnySource Src>
auto merge(Src other, MergeOptions options = {}, Where where = Where::current()) {
  return detail::merge_with({"flow::merge", where}, std::move(other), detail::Turns::fair(), options);
}

/// Merges with `preferred`, and takes from upstream only while that has nothing to give.
///
///     source::iota(1, 3) | flow::merge_preferred(source::iota(11, 13))   // 11 12 1 2
///
/// Emits          when either input does
/// Backpressures  when downstream does; upstream for as long as `preferred` has elements
/// Completes      when both inputs have
/// Cancels        both inputs when downstream does
/// Holds          nothing
/// Pekko          mergePreferred
template <AnySource Src>
auto merge_preferred(Src preferred, MergeOptions options = {}, Where where = Where::current()) {
  return detail::merge_with({"flow::merge_preferred", where}, std::move(preferred),
                            detail::Turns::preferring(1), options);
}

/// Merges with `other`. While both are busy, it takes `own_weight` elements from upstream for every
/// `other_weight` from `other`: in turns, where Pekko draws lots.
///
///     source::iota(1, 5) | flow::merge_prioritized(source::iota(11, 14), 2, 1)   // 1 2 11 3 4 12 13
///
/// Emits          when either input does
/// Backpressures  when downstream does
/// Completes      when both inputs have
/// Cancels        both inputs when downstream does
/// Holds          nothing
/// Pekko          mergePrioritized
template <AnySource Src>
auto merge_prioritized(Src other, Count own_weight, Count other_weight, MergeOptions options = {},
                       Where where = Where::current()) {
  return detail::merge_with<std::true_type>({"flow::merge_prioritized", where}, std::move(other),
                                            detail::Turns::weighted({own_weight, other_weight}, 2), options);
}

/// Emits `segment` elements of upstream, then as many of `other`, and so on. When one completes,
/// the rest of the other follows.
///
///     source::iota(1, 6) | flow::interleave(source::iota(11, 14), 2)   // 1 2 11 12 3 4 13 5
///
/// Emits          when the input whose turn it is does
/// Backpressures  when downstream does, and the input whose turn it is not
/// Completes      when both inputs have; fails as soon as either does
/// Cancels        both inputs when downstream does
/// Holds          nothing
/// Pekko          interleave
template <AnySource Src>
auto interleave(Src other, Count segment, MergeOptions options = {}, Where where = Where::current()) {
  return detail::merge_with<std::true_type>({"flow::interleave", where}, std::move(other),
                                            detail::Turns::strict(segment), options);
}

}  // namespace flow

namespace source {

/// Emits the elements of all `sources` as they come, and keeps their materialized values as `|`
/// does. Busy inputs take turns as in `flow::merge`. A vector of sources will do too, with options.
///
///     source::merge(source::single(1), source::iota(11, 13), source::single(21))   // 1 11 21 12
///
/// Emits          when any input does
/// Completes      when all inputs have; fails when any does
/// Holds          nothing
/// Pekko          Source.combine, mergeAll
/// Rx             merge
template <AnySource... Srcs>
auto merge(Srcs... sources) {
  PENSTOCK_CHECK_NOW(Srcs...)
  PENSTOCK_NEED("source::merge: the sources must emit one type, or types that convert to one without loss",
                detail::PassAsOne<ElementOf<Srcs>...>)
  {
    using Body = detail::Merge<std::common_type_t<ElementOf<Srcs>...>>;
    return detail::fan_in<Body>({"source::merge"}, detail::listed(std::move(sources)...),
                                detail::Turns::fair(), MergeOptions{});
  }
}

template <PlainSource Src>
auto merge(std::vector<Src> sources, MergeOptions options = {}, Where where = Where::current()) {
  return detail::merged({"source::merge", where}, std::move(sources), detail::Turns::fair(), options);
}

/// Merges `sources`. While they are busy, each gives as many elements in its turn as its weight.
///
///     source::merge_prioritized(std::vector{source::iota(1, 4), source::iota(11, 15)}, {1, 3})
///     // 1 11 12 13 2 14 3
///
/// Emits          when any input does
/// Completes      when all inputs have; fails when any does
/// Holds          nothing
/// Pekko          Source.mergePrioritizedN
template <PlainSource Src>
auto merge_prioritized(std::vector<Src> sources, const std::vector<Count>& weights, MergeOptions options = {},
                       Where where = Where::current()) {
  auto turns = detail::Turns::weighted(weights, sources.size());
  return detail::merged({"source::merge_prioritized", where}, std::move(sources), std::move(turns), options);
}

/// Emits `segment` elements of each of `sources` in turn, and passes over those that have completed.
///
///     source::interleave(std::vector{source::iota(1, 3), source::iota(11, 12), source::iota(21, 23)}, 1)
///     // 1 11 21 2 22
///
/// Emits          when the input whose turn it is does
/// Completes      when all inputs have; fails as soon as any does
/// Holds          nothing
/// Pekko          interleaveAll
template <PlainSource Src>
auto interleave(std::vector<Src> sources, Count segment, MergeOptions options = {},
                Where where = Where::current()) {
  return detail::merged({"source::interleave", where}, std::move(sources), detail::Turns::strict(segment),
                        options);
}

}  // namespace source

namespace graph {

/// Emits the elements of all `ports` as they come, as `flow::merge` does. The ports may also be
/// given one by one, without options.
///
///     source::from_graph([](graph::Builder& g) {
///       return graph::merge(g.add(source::single(1)), g.add(source::single(2)));
///     })   // 1 2
///
/// Emits          when any input does
/// Backpressures  when its output does
/// Completes      when all inputs have; fails when any does
/// Cancels        all inputs when its output does
/// Holds          nothing
/// Pekko          Merge
auto merge(const Ports auto& ports, MergeOptions options = {}, Where where = Where::current()) {
  return detail::merge_ports({"graph::merge", where}, ports, detail::Turns::fair(), options);
}

template <class T, std::same_as<Port<T>>... More>
Port<T> merge(const Port<T>& first, const std::type_identity_t<detail::PortAt<T>>& second,
              const More&... more) {
  return merge(std::array{first, second.port, more...}, {}, second.where);
}

/// Merges two ports, and takes from `other` only while `preferred` has nothing to give. Prefer the
/// feedback of a cycle, so that what is in the cycle moves on before more comes in.
///
///     source::from_graph([](graph::Builder& g) {
///       auto [back, loop] = g.feedback<int>();
///       auto [out, again] = graph::broadcast<2>(graph::merge_preferred(back, g.add(source::single(1))));
///       again | flow::map([](int x) { return x * 2; }) | loop;
///       return out | flow::take(5);
///     })   // 1 2 4 8 16
///
/// Emits          when either input does
/// Backpressures  when its output does
/// Completes      when both inputs have; fails when either does
/// Cancels        both inputs when its output does
/// Holds          nothing
/// Pekko          MergePreferred
template <class T>
Port<T> merge_preferred(const Port<T>& preferred, const Port<T>& other, MergeOptions options = {},
                        Where where = Where::current()) {
  return detail::merge_ports({"graph::merge_preferred", where}, std::array{preferred, other},
                             detail::Turns::preferring(0), options);
}

/// Merges `ports`. While they are busy, each gives as many elements in its turn as its weight.
///
///     source::from_graph([](graph::Builder& g) {
///       auto ports = std::array{g.add(source::iota(1, 4)), g.add(source::iota(11, 13))};
///       return graph::merge_prioritized(ports, {2, 1});
///     })   // 1 2 11 3 12
///
/// Emits          when any input does
/// Backpressures  when its output does
/// Completes      when all inputs have; fails when any does
/// Cancels        all inputs when its output does
/// Holds          nothing
/// Pekko          MergePrioritized
auto merge_prioritized(const Ports auto& ports, const std::vector<Count>& weights, MergeOptions options = {},
                       Where where = Where::current()) {
  return detail::merge_ports({"graph::merge_prioritized", where}, ports,
                             detail::Turns::weighted(weights, std::ranges::size(ports)), options);
}

/// Emits `segment` elements of each of `ports` in turn, and passes over those that have completed.
///
///     source::from_graph([](graph::Builder& g) {
///       return graph::interleave(std::array{g.add(source::iota(1, 4)), g.add(source::iota(11, 13))}, 1);
///     })   // 1 11 2 12 3
///
/// Emits          when the input whose turn it is does
/// Backpressures  when its output does, and the inputs whose turn it is not
/// Completes      when all inputs have; fails as soon as any does
/// Cancels        all inputs when its output does
/// Holds          nothing
/// Pekko          Interleave
auto interleave(const Ports auto& ports, Count segment, MergeOptions options = {},
                Where where = Where::current()) {
  return detail::merge_ports({"graph::interleave", where}, ports, detail::Turns::strict(segment), options);
}

}  // namespace graph
}  // namespace penstock
