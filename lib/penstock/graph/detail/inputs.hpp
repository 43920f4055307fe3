#pragma once

#include <penstock/core/checkpoint/archive.hpp>
#include <penstock/core/checkpoint/errors.hpp>
#include <penstock/graph/detail/input.hpp>
#include <penstock/graph/detail/junction.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace penstock::detail {

/// Asks an input of a row, unless an earlier one has `held_up` the rest: so none is read for a row that the
/// end of another will prevent. Returns whether it has an element, or with `Pads` has completed.
template <bool Pads>
PENSTOCK_INLINE inline bool ask_for_row(auto& input, bool& held_up) {
  if (held_up && !input.pending()) return input.has();
  if (likely(input.ask()) || (Pads && input.completed())) return true;
  held_up = held_up || input.pending() || input.spent();
  return false;
}

template <class Input>
void persist_slots(Archive& archive, std::span<Input> inputs) {
  using T = typename Input::Element;
  if constexpr (Portable<T> && Copyable<T>) {
    using Saved = std::tuple<std::uint32_t, bool, T>;  // an input, and whether it has `kept` the element
    const auto each = [&](auto put) {
      for (std::uint32_t i = 0; i < inputs.size(); ++i) {
        if (inputs[i].has()) put(Saved{i, false, inputs[i].peek()});
        if (const auto& kept = inputs[i].last_kept()) put(Saved{i, true, *kept});
      }
    };
    archive.elements<Saved>(each, [&](Saved&& saved) {
      auto& [input, is_kept, element] = saved;
      if (input >= inputs.size())
        throw SaveDoesNotFit{"it held an element of an input that it no longer has"};
      inputs[input].restore(std::move(element), is_kept);
    });
  } else {
    for (const Input& input : inputs) input.has() || input.last_kept() ? archive.postpone() : void();
  }
}

/// The inputs of a fan-in. Their slots hold `As`, or if that is `void` what each input emits.
template <class Upstream, class Sources, class As>
class Inputs;

/// A fixed number of any types, after upstream if that is not `void`.
template <class Upstream, class... Srcs, class As>
class Inputs<Upstream, std::tuple<Srcs...>, As> : public AnyInputs {
  template <class T>
  using Held = std::conditional_t<std::is_void_v<As>, T, As>;
  template <class Src>
  using From = SourceInput<Src, Held<ElementOf<Src>>, true>;
  static constexpr std::size_t first_source = std::is_void_v<Upstream> ? 0 : 1;

 public:
  static constexpr bool all_bare = (Inner<Srcs>::is_bare && ...);

  [[nodiscard]] static constexpr std::size_t size() { return first_source + sizeof...(Srcs); }
  template <std::size_t I>
  auto& get() {
    return std::get<I>(all_);
  }
  template <std::size_t I>
  [[nodiscard]] const auto& get() const {
    return std::get<I>(all_);
  }
  PENSTOCK_INLINE void each(auto&& f) {
    apply([&](auto&... input) PENSTOCK_INLINE_LAMBDA { (f(input), ...); });
  }
  /// `f` of the input of that number.
  template <std::size_t I = 0>
  PENSTOCK_INLINE auto visit(std::size_t index, auto&& f) {
    if constexpr (I + 1 < size()) {
      if (index != I) return visit<I + 1>(index, f);
    }
    return f(std::get<I>(all_));
  }
  /// `f` of what `get` gives for each input.
  PENSTOCK_INLINE auto combine(auto& f, auto get) {
    return apply([&](auto&... input) PENSTOCK_INLINE_LAMBDA { return std::invoke(f, get(input)...); });
  }
  [[nodiscard]] PENSTOCK_INLINE bool any_spent() {
    return apply([](auto&... input) PENSTOCK_INLINE_LAMBDA { return (input.spent() || ...); });
  }
  [[nodiscard]] PENSTOCK_INLINE bool all_spent() {
    return apply([](auto&... input) PENSTOCK_INLINE_LAMBDA { return (input.spent() && ...); });
  }
  [[nodiscard]] PENSTOCK_INLINE bool any_awaited() {
    return apply([](auto&... input)
                     PENSTOCK_INLINE_LAMBDA { return ((!input.is_bare && input.is_awaited()) || ...); });
  }
  PENSTOCK_INLINE void look_for_ends() {
    each([](auto& input) PENSTOCK_INLINE_LAMBDA { input.look_for_end(); });
  }

