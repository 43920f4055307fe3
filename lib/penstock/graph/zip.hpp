#pragma once

#include <penstock/core/stages/supervision.hpp>
#include <penstock/graph/detail/tupled.hpp>
#include <penstock/graph/fan_in.hpp>

#include <concepts>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

namespace penstock {

namespace detail {

/// Drops the elements of `inputs` at the end of its scope, so that they can be used where they lie.
template <class Inputs>
struct RowInUse {
  explicit RowInUse(Inputs& all) : inputs(all) {}
  PENSTOCK_INLINE ~RowInUse() {
    inputs.each([](auto& input) PENSTOCK_INLINE_LAMBDA { input.drop(); });
  }
  Inputs& inputs;
};

/// `Row` is what `F` takes: the element of each input, or one vector of them.
template <class F, class... Row>
struct Zip : FanIn<ResultOf<F, Row...>> {
  static constexpr bool stateless = Stateless<F, Row...>;
  static constexpr bool in_step = true;
  F f;

  explicit Zip(F combine) : f(std::move(combine)) {}

  PENSTOCK_INLINE Ack ready(auto& inputs, auto& next) {
    if (inputs.any_spent()) return Ack::stop;
    if (!likely(next.wants()) || !likely(inputs.ask_all()))
      return inputs.any_spent() ? Ack::stop : Ack::pause;
    push_supervised(next, [&]() PENSTOCK_INLINE_LAMBDA {
      const RowInUse row{inputs};
      return inputs.combine(
          f, [](auto& input) PENSTOCK_INLINE_LAMBDA -> auto&& { return std::move(input.peek()); });
    });
    return Ack::more;
  }
};

template <class In, class Other, class F>
struct ZipOfTwo : Zip<F, In, Other> {
  using Zip<F, In, Other>::Zip;
};

template <class In, bool Aloud, class Src, class F>
auto needs(WithUpstream<ZipOfTwo, Src, F>* /*stage*/) {
  PENSTOCK_NEED_MAPPING("flow::zip_with", "the function", "(element, other element)", F, In, ElementOf<Src>)
  return Met{};
}

template <class In, class Other, class OwnPad, class OtherPad>
struct ZipAll : FanIn<std::pair<In, Other>> {
  static constexpr bool stateless = true;

  OwnPad own_pad;
  OtherPad other_pad;

  Ack ready(auto& inputs, auto& next) {
    if (inputs.all_spent()) return Ack::stop;
    if (!next.wants() || !inputs.template ask_all<true>()) return Ack::pause;
    if (inputs.all_spent()) return Ack::stop;
    auto& [own, other] = inputs;
    next.push({own.has() ? own.take() : In(own_pad), other.has() ? other.take() : Other(other_pad)});
    return Ack::more;
  }
};

template <class In, bool Aloud, class Src, class OwnPad, class OtherPad>
auto needs(WithUpstream<ZipAll, Src, OwnPad, OtherPad>* /*stage*/) {
  PENSTOCK_NEED_AS_ELEMENT("flow::zip_all", "the first pad", OwnPad, In)
  PENSTOCK_NEED_AS_ELEMENT("flow::zip_all", "the second pad", OtherPad, ElementOf<Src>)
  return Met{};
}

template <class F, class... Srcs>
auto zipped(const Label& label, std::tuple<Srcs...> sources, F f) {
  return fan_in<Zip<F, ElementOf<Srcs>...>>(label, std::move(sources), std::move(f));
}
template <class F, class Src>
auto zipped(const Label& label, std::vector<Src> sources, F f) {
  return fan_in<Zip<F, std::vector<ElementOf<Src>>>>(label, std::move(sources), std::move(f));
}

template <class Src, class F>
auto zip_with_other(const Label& label, Src other, F f) {
  return with_upstream<ZipOfTwo, F>(label, std::move(other), std::move(f));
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
/// Holds          one element of each input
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
/// Holds          one element of each input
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
/// Holds          one element of each input
/// Pekko          zipAll
template <AnySource Src, Copyable Own, std::move_constructible Other>
auto zip_all(Src other, Own own_pad, Other other_pad, Where where = Where::current()) {
  return detail::with_upstream<detail::ZipAll, Own, Other>({"flow::zip_all", where}, std::move(other),
                                                           std::move(own_pad), std::move(other_pad));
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
template <PlainSource Src, std::move_constructible F>
auto zip_with_n(std::vector<Src> sources, F f, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_MAPPING("source::zip_with_n", "the function", "(std::vector<element>)", F,
                        std::vector<ElementOf<Src>>)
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
template <class A, class B, std::move_constructible F>
auto zip_with(const Port<A>& a, const Port<B>& b, F f, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_MAPPING("graph::zip_with", "the function", "(element, other element)", F, A, B)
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
template <Ports R, std::move_constructible F = std::identity>
auto zip_n(const R& ports, F f = {}, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_MAPPING("graph::zip_n", "the function", "(std::vector<element>)", F,
                        std::vector<typename std::ranges::range_value_t<R>::Output>)
  return detail::zip_ports({"graph::zip_n", where}, std::move(f), ports);
}

}  // namespace graph
}  // namespace penstock
