#pragma once

#include <penstock/core/support/recycler.hpp>
#include <penstock/hot/detail/keyed_stage.hpp>
#include <penstock/hot/either.hpp>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <limits>
#include <list>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

namespace penstock {

/// How long `before` or `after` a left element a right one may be, to be its partner. Both ends count.
struct JoinSpan {
  Duration before{};
  Duration after{};
};

namespace flow {

struct JoinWithinOptions {
  Count max_held = 1'000'000;  ///< elements of both sides; one more is a `BufferOverflow`
};

}  // namespace flow

namespace detail {

/// An element that waits for partners.
template <class T>
struct Partner {
  T element;
  TimePoint expiry;
  bool is_matched;
};

template <class T>
using Partners = std::list<Partner<T>, Recycling<Partner<T>>>;

template <class L, class R, bool Outer>
class WithinLogic {
 public:
  struct State {
    Partners<L> lefts;
    Partners<R> rights;
  };
  using Out = std::conditional_t<Outer, std::pair<std::optional<L>, std::optional<R>>, std::pair<L, R>>;
  static constexpr LastTimers last_timers = Outer ? LastTimers::all : LastTimers::dropped;

  WithinLogic(JoinSpan span, std::size_t max_held) : span_(span), max_held_(max_held) {}

  static State initial() { return {}; }

  void on_element(State& state, std::variant<L, R>&& element, auto& key) {
    expire(state, key);
    if (held_ >= max_held_) {
      throw BufferOverflow{"a join holds " + std::to_string(held_) +
                           " elements already (raise max_held, or shorten its span)"};
    }
    if (element.index() == 0) {
      const auto pair = [](const L& left, const R& right) { return Out{left, right}; };
      match(std::get<0>(std::move(element)), span_.after, state.lefts, state.rights, pair, key);
    } else {
      const auto pair = [](const R& right, const L& left) { return Out{left, right}; };
      match(std::get<1>(std::move(element)), span_.before, state.rights, state.lefts, pair, key);
    }
    watch(state, key);
  }

  void on_timer(State& state, auto& key) {
    expire(state, key);
    watch(state, key);
  }

  void restart() { held_ = 0; }

  void restored(State& state, Duration shift) {
    for (auto& left : state.lefts) left.expiry = shifted(left.expiry, shift);
    for (auto& right : state.rights) right.expiry = shifted(right.expiry, shift);
    held_ += state.lefts.size() + state.rights.size();
  }

 private:
  template <class T, class Other>
  void match(T&& element, Duration stay, Partners<T>& own, Partners<Other>& others, auto pair, auto& key) {
    for (Partner<Other>& other : others) {
      key.emit(pair(element, other.element));
      other.is_matched = true;
    }
    own.push_back({std::forward<T>(element), later(later(key.now(), stay), Duration{1}), !others.empty()});
    ++held_;
  }

  void expire(State& state, auto& key) {
    for (; !state.lefts.empty() && state.lefts.front().expiry <= key.now(); --held_) {
      if constexpr (Outer) {
        if (auto& left = state.lefts.front(); !left.is_matched)
          key.emit({std::move(left.element), std::nullopt});
      }
      state.lefts.pop_front();
    }
    for (; !state.rights.empty() && state.rights.front().expiry <= key.now(); --held_) {
      if constexpr (Outer) {
        if (auto& right = state.rights.front(); !right.is_matched)
          key.emit({std::nullopt, std::move(right.element)});
      }
      state.rights.pop_front();
    }
  }

  void watch(State& state, auto& key) const {
    if (state.lefts.empty() && state.rights.empty()) return key.forget();
    const TimePoint left = state.lefts.empty() ? TimePoint::max() : state.lefts.front().expiry;
    const TimePoint right = state.rights.empty() ? TimePoint::max() : state.rights.front().expiry;
    key.set_timer(Outer ? std::min(left, right) : rounded_up(std::min(left, right)));
  }

