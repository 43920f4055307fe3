#pragma once

#include <penstock/graph/detail/inputs.hpp>

#include <utility>
#include <vector>

namespace penstock::detail {

template <class Sources>
struct Amb : FanIn<Sources, ListedElement<Sources>> {
  using Amb::FanIn::FanIn;
  typename decltype(JunctionInputs<Sources>::all)::pointer winner = nullptr;

  Ack ready(auto& next) {
    if (this->inputs.all.empty()) return Ack::stop;
    if (winner == nullptr && !find_winner(next.ready())) return Ack::pause;
    if (winner->slot) next.push(winner->take());
    winner->forward(next);
    return winner->done() ? next.fail(winner->failure()) : Ack::pause;
  }

 private:
  bool find_winner(Ack demand) {
    if (demand != Ack::more) return false;  // or an ending, which needs none, would beat every element
    for (auto& input : this->inputs.all) {
      input.fill(demand);
      if (!input.slot && !input.done()) continue;
      winner = &input;
      for (auto& other : this->inputs.all) {
        if (&other != winner) other.reset();
      }
      return true;
    }
    return false;
  }
};

}  // namespace penstock::detail

namespace penstock::source {

/// Follows whichever of `sources` is the first to emit or to end, and cancels the others. It keeps
/// their materialized values as `|` does. A vector of sources will do too.
///
///     source::amb(source::never<int>(), source::iota(1, 3))   // 1 2
///
/// Emits          what the winner does; in a tie, the earlier source wins
/// Completes      or fails when the winner does
/// Holds          nothing
/// Rx             amb
template <AnySource... Srcs>
  requires OfOneKind<Srcs...>
auto amb(Srcs... sources) {
  auto all = detail::listed(std::move(sources)...);
  return make<detail::Amb<decltype(all)>>({"source::amb"}, std::move(all));
}

template <PlainSource Src>
auto amb(std::vector<Src> sources, Where where = Where::current()) {
  return make<detail::Amb<std::vector<Src>>>({"source::amb", where}, std::move(sources));
}

}  // namespace penstock::source