  /// Asks each input, and returns whether all have an element. With `Pads`, one that has completed needs
  /// none.
  template <bool Pads = false>
  PENSTOCK_INLINE bool ask_all() {
    bool held_up = false;
    if constexpr (all_bare && first_source == 0) {  // none can be awaited
      return apply([&](auto&... input)
                       PENSTOCK_INLINE_LAMBDA { return (likely(ask_for_row<Pads>(input, held_up)) && ...); });
    }
    bool all = true;
    each([&](auto& input) PENSTOCK_INLINE_LAMBDA { all = ask_for_row<Pads>(input, held_up) && all; });
    return all;
  }

  auto prepare(Materializer& materializer, const std::tuple<Srcs...>& sources) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return all_kept(std::tuple<MaterializedOf<Srcs>...>{
          get<first_source + I>().prepare(materializer, std::get<I>(sources))...});
    }(std::index_sequence_for<Srcs...>{});
  }

  void persist(Archive& archive) {
    each([&](auto& input) { persist_slots(archive, std::span{&input, std::size_t{1}}); });
  }

 private:
  // Unlike `std::apply`, it is sure to be inlined.
  PENSTOCK_INLINE auto apply(auto f) {
    return [&]<std::size_t... I>(std::index_sequence<I...>)
               PENSTOCK_INLINE_LAMBDA { return f(std::get<I>(all_)...); }(std::make_index_sequence<size()>{});
  }

  std::conditional_t<std::is_void_v<Upstream>, std::tuple<From<Srcs>...>,
                     std::tuple<UpstreamInput<Held<Upstream>>, From<Srcs>...>>
      all_;
};

/// Any number of one type.
template <class Src, class As>
class Inputs<void, std::vector<Src>, As> : public AnyInputs {
  using T = std::conditional_t<std::is_void_v<As>, ElementOf<Src>, As>;

 public:
  static constexpr bool all_bare = Inner<Src>::is_bare;

  [[nodiscard]] std::size_t size() const { return all_.size(); }
  auto& operator[](std::size_t index) { return all_[index]; }
  void each(auto&& f) {
    for (auto& input : all_) f(input);
  }
  PENSTOCK_INLINE auto visit(std::size_t index, auto&& f) { return f(all_[index]); }
  /// `f` of a vector of what `get` gives for each input.
  auto combine(auto& f, auto get) {
    std::vector<T> row;
    row.reserve(all_.size());
    for (auto& input : all_) row.push_back(get(input));
    return std::invoke(f, std::move(row));
  }
  static bool any_awaited() { return false; }
  static void look_for_ends() {}
  /// It goes on where it was, so that a row takes linear time however its elements come.
  template <bool Pads = false>
  bool ask_all() {
    for (bool held_up = false; asked_ < size(); ++asked_) {
      ask_for_row<Pads>(all_[asked_], held_up);
      if (held_up && !(asked_ + 1 == size() || all_[asked_ + 1].pending())) return false;
    }
    for (bool held_up = false; answered_ < size(); ++answered_) {
      if (!ask_for_row<Pads>(all_[answered_], held_up)) return false;
    }
    asked_ = answered_ = 0;
    return true;
  }

  NotUsed prepare(Materializer& materializer, const std::vector<Src>& sources) {
    all_.reserve(sources.size());
    for (const Src& source : sources) all_.emplace_back().prepare(materializer, source);
    return {};
  }

  void persist(Archive& archive) { persist_slots(archive, std::span{all_}); }

 private:
  std::vector<SourceInput<Src, T, false>> all_;
  std::size_t asked_ = 0;
  std::size_t answered_ = 0;
};

}  // namespace penstock::detail

template <class Upstream, class... Srcs, class As>
struct std::tuple_size<penstock::detail::Inputs<Upstream, std::tuple<Srcs...>, As>>
    : std::integral_constant<std::size_t, sizeof...(Srcs) + (std::is_void_v<Upstream> ? 0 : 1)> {};

template <std::size_t I, class Upstream, class... Srcs, class As>
struct std::tuple_element<I, penstock::detail::Inputs<Upstream, std::tuple<Srcs...>, As>>
    : std::remove_reference<
          decltype(std::declval<penstock::detail::Inputs<Upstream, std::tuple<Srcs...>, As>&>()
                       .template get<I>())> {};
