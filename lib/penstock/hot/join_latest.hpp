#pragma once

#include <penstock/hot/detail/keyed_stage.hpp>
#include <penstock/hot/either.hpp>

#include <optional>
#include <utility>
#include <variant>

namespace penstock {

namespace flow {

struct JoinLatestOptions {
  Duration keep_for = Duration::max();  ///< a value is forgotten at this age, on the stream's clock
  Count max_keys = 1'000'000;           ///< one more is a `BufferOverflow`
};

}  // namespace flow

namespace detail {

template <class L, class R>
class LatestLogic {
 public:
  using State = std::optional<R>;
  using Out = std::pair<L, std::optional<R>>;
  static constexpr LastTimers last_timers = LastTimers::dropped;

  explicit LatestLogic(Duration keep_for) : keep_for_(keep_for) {}

  static State initial() { return std::nullopt; }
  void on_element(State& latest, std::variant<L, R>&& element, auto& key) const {
    if (element.index() == 0) {
      key.emit({std::get<0>(std::move(element)), latest});
      if (!latest) key.forget();
    } else {
      latest.emplace(std::get<1>(std::move(element)));
      if (keep_for_ != Duration::max()) key.set_timer(later(key.now(), keep_for_));
    }
  }
  static void on_timer(State& /*latest*/, auto& key) { key.forget(); }

 private:
  Duration keep_for_;
};

template <class In, class KeyOf>
struct JoinLatest : KeyedStage<In, KeyOf, LatestLogic<LeftOf<In>, RightOf<In>>> {
  using JoinLatest::KeyedStage::KeyedStage;
};

template <class In, bool Aloud, class KeyOf>
auto needs(Generic<JoinLatest, KeyOf>* /*stage*/) {
  PENSTOCK_NEED(
      "flow::join_latest: an element must be a std::variant<Left, Right>, as from flow::merge_by_time",
      TwoSided<In>)
  PENSTOCK_NEED_HASHED_KEY("flow::join_latest", KeyOf, In)
  PENSTOCK_NEED("flow::join_latest: the elements of the right side must be copyable", Copyable<RightOf<In>>)
  return Met{};
}

}  // namespace detail

namespace flow {

/// Takes a `std::variant<Left, Right>`, and pairs each left element with the latest right one that has the
/// same `key_of(element)`, if there is one. It is also known as a temporal or a stream-table join.
///
///     source::from(std::vector<std::variant<int, long>>{1, 11L, 21L, 1, 2}) |
///         flow::join_latest(either([](int x) { return x; }, [](long x) { return x % 10; }))
///     // (1,none) (1,21) (2,none)
///
/// Emits          a `std::pair<Left, std::optional<Right>>` for each left element
/// Backpressures  while a pair is not wanted
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          one right element for each of at most `max_keys` keys, and one pair
template <std::move_constructible KeyOf>
auto join_latest(KeyOf key_of, JoinLatestOptions options = {}, Where where = Where::current()) {
  require(options.keep_for > Duration::zero(), "flow::join_latest needs a keep_for above zero");
  require(options.max_keys.value > 0, "flow::join_latest needs a max_keys of at least 1");
  return make<detail::JoinLatest, KeyOf>({"flow::join_latest", where}, std::move(key_of),
                                         options.max_keys.value, options.keep_for);
}

}  // namespace flow
}  // namespace penstock
