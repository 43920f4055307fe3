#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/hot/aggregates.hpp>
#include <penstock/hot/detail/deadlines.hpp>
#include <penstock/hot/detail/fixed_windows.hpp>
#include <penstock/hot/detail/sessions.hpp>
#include <penstock/hot/windows.hpp>

#include <algorithm>
#include <utility>
#include <variant>

namespace penstock {

namespace flow {

struct WindowOptions {
  /// Windows at once, of all keys; one more is a `BufferOverflow`. A sliding aggregate counts its panes.
  Count max_open = 1'000'000;
};

}  // namespace flow

namespace detail {

struct OneKey {
  std::monostate operator()(const auto& /*element*/) const { return {}; }
};

template <class F, class Value, class In>
concept AddsInPlace = requires(F& add, Value& value, const In& element) {
  { add(value, element) } -> std::same_as<void>;
};
template <class F, class Value, class In>
concept AddsToCopy = requires(F& add, const Value& value, const In& element) {
  requires PassesAs<std::decay_t<decltype(add(value, element))>, Value>;
};

/// A `zero` and an `add`, as an aggregate that cannot merge.
template <class Value, class Add>
struct WindowFold {
  Value zero;
  Add adder;

  template <class In>
    requires Meets<WindowFold, In>
  Value start(const In& element) {
    Value value = zero;
    add(value, element);
    return value;
  }
  template <class In>
  void add(Value& value, const In& element) {
    if constexpr (AddsInPlace<Add, Value, In>) {
      adder(value, element);
    } else {
      value = adder(std::as_const(value), element);
    }
  }
};

template <class In, bool Aloud, class Value, class Add>
auto needs(WindowFold<Value, Add>* /*aggregate*/) {
  PENSTOCK_NEED(
      "flow::window_by_time: the start value is narrower than what the function returns; for doubles start "
      "from 0.0",
      AddsInPlace<Add, Value, In> ||
          !requires { requires Narrows<ResultOf<Add, const Value&, const In&>, Value>; })
  PENSTOCK_NEED(
      "flow::window_by_time: the function must take (value&, element) and return void, or take (value, "
      "element) and return the next value",
      AddsInPlace<Add, Value, In> || AddsToCopy<Add, Value, In>)
  return Met{};
}

template <class A, class In>
concept AggregateOrFold = Aggregate<A, In> || (is_a<A, WindowFold> && requires { typename StateOf<A, In>; });

template <class In, class KeyOf, class A>
class WindowByTime : public Stage<In, Window<AggregateResult<A, In>, KeyFor<KeyOf, In>>> {
 public:
  static constexpr bool takes_disorder = Aggregate<A, In>;
  static constexpr bool needs_checkpoints = true;

  WindowByTime(Windows windows, KeyOf key_of, A aggregate, std::size_t max_open)
      : key_of_(std::move(key_of)),
        aggregate_(std::move(aggregate)),
        fixed_(windows, max_open),
        sessions_(windows.length(), max_open),
        clock_(windows.step()),
        windows_(std::move(windows)) {}

  [[nodiscard]] bool holding() const {
    return !(fixed_.empty() && sessions_.empty()) && deadlines_.will_come(first_end());
  }
  void complete(auto& next) {
    deadlines_.complete(next.context());
    sessions_.settle();
  }
  void fail(const std::exception_ptr& /*error*/, auto& next) {
    deadlines_.fail(next.context());
    sessions_.settle();
  }

  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    const TimePoint time = next.context().element_time();
    const Key& key = key_for(key_of_, element);
    if (windows_.are_sessions()) {
      if (!sessions_.add(aggregate_, time, key, element)) return Ack::more;
    } else {
      const bool is_selected = likely(time >= selected_from_ && time < selected_until_);
      const bool is_first = !is_selected && select(time, next.context());
      fixed_.add(aggregate_, key, element);
      if (likely(!is_first)) return Ack::more;
    }
    return next.apart([&](auto& own) { return ready(own); });
  }

