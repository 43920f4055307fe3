#pragma once

#include <penstock/core/inner.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/graph/detail/lane.hpp>

#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace penstock {

/// Sources whose elements can all pass, whole, as one type.
template <class... Srcs>
concept OfOneKind =
    (AnySource<Srcs> && ...) && (PassesAs<ElementOf<Srcs>, std::common_type_t<ElementOf<Srcs>...>> && ...);

namespace detail {

/// The values that `|` would keep.
auto kept_values(auto first, auto... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return KeepUsed{}(std::move(first), kept_values(std::move(rest)...));
  }
}

/// One input of a junction, and its slot.
template <class Src>
struct JunctionInput : Inner<Src>, LaneFed {
  using T = ElementOf<Src>;
  std::optional<T> slot;

  /// Polls it, for one element if the slot is empty and `demand` is `more`.
  void fill(Ack demand) { renew(slot ? Ack::pause : demand); }
  /// Polls it for one element, to replace that in the slot. Returns whether one came.
  bool renew(Ack demand = Ack::more) {
    bool came = false;
    this->poll(demand, [&](T&& element) {
      slot.emplace(std::move(element));
      came = true;
      return Ack::pause;
    });
    return came;
  }
  /// Whether its lane's writer, further up the stack, has just put an element there.
  [[nodiscard]] bool is_offered() const { return lane && lane->slot == AnyLane::Slot::offered; }
  /// Whether its chain's last answer to the lane was `more`, and cannot have changed.
  [[nodiscard]] bool still_asks() const {
    return lane->state == AnyLane::Reader::asked && !this->woken_ && this->demand_ == Ack::more;
  }
  /// `poll` for the element that is offered, without asking a chain that `still_asks`.
  template <class F>
  PENSTOCK_INLINE void accept(F& consumer) {
    this->deliver_to(consumer);
    lane->emit();
    this->throw_if_consumer_did();
  }

  T take() {
    T element = std::move(*slot);
    slot.reset();
    return element;
  }
  /// Whether it has ended, and its last element has been taken.
  [[nodiscard]] bool spent() const { return this->done() && !slot; }
};

/// The running inputs of a junction, for each way in which a blueprint may hold their sources.
template <class Sources, template <class> class Input = JunctionInput>
struct JunctionInputs;

/// A fixed number of inputs of any types.
template <class... Srcs>
struct JunctionInputs<std::tuple<Srcs...>> {
  std::tuple<JunctionInput<Srcs>...> all;

  auto prepare(Materializer& materializer, const std::tuple<Srcs...>& sources) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      std::tuple<MaterializedOf<Srcs>...> values{
          std::get<I>(all).prepare(materializer, std::get<I>(sources))...};
      return kept_values(std::move(std::get<I>(values))...);
    }(std::index_sequence_for<Srcs...>{});
  }
  auto* first() { return &std::get<0>(all); }
  auto& last() { return std::get<sizeof...(Srcs) - 1>(all); }
  PENSTOCK_INLINE void each(auto&& visit) {
    std::apply([&](auto&... input) { (visit(input), ...); }, all);
  }
  /// `f` of what `get` gives for each input.
  auto combine(auto& f, auto get) {
    return std::apply([&](auto&... input) { return std::invoke(f, get(input)...); }, all);
  }
};

/// Any number of inputs of one type.
template <class Src, template <class> class Input>
struct JunctionInputs<std::vector<Src>, Input> {
  using T = ElementOf<Src>;
  std::vector<Input<Src>> all;

  NotUsed prepare(Materializer& materializer, const std::vector<Src>& sources) {
    all.reserve(sources.size());
    for (const Src& source : sources) all.emplace_back().prepare(materializer, source);
    return {};
  }
  auto* first() { return all.empty() ? nullptr : all.data(); }
  auto& last() { return all.back(); }
  void each(auto&& visit) {
    for (auto& input : all) visit(input);
  }
  /// `f` of a vector of what `get` gives for each input.
  auto combine(auto& f, auto get) {
    std::vector<T> elements;
    elements.reserve(all.size());
    for (auto& input : all) elements.push_back(get(input));
    return std::invoke(f, std::move(elements));
  }
};

/// Sources of one kind, some of which have materialized values.
template <class... Srcs>
struct ValuedSources {
  std::tuple<Srcs...> all;
};

template <class... Srcs>
using CommonSource = Source<std::common_type_t<ElementOf<Srcs>...>>;

template <class... Srcs, template <class> class Input>
struct JunctionInputs<ValuedSources<Srcs...>, Input>
    : JunctionInputs<std::vector<CommonSource<Srcs...>>, Input> {
  auto prepare(Materializer& materializer, const ValuedSources<Srcs...>& sources) {
    JunctionInputs<std::vector<CommonSource<Srcs...>>, Input>& erased = *this;
    const auto into = [](auto& place) {
      return [&place](auto value) {
        place.emplace(std::move(value));
        return NotUsed{};
      };
    };
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      std::tuple<std::optional<MaterializedOf<Srcs>>...> values;
      erased.prepare(materializer, {std::get<I>(sources.all).map_materialized(into(std::get<I>(values)))...});
      return kept_values(std::move(*std::get<I>(values))...);
    }(std::index_sequence_for<Srcs...>{});
  }
};

/// Sources of one kind as inputs that can be counted through. They are erased only if they differ.
template <class First, class... Rest>
auto listed(First first, Rest... rest) {
  if constexpr (!(PlainSource<First> && ... && PlainSource<Rest>)) {
    return ValuedSources<First, Rest...>{{std::move(first), std::move(rest)...}};
  } else if constexpr ((std::is_same_v<First, Rest> && ...)) {
    return std::vector<First>{std::move(first), std::move(rest)...};
  } else {
    return std::vector<CommonSource<First, Rest...>>{std::move(first), std::move(rest)...};
  }
}

template <class Sources>
using ListedElement = typename JunctionInputs<Sources>::T;

/// The base of a junction with one output. All its inputs start with it.
template <class Sources, class Out, template <class> class Input = JunctionInput>
struct FanIn : Stage<void, Out> {
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;  // each input has its own rule
  Sources sources;
  JunctionInputs<Sources, Input> inputs;

  explicit FanIn(Sources from) : sources(std::move(from)) {}
  auto materialize(Materializer& materializer) { return inputs.prepare(materializer, sources); }
  void start(Context& context) {
    inputs.each([&](auto& input) { input.start(context, AtShutdown::cut_short); });
  }
};

/// For a catch block.
[[gnu::cold]] void rethrow_unless_supervised(const Context& context);

/// Emits `make()`, which downstream wants, or nothing if that throws and supervision says to go on.
PENSTOCK_INLINE inline void push_supervised(auto& next, auto make) {
  try {
    push_wanted(next, make());
  } catch (...) {
    rethrow_unless_supervised(next.context());
  }
}

}  // namespace detail
}  // namespace penstock
