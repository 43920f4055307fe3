#pragma once

#include <penstock/graph/detail/junction.hpp>
#include <penstock/graph/detail/slotted.hpp>
#include <penstock/graph/detail/through.hpp>

#include <concepts>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

namespace penstock {

namespace detail {

/// Empties the slots of `inputs` at the end of its scope.
template <class Inputs>
struct SlotsInUse {
  Inputs& inputs;

  ~SlotsInUse() {
    inputs.each([](auto& input) { input.slot.reset(); });
  }
};

template <class F>
struct ZipRule {
  static constexpr bool needs_all = true;
  F f;

  template <class Inputs>
  auto operator()(Inputs& inputs) {
    const SlotsInUse<Inputs> used{inputs};
    return inputs.combine(f, [](auto& input) -> auto&& { return std::move(*input.slot); });
  }
};

template <class Left, class Right>
struct ZipAllRule {
  static constexpr bool needs_all = false;
  Left left_pad;
  Right right_pad;

  auto operator()(auto& inputs) const {
    auto& [left, right] = inputs.all;
    return Tupled{}(take_or(left, left_pad), take_or(right, right_pad));
  }
  template <class Src>
  static ElementOf<Src> take_or(JunctionInput<Src>& input, const auto& pad) {
    if (input.slot) return input.take();
    return pad;
  }
};

template <class Sources, class F>
auto zipped(const Label& label, Sources sources, F f) {
  return slotted(label, std::move(sources), ZipRule<F>{std::move(f)});
}

template <class Src, class F>
struct ZipWithOther {
  Label label;
  Src other;
  F f;