  template <class Next>
  [[gnu::noinline]] Ack ready(Next& next) {
    Context& context = next.context();
    follow_the_calendar(context);
    const auto emit = [&](DatedTime start, DatedTime end, const Key& key, State&& state) {
      next.push({start, end, key, detail::result_from(aggregate_, std::move(state))});
      return next.wants() && context.keep_going();
    };
    while (sessions_.settle(), holding() && deadlines_.has_come(first_end(), context)) {
      if (!next.wants() || !context.keep_going()) return Ack::pause;
      advance(emit);
    }
    return Ack::more;
  }

  void persist(Archive& archive) {
    if constexpr (is_a<A, WindowFold>) archive.calls<decltype(A::adder), State&, const In&>();
    persist_kind(archive, windows_);
    archive(clock_.shown);
    fixed_.persist(archive, windows_);
    sessions_.persist(archive);
  }

 private:
  using Key = KeyFor<KeyOf, In>;
  using State = StateOf<A, In>;

  /// On the stream's clock.
  [[nodiscard]] TimePoint first_end() const {
    return windows_.are_sessions() ? sessions_.first_end() : clock_.to_stream(fixed_.first_end());
  }

  void follow_the_calendar(const Context& context) {
    clock_.follow(context);
    selected_until_ = TimePoint::min();
  }

  /// Finds the pane of an element. Returns whether the first window now ends at another time, or has ended.
  [[gnu::noinline]] bool select(TimePoint time, const Context& context) {
    const TimePoint before = fixed_.empty() ? TimePoint::min() : first_end();
    follow_the_calendar(context);
    const Pane pane = clock_.pane_at(windows_, std::max(clock_.from_stream(time), fixed_.closed_until()));
    fixed_.select(pane);
    selected_from_ = clock_.to_stream(pane.start);
    selected_until_ = std::min(clock_.to_stream(pane.end), clock_.good_until());
    return first_end() != before || before <= context.now();
  }

  void advance(const auto& emit) {
    if (windows_.are_sessions()) {
      sessions_.advance([&](TimePoint start, TimePoint end, const Key& key, State&& state) {
        emit({start, clock_.offset()}, {end, clock_.offset()}, key, std::move(state));
      });
    } else {
      fixed_.advance(aggregate_, [&](TimePoint start, TimePoint end, const Key& key, State&& state) {
        return emit(clock_.stamp(start), clock_.stamp(end), key, std::move(state));
      });
    }
  }

  // An element within these times falls in the pane that `fixed_` has selected.
  TimePoint selected_from_;
  TimePoint selected_until_ = TimePoint::min();
  KeyOf key_of_;
  A aggregate_;
  FixedWindows<In, Key, A> fixed_;  // one of these two is in use
  Sessions<In, Key, A> sessions_;
  WindowClock clock_;
  Windows windows_;
  Deadlines deadlines_;
};

template <class In, bool Aloud, class KeyOf, class A>
auto needs(Generic<WindowByTime, KeyOf, A>* /*stage*/) {
  PENSTOCK_NEED_HASHED_KEY("flow::window_by_time", KeyOf, In)
  PENSTOCK_NEED_MET(A, In)
  PENSTOCK_NEED(
      "flow::window_by_time: an aggregate needs `State start(element)` and `void merge(State&, const "
      "State&)`, with a copyable State",
      AggregateOrFold<A, In>)
  return Met{};
}

struct HasMerge {
  int merge;
};
template <class A>
struct BesideMerge : A, HasMerge {};

/// Tells an aggregate from an `add` before the type of the elements is known. It goes by the name `merge`,
/// which becomes ambiguous beside another even if it is a template.
template <class A>
concept NamesMerge = std::is_class_v<A> && (requires { &A::merge; } ||
                                            (!std::is_final_v<A> && !requires { &BesideMerge<A>::merge; }));

template <class KeyOf, class A>
auto window_by_time(const Windows& windows, KeyOf key_of, A aggregate, flow::WindowOptions options,
                    Where where) {
  require(options.max_open.value > 0, "flow::window_by_time needs a max_open of at least 1");
  return flow::make<WindowByTime, KeyOf, A>({"flow::window_by_time", where}, windows, std::move(key_of),
                                            std::move(aggregate), options.max_open.value);
}

}  // namespace detail

