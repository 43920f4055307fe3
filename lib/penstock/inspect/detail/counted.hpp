#pragma once

#include <penstock/inspect/detail/reshape.hpp>
#include <penstock/inspect/detail/tally.hpp>

namespace penstock::detail::survey {

template <class T>
struct Counting : Stage<T, T> {
  static constexpr bool stateless = true;
  Tally* tally;

  PENSTOCK_INLINE Ack push(T&& element, auto& next) {
    tally->add();
    return next.push(std::move(element));
  }
};

template <class Next>
constexpr bool is_a_boundary = false;
template <class T>
constexpr bool is_a_boundary<Link<RingWriter<T>, ChainEnd>> = true;

/// `P`, with a count of what it emits. Unlike a tap, the count is fused with its neighbours.
template <class P>
struct Counted : Like<P> {
  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<MatOf<P, In>>& value) const {
    if constexpr (is_an_end<Next> || is_a_boundary<Next>) {
      return part.template build<In>(materializer, std::move(next), value);
    } else {
      using Out = OutOf<P, In>;
      Tally& tally = Surveyor::of(materializer).count_here();
      Link<Counting<Out>, Next> counting{{"a counter"}, nullptr, {{}, &tally}, std::move(next)};
      return part.template build<In>(materializer, std::move(counting), value);
    }
  }

  P part;
};

/// A boundary counts by itself.
struct AddCount {
  ResultPart operator()(ResultPart end) const { return end; }
  Cut operator()(const Cut& cut) const { return cut; }
  template <class P>
  Counted<P> operator()(const P& part) const {
    return {{}, part};
  }
};

}  // namespace penstock::detail::survey