  template <class Up>
    requires std::invocable<F&, ElementOf<Up>, ElementOf<Src>>
  auto operator()(Up upstream) const {
    return zipped(label, std::tuple{std::move(upstream), other}, f);
  }
};

template <class Src, class F>
auto zip_with_other(const Label& label, Src other, F f) {
  return flow_through(label, ZipWithOther<Src, F>{label, std::move(other), std::move(f)});
}

template <class F, class First, class... More>
auto zip_ports(const Label& label, F f, const First& first, const More&... more) {
  const Junction junction{label, first};
  return junction.output(zipped(label, junction.inputs(first, more...), std::move(f)));
}

}  // namespace detail

namespace flow {

/// Pairs each element with the next one of `other`. A failure of an input comes after that input's
/// earlier elements. The materialized value is that of `other`.
///
///     source::iota(1, 9) | flow::zip(source::iota(11, 13))   // (1,11) (2,12)
///
/// Emits          when both inputs have an element
/// Backpressures  when downstream does, and the input that is ahead
/// Completes      when one input has, and its last element is used
/// Cancels        the other input as it ends, with the failure if there is one
/// Holds          two elements of upstream and one of `other`
/// Pekko          zip
/// Rx             zipWith
template <AnySource Src>
auto zip(Src other, Where where = Where::current()) {
  return detail::zip_with_other({"flow::zip", where}, std::move(other), detail::Tupled{});
}

/// Emits `f(element, the next one of other)`, and is otherwise like `flow::zip`.
///
///     source::iota(1, 4) | flow::zip_with(source::iota(10, 99), std::plus{})   // 11 13 15
///
/// Emits          when both inputs have an element
/// Backpressures  when downstream does, and the input that is ahead
/// Completes      when one input has, and its last element is used
/// Cancels        the other input as it ends
/// Holds          two elements of upstream and one of `other`
/// Pekko          zipWith
template <AnySource Src, std::copy_constructible F>
auto zip_with(Src other, F f, Where where = Where::current()) {
  return detail::zip_with_other({"flow::zip_with", where}, std::move(other), std::move(f));
}

/// Pairs each element with the next one of `other`, with a pad for the input that has completed.
///
///     source::iota(1, 4) | flow::zip_all(source::single(11), 0, -1)   // (1,11) (2,-1) (3,-1)
///
/// Emits          when each input has an element or has completed
/// Backpressures  when downstream does, and the input that is ahead
/// Completes      when both inputs have
/// Cancels        both inputs when downstream does
/// Holds          two elements of upstream and one of `other`
/// Pekko          zipAll
template <AnySource Src, Copyable Own, PassesAs<ElementOf<Src>> Other>
auto zip_all(Src other, Own own_pad, Other other_pad, Where where = Where::current()) {
  const Label label{"flow::zip_all", where};
  detail::ZipAllRule<Own, Other> rule{std::move(own_pad), std::move(other_pad)};
  return detail::flow_through(
      label, [ label, other, rule ]<class Up>(Up upstream) requires PassesAs<Own, ElementOf<Up>> {
        return detail::slotted(label, std::tuple{std::move(upstream), other}, rule);
      });
}

}  // namespace flow

namespace source {

/// Emits a pair, or for more than two sources a tuple, of the next element of each. It keeps their
/// materialized values as `|` does.
///
///     source::zip(source::iota(1, 3), source::iota(11, 19))   // (1,11) (2,12)
///
/// Emits          when every input has an element
/// Completes      when one input has, and its last element is used
/// Holds          one element of each input
/// Rx             zip
template <AnySource... Srcs>
  requires(sizeof...(Srcs) >= 2)
auto zip(Srcs... sources) {
  return detail::zipped({"source::zip"}, std::tuple{std::move(sources)...}, detail::Tupled{});
}

/// Emits `f` of a vector of the next element of each of `sources`.
///
///     source::zip_with_n(std::vector{source::iota(1, 3), source::iota(11, 13)},
///                        [](const std::vector<int>& row) { return row[0] + row[1]; })   // 12 14
///
/// Emits          when every input has an element
/// Completes      when one input has, and its last element is used; at once if there is none
/// Holds          one element of each input
/// Pekko          Source.zipWithN
template <PlainSource Src, std::invocable<std::vector<ElementOf<Src>>> F>
auto zip_with_n(std::vector<Src> sources, F f, Where where = Where::current()) {
  return detail::zipped({"source::zip_with_n", where}, std::move(sources), std::move(f));
}

/// Emits a vector of the next element of each of `sources`.
///
///     source::zip_n(std::vector{source::iota(1, 3), source::iota(11, 13)})   // [1 11] [2 12]
///
/// Emits          when every input has an element
/// Completes      when one input has, and its last element is used; at once if there is none
/// Holds          one element of each input
/// Pekko          Source.zipN
template <PlainSource Src>
auto zip_n(std::vector<Src> sources, Where where = Where::current()) {
  return detail::zipped({"source::zip_n", where}, std::move(sources), std::identity{});
}

}  // namespace source

namespace graph {

/// Emits a pair of the next elements of two ports, or a tuple for three, as `flow::zip` does.
///
///     source::from_graph([](graph::Builder& g) {
///       return graph::zip(g.add(source::iota(1, 3)), g.add(source::iota(11, 19)));
///     })   // (1,11) (2,12)
///
/// Emits          when every input has an element
/// Backpressures  when its output does, and an input that is ahead
/// Completes      when one input has, and its last element is used
/// Cancels        the other inputs as it ends
/// Holds          one element of each input
/// Pekko          Zip
template <class A, class B>
Port<std::pair<A, B>> zip(const Port<A>& a, const Port<B>& b, Where where = Where::current()) {
  return detail::zip_ports({"graph::zip", where}, detail::Tupled{}, a, b);
}

template <class A, class B, class C>
Port<std::tuple<A, B, C>> zip(const Port<A>& a, const Port<B>& b, const Port<C>& c,
                              Where where = Where::current()) {
  return detail::zip_ports({"graph::zip", where}, detail::Tupled{}, a, b, c);
}

/// Emits `f` of the next elements of two ports.
///
///     source::from_graph([](graph::Builder& g) {
///       return graph::zip_with(g.add(source::iota(1, 3)), g.add(source::iota(11, 19)), std::plus{});
///     })   // 12 14
///
/// Emits          when both inputs have an element
/// Backpressures  when its output does, and the input that is ahead
/// Completes      when one input has, and its last element is used
/// Cancels        the other input as it ends
/// Holds          one element of each input
/// Pekko          ZipWith
template <class A, class B, std::invocable<A, B> F>
auto zip_with(const Port<A>& a, const Port<B>& b, F f, Where where = Where::current()) {
  return detail::zip_ports({"graph::zip_with", where}, std::move(f), a, b);
}

/// Emits a vector of the next element of each of `ports`, or `f` of that vector.
///
///     source::from_graph([](graph::Builder& g) {
///       return graph::zip_n(graph::broadcast<3>(g.add(source::iota(1, 3))));
///     })   // [1 1 1] [2 2 2]
///
/// Emits          when every input has an element
/// Backpressures  when its output does, and an input that is ahead
/// Completes      when one input has, and its last element is used
/// Cancels        the other inputs as it ends
/// Holds          one element of each input
/// Pekko          ZipN, ZipWithN
template <Ports R, class F = std::identity>
  requires std::invocable<F&, std::vector<typename std::ranges::range_value_t<R>::Output>>
auto zip_n(const R& ports, F f = {}, Where where = Where::current()) {
  return detail::zip_ports({"graph::zip_n", where}, std::move(f), ports);
}

}  // namespace graph
}  // namespace penstock
