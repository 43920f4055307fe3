#pragma once

#include <penstock/hot/detail/keyed_stage.hpp>

#include <concepts>
#include <functional>
#include <utility>

namespace penstock {

namespace flow {

struct KeyedStateOptions {
  Count max_keys = 1'000'000;  ///< that are not forgotten; one more is a `BufferOverflow`
};

}  // namespace flow

namespace detail {

template <class Result, class S, class OnElement, class OnTimer>
class OwnKeyedLogic {
 public:
  using State = S;
  using Out = Result;
  static constexpr LastTimers last_timers = LastTimers::once;

  OwnKeyedLogic(State first, OnElement element_function, OnTimer timer_function)
      : initial_(std::move(first)),
        on_element_(std::move(element_function)),
        on_timer_(std::move(timer_function)) {}

  [[nodiscard]] State initial() const { return initial_; }
  template <class In>
  void on_element(State& state, In&& element, auto& key) {
    std::invoke(on_element_, state, std::forward<In>(element), key);
  }
  void on_timer(State& state, auto& key) { std::invoke(on_timer_, state, key); }

 private:
  State initial_;
  OnElement on_element_;
  OnTimer on_timer_;
};

template <class In, class Out, class KeyOf, class State, class OnElement, class OnTimer>
struct StatefulByKey : KeyedStage<In, KeyOf, OwnKeyedLogic<Out, State, OnElement, OnTimer>> {
  using StatefulByKey::KeyedStage::KeyedStage;

  void persist(Archive& archive) {
    using Handle = KeyContext<KeyFor<KeyOf, In>, Out>;
    archive.calls<OnElement, State&, In, Handle&>();
    archive.calls<OnTimer, State&, Handle&>();
    StatefulByKey::KeyedStage::persist(archive);
  }
};

template <class In, bool Aloud, class Out, class KeyOf, class State, class OnElement, class OnTimer>
auto needs(Generic<StatefulByKey, Out, KeyOf, State, OnElement, OnTimer>* /*stage*/) {
  PENSTOCK_NEED_HASHED_KEY("flow::stateful_by_key", KeyOf, In)
  PENSTOCK_NEED_FUNCTION("flow::stateful_by_key", "`on_element`", "(state&, element, KeyContext<Key, Out>&)",
                         OnElement, State&, In, KeyContext<KeyFor<KeyOf, In>, Out>&)
  PENSTOCK_NEED_FUNCTION("flow::stateful_by_key", "`on_timer`", "(state&, KeyContext<Key, Out>&)", OnTimer,
                         State&, KeyContext<KeyFor<KeyOf, In>, Out>&)
  return Met{};
}

}  // namespace detail

namespace flow {

/// Keeps a state and a timer for each `key_of(element)`. A key's state begins as a copy of `initial`. It
/// calls `on_element(state, element, key)` and `on_timer(state, key)`, where `key` is a `KeyContext`: that
/// emits, sets the timer, and forgets the key. A timer goes off before an element of the same time.
///
///     source::from({1, 2, 3}) |
///         flow::stateful_by_key<int>(
///             [](int x) { return x % 2; }, 0,
///             [](int& sum, int x, auto& key) { sum += x, key.set_timer(key.now() + x * 1s); },
///             [](int& sum, auto& key) { key.emit(sum), key.forget(); })   // 2 4
///
/// Emits          what the two functions do
/// Backpressures  until all that one call has emitted is out
/// Completes      when upstream has, after each timer that is set has gone off once; a failure discards those
/// Cancels        when downstream does
/// Holds          a state for each of at most `max_keys` keys, and what one call emits
template <Element Out, std::move_constructible KeyOf, std::copy_constructible State,
          std::move_constructible OnElement, std::move_constructible OnTimer>
auto stateful_by_key(KeyOf key_of, State initial, OnElement on_element, OnTimer on_timer,
                     KeyedStateOptions options = {}, Where where = Where::current()) {
  require(options.max_keys.value > 0, "flow::stateful_by_key needs a max_keys of at least 1");
  return make<detail::StatefulByKey, Out, KeyOf, State, OnElement, OnTimer>(
      {"flow::stateful_by_key", where}, std::move(key_of), options.max_keys.value, std::move(initial),
      std::move(on_element), std::move(on_timer));
}

}  // namespace flow
}  // namespace penstock
