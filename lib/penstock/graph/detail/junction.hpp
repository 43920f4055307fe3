#pragma once

#include <penstock/graph/builder.hpp>

#include <tuple>
#include <utility>
#include <vector>

namespace penstock::detail {

/// The values that `|` would keep.
auto kept_values(auto first, auto... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return KeepUsed{}(std::move(first), kept_values(std::move(rest)...));
  }
}
/// The same of a tuple, whose braces fix the order in which they are made.
auto all_kept(auto values) {
  return std::apply([](auto&... each) { return kept_values(std::move(each)...); }, values);
}

/// A junction of a graph while its ports are being connected.
class Junction {
 public:
  /// In the graph that `port` belongs to.
  template <class T>
  Junction(const Label& name, const graph::Port<T>& port) : label(name), wiring(port.plug().wiring()) {
    wiring.note_junction(label);
  }
  template <graph::Ports R>
  Junction(const Label& name, const R& ports) : Junction(name, first_of(ports)) {}

  template <class... Ts>
  [[nodiscard]] std::tuple<Source<Ts>...> inputs(const graph::Port<Ts>&... ports) const {
    return {ports.connect(wiring)...};
  }
  template <graph::Ports R>
  [[nodiscard]] auto inputs(const R& ports) const {
    std::vector<Source<typename std::ranges::range_value_t<R>::Output>> sources;
    sources.reserve(std::ranges::size(ports));
    for (const auto& port : ports) sources.push_back(port.connect(wiring));
    return sources;
  }

  template <PlainSource Src>
  [[nodiscard]] graph::Port<ElementOf<Src>> output(Src source, std::optional<std::size_t> index = {}) const {
    return {wiring.output(label, index), std::move(source)};
  }

  Label label;
  Wiring& wiring;

 private:
  static auto first_of(const auto& ports) {
    require(!std::ranges::empty(ports), "a junction needs at least one port");
    return *std::ranges::begin(ports);
  }
};

/// A port as an argument that also tells the caller's line, where a parameter pack leaves no room
/// for a defaulted `Where`.
template <class T>
struct PortAt {
  PortAt(graph::Port<T> given, Where at = Where::current()) : port(std::move(given)), where(at) {}
  graph::Port<T> port;
  Where where;
};

}  // namespace penstock::detail
