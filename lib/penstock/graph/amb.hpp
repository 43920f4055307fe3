#pragma once

#include <penstock/graph/fan_in.hpp>

#include <limits>
#include <utility>
#include <vector>

namespace penstock::detail {

template <class T>
struct Amb : FanIn<T> {
  static constexpr bool keeps_elements = false;
  static constexpr bool delays_failures = true;
  const AnyInput* winner = nullptr;
  bool alone = false;
  std::optional<std::uint32_t> saved_winner{};

  std::size_t renew(const AnyInput& input) {
    winner = &input;
    return alone ? std::numeric_limits<std::size_t>::max() : 0;
  }

  // Without demand none wins, or an ending, which needs none, would beat every element.
  Ack ready(auto& inputs, auto& next) {
    if (saved_winner && winner == nullptr)
      inputs.each([&](AnyInput& input) { winner = input.index() == saved_winner ? &input : winner; });
    if (winner != nullptr && !std::exchange(alone, true)) {
      inputs.each([&](AnyInput& input) { &input != winner ? input.cancel() : void(); });
    }
    const AnyInput* const first = alone ? winner : next.wants() ? inputs.first_in_line() : nullptr;
    if (first == nullptr) return Ack::pause;
    inputs.visit(first->index(), [&](auto& input) {
      input.quota = 1;
      input.forward(next);
    });
    if (alone) return first->spent() ? Ack::stop : Ack::pause;
    if (first->spent()) winner = first;
    if (winner == nullptr && first->pending()) return Ack::pause;
    inputs.pass_turn();
    return Ack::more;
  }

  void persist(Archive& archive) {
    if (winner != nullptr) saved_winner = static_cast<std::uint32_t>(winner->index());
    archive(saved_winner);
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
auto amb(Srcs... sources) {
  PENSTOCK_CHECK_NOW(Srcs...)
  PENSTOCK_NEED("source::amb: the sources must emit one type, or types that convert to one without loss",
                detail::PassAsOne<ElementOf<Srcs>...>)
  {
    using Body = detail::Amb<std::common_type_t<ElementOf<Srcs>...>>;
    return detail::fan_in<Body>({"source::amb"}, detail::listed(std::move(sources)...));
  }
}

template <PlainSource Src>
auto amb(std::vector<Src> sources, Where where = Where::current()) {
  return detail::fan_in<detail::Amb<ElementOf<Src>>>({"source::amb", where}, std::move(sources));
}

}  // namespace penstock::source