  /// An inner join emits nothing at an expiry, so those within a sixteenth of the span share one alarm.
  [[nodiscard]] TimePoint rounded_up(TimePoint time) const {
    const auto longest = static_cast<std::uint64_t>(std::max(span_.before, span_.after).count());
    const auto low_bits = static_cast<Duration::rep>(std::bit_floor(longest / 16 + 1) - 1);
    return TimePoint{Duration{time.time_since_epoch().count() | low_bits}};
  }

  JoinSpan span_;
  std::size_t max_held_;
  std::size_t held_ = 0;
};

template <class In, class KeyOf, class Outer>
struct JoinWithin : KeyedStage<In, KeyOf, WithinLogic<LeftOf<In>, RightOf<In>, Outer::value>> {
  using JoinWithin::KeyedStage::KeyedStage;
};

template <class In, bool Aloud, class KeyOf, class Outer>
auto needs(Generic<JoinWithin, KeyOf, Outer>* /*stage*/) {
  PENSTOCK_NEED(
      "flow::join_within: an element must be a std::variant<Left, Right>, as from flow::merge_by_time",
      TwoSided<In>)
  PENSTOCK_NEED_HASHED_KEY("flow::join_within", KeyOf, In)
  PENSTOCK_NEED("flow::join_within: the elements of both sides must be copyable",
                Copyable<LeftOf<In>> && Copyable<RightOf<In>>)
  return Met{};
}

template <bool Outer, class KeyOf>
auto join_within(const Label& label, KeyOf key_of, JoinSpan span, flow::JoinWithinOptions options) {
  require(span.before >= Duration::zero() && span.after >= Duration::zero(),
          "the span of a join cannot be negative");
  require(options.max_held.value > 0, "a join needs a max_held of at least 1");
  constexpr std::size_t any_keys = std::numeric_limits<std::size_t>::max();  // each holds an element
  return flow::make<JoinWithin, KeyOf, std::bool_constant<Outer>>(label, std::move(key_of), any_keys, span,
                                                                  options.max_held.value);
}

}  // namespace detail

namespace flow {

/// Takes a `std::variant<Left, Right>`, and pairs each left element with each right one that has the same
/// `key_of(element)` and comes within `span` of it, on the stream's clock. It is also known as an interval
/// join.
///
///     source::from(std::vector<std::variant<int, long>>{1, 2, 11L, 21L}) |
///         flow::join_within(either([](int x) { return x; }, [](long x) { return x % 10; }), {.after = 1s})
///     // (1,11) (1,21)
///
/// Emits          a `std::pair<Left, Right>`, when the later of the two comes
/// Backpressures  until the pairs of one element are out
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          the elements of the last `span` and up to a sixteenth more, at most `max_held`; and the
///                pairs of one element
template <std::move_constructible KeyOf>
auto join_within(KeyOf key_of, JoinSpan span, JoinWithinOptions options = {},
                 Where where = Where::current()) {
  return detail::join_within<false>({"flow::join_within", where}, std::move(key_of), span, options);
}

/// As `join_within`, but an element that finds no partner comes out too, alone. For a left or a right outer
/// join, filter out those of the other side.
///
///     source::from(std::vector<std::variant<int, long>>{1, 2, 11L}) |
///         flow::outer_join_within(either([](int x) { return x; }, [](long x) { return x % 10; }),
///                                 {.after = 1s})   // (1,11) (2,none)
///
/// Emits          a pair of optionals, when the later of two partners comes or a lone one's span is over
/// Backpressures  until the pairs of one element are out
/// Completes      when upstream has, after the lone elements that still wait; a failure discards those
/// Cancels        when downstream does
/// Holds          the elements of the last `span`, at most `max_held`; and the pairs of one element
template <std::move_constructible KeyOf>
auto outer_join_within(KeyOf key_of, JoinSpan span, JoinWithinOptions options = {},
                       Where where = Where::current()) {
  return detail::join_within<true>({"flow::outer_join_within", where}, std::move(key_of), span, options);
}

}  // namespace flow
}  // namespace penstock