namespace flow {

/// Sums up the elements of each window of the stream's clock, which in `on_event_time` or a `Playback` is
/// event time. `aggregate` is one of `agg::count`, `sum`, `mean`, `min`, `max`, `top` and `all`, or an
/// `Aggregate` of your own. A window without elements is not emitted, and an element on a boundary belongs to
/// the later window.
///
///     source::tick(10ms) | flow::take(5) | flow::window_by_time(Windows::tumbling(20ms), agg::count()) |
///         flow::map([](Window<std::size_t> window) { return window.value; })   // 1 2 2
///
/// Emits          a `Window` when it ends
/// Backpressures  while a window that has ended is not wanted
/// Completes      when upstream has, after the windows that are still open; a failure discards those
/// Cancels        when downstream does
/// Holds          a state for each open window, or each pane of sliding ones; at most `max_open`
template <detail::NamesMerge A>
auto window_by_time(const Windows& windows, A aggregate, WindowOptions options = {},
                    Where where = Where::current()) {
  return detail::window_by_time(windows, detail::OneKey{}, std::move(aggregate), options, where);
}

/// The same, with windows of its own for each `key_of(element)`.
///
///     source::iota(1, 6) |
///         flow::window_by_time(Windows::tumbling(1s), [](int x) { return x % 2; }, agg::sum()) |
///         flow::map([](auto window) { return std::pair{window.key, window.value}; })   // (1,9) (0,6)
///
/// Emits          a `Window` when it ends, earliest end first; those that end together come in any order
/// Holds          a state for each open window or pane of each key; at most `max_open`
template <std::move_constructible KeyOf, detail::NamesMerge A>
auto window_by_time(const Windows& windows, KeyOf key_of, A aggregate, WindowOptions options = {},
                    Where where = Where::current()) {
  return detail::window_by_time(windows, std::move(key_of), std::move(aggregate), options, where);
}

/// The same with a fold, which sees the elements in order. `add(value, element)` returns the new value, or
/// returns nothing and changes a `Value&`. It is called for each window that the element is in.
///
///     source::tick(10ms) | flow::take(5) |
///         flow::window_by_time(Windows::tumbling(20ms), 0, [](int n, auto) { return n + 1; }) |
///         flow::map([](Window<int> window) { return window.value; })   // 1 2 2
///
/// Holds          a value for each open window, at most `max_open`
template <std::copy_constructible Value, std::move_constructible Add>
  requires(!detail::NamesMerge<Add> && !std::same_as<Add, WindowOptions>)
auto window_by_time(const Windows& windows, Value zero, Add add, WindowOptions options = {},
                    Where where = Where::current()) {
  using Fold = detail::WindowFold<Value, Add>;
  return detail::window_by_time(windows, detail::OneKey{}, Fold{std::move(zero), std::move(add)}, options,
                                where);
}

/// A fold for each `key_of(element)`.
///
///     source::tick(10ms) | flow::take(5) |
///         flow::window_by_time(Windows::session(1s), [](auto x) { return x % 2; }, 0,
///                              [](int n, auto) { return n + 1; }) |
///         flow::map([](auto window) { return std::pair{window.key, window.value}; })   // (1,2) (0,3)
///
/// Holds          a value for each open window of each key, at most `max_open`
template <std::move_constructible KeyOf, std::copy_constructible Value, std::move_constructible Add>
  requires(!std::same_as<Add, WindowOptions>)
auto window_by_time(const Windows& windows, KeyOf key_of, Value zero, Add add, WindowOptions options = {},
                    Where where = Where::current()) {
  using Fold = detail::WindowFold<Value, Add>;
  return detail::window_by_time(windows, std::move(key_of), Fold{std::move(zero), std::move(add)}, options,
                                where);
}

}  // namespace flow
}  // namespace penstock
