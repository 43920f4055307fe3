#pragma once

#include <penstock/flow/concat.hpp>
#include <penstock/graph/detail/junction.hpp>

#include <array>
#include <concepts>
#include <iterator>
#include <type_traits>
#include <utility>

namespace penstock {

namespace detail {

template <Joining How>
auto join_ports(const Label& label, const graph::Ports auto& ports) {
  const Junction junction{label, ports};
  const auto sources = junction.inputs(ports);
  auto all = sources.front();
  for (auto it = std::next(sources.begin()); it != sources.end(); ++it) {
    all = built_at_once(all | join_source<How>(label, *it));
  }
  return junction.output(std::move(all));
}

}  // namespace detail

namespace graph {

/// Emits the elements of each of `ports` in turn, as `flow::concat` does. The ports may also be
/// given one by one.
///
///     source::from_graph([](graph::Builder& g) {
///       return graph::concat(g.add(source::iota(1, 3)), g.add(source::single(9)));
///     })   // 1 2 9
///
/// Emits          when the input whose turn it is does
/// Backpressures  when its output does, and the inputs whose turn has not come
/// Completes      when the last input has
/// Cancels        all inputs when its output does
/// Holds          nothing
/// Pekko          Concat
auto concat(const Ports auto& ports, Where where = Where::current()) {
  return detail::join_ports<detail::Joining::after>({"graph::concat", where}, ports);
}

template <class T, std::same_as<Port<T>>... More>
Port<T> concat(const Port<T>& first, const std::type_identity_t<detail::PortAt<T>>& second,
               const More&... more) {
  return concat(std::array{first, second.port, more...}, second.where);
}

/// Emits the elements of `primary`, or those of `fallback` if that has none, as `flow::or_else` does.
///
///     source::from_graph([](graph::Builder& g) {
///       return graph::or_else(g.add(source::empty<int>()), g.add(source::single(9)));
///     })   // 9
///
/// Emits          when `primary` does, or else `fallback`
/// Backpressures  when its output does
/// Completes      when the input that it emits does
/// Cancels        `fallback` at the first element of `primary`; both when its output does
/// Holds          nothing
/// Pekko          OrElse
template <class T>
Port<T> or_else(const Port<T>& primary, const Port<T>& fallback, Where where = Where::current()) {
  return detail::join_ports<detail::Joining::if_empty>({"graph::or_else", where},
                                                       std::array{primary, fallback});
}

}  // namespace graph
}  // namespace penstock
