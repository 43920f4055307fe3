#pragma once

#include <penstock/core/fifo.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/hot/detail/key_of.hpp>

#include <map>
#include <string>
#include <unordered_map>
#include <variant>

namespace penstock {

/// Where windows begin and end. Those of a fixed length begin at multiples of their step, counted from
/// the clock's epoch: in a playback of calendar times, an hour begins on the hour, UTC.
class Windows {
 public:
  /// Back to back.
  static Windows tumbling(Duration length) { return sliding(length, length); }
  /// One begins at every `step`, so they overlap.
  static Windows sliding(Duration length, Duration step) {
    require(step > Duration::zero(), "windows need a length and a step above zero");
    require(step <= length, "a step longer than the window would lose the elements in between");
    return {length, step};
  }
  /// One begins with an element, and ends when `gap` has passed without another.
  static Windows session(Duration gap) {
    require(gap > Duration::zero(), "a session needs a gap above zero");
    return {gap, Duration::zero()};
  }

  [[nodiscard]] bool are_sessions() const { return step_ == Duration::zero(); }
  [[nodiscard]] Duration step() const { return step_; }
  [[nodiscard]] TimePoint end_of(TimePoint start) const { return later(start, length_); }
  /// The start of the earliest window of a fixed length that has `time` in it.
  [[nodiscard]] TimePoint first_with(TimePoint time) const {
    const Duration into = time.time_since_epoch() % step_;
    const Duration age = into < Duration::zero() ? into + step_ : into;  // of the latest
    return time - age - (length_ - age - Duration{1}) / step_ * step_;
  }

 private:
  Windows(Duration length, Duration step) : length_(length), step_(step) {}

  Duration length_;
  Duration step_;
};

/// What was made of the elements from `start` up to, but not including, `end`.
template <class Value, class Key = std::monostate>
struct Window {
  TimePoint start;
  TimePoint end;
  Key key;
  Value value;
};

namespace flow {

struct WindowOptions {
  Count max_open = 1'000'000;  ///< windows at once; one more is a `BufferOverflow`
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

template <class In, class KeyOf, class Value, class Add>
  requires HashableKeyOf<KeyOf, In> && (AddsInPlace<Add, Value, In> || AddsToCopy<Add, Value, In>)
class WindowByTime : public Stage<In, Window<Value, ResultOf<KeyOf, const In&>>> {
 public:
  WindowByTime(Windows windows, KeyOf key_of, Value zero, Add add, std::size_t max_open)
      : windows_(windows),
        key_of_(std::move(key_of)),
        zero_(std::move(zero)),
        add_(std::move(add)),
        max_open_(max_open) {}

  [[nodiscard]] bool holding() const { return !by_end_.empty(); }
  void complete(auto& /*next*/) { ended_ = true; }
  void fail(const std::exception_ptr& /*error*/, auto& /*next*/) { ended_ = true; }

  Ack push(In&& element, auto& next) {
    const TimePoint now = next.context().now();
    const Key key = std::invoke(key_of_, std::as_const(element));
    const auto known = by_key_.find(key);
    const Place* const newest = known == by_key_.end() ? nullptr : add_to_open(known->second, element, now);
    bool opened = false;
    if (!windows_.are_sessions()) {
      TimePoint start = newest ? later((*newest)->second.start, windows_.step()) : windows_.first_with(now);
      for (; start <= now; start = later(start, windows_.step()), opened = true) open(start, key, element);
    } else if (newest == nullptr) {
      open(now, key, element);
      opened = true;
    } else {
      prolong(known->second.back(), windows_.end_of(now));
    }
    return opened || by_end_.begin()->first <= now ? ready(next) : Ack::more;
  }

  Ack ready(auto& next) {
    while (holding() && (ended_ || next.context().reached(by_end_.begin()->first))) {
      if (!next.wants() || !next.context().keep_going()) return Ack::pause;
      auto node = by_end_.extract(by_end_.begin());
      const auto of_key = by_key_.find(node.mapped().key);
      of_key->second.pop();
      if (of_key->second.empty()) by_key_.erase(of_key);
      next.push(std::move(node.mapped()));
    }
    return Ack::more;
  }

 private:
  using Key = ResultOf<KeyOf, const In&>;
  using ByEnd = std::multimap<TimePoint, Window<Value, Key>>;
  using Place = typename ByEnd::iterator;

  void add(Value& value, const In& element) {
    if constexpr (AddsInPlace<Add, Value, In>) {
      add_(value, element);
    } else {
      value = add_(std::as_const(value), element);
    }
  }

  /// Returns the newest of those that have not ended, if any.
  const Place* add_to_open(Fifo<Place>& places, const In& element, TimePoint now) {
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i]->first > now) add(places[i]->second.value, element);
    }
    return places.back()->first > now ? &places.back() : nullptr;
  }

  void open(TimePoint start, const Key& key, const In& element) {
    if (by_end_.size() >= max_open_) {
      throw BufferOverflow{std::to_string(max_open_) + " windows are open already (raise max_open)"};
    }
    Window<Value, Key> window{start, windows_.end_of(start), key, zero_};
    add(window.value, element);
    const TimePoint end = window.end;
    by_key_[key].push(by_end_.emplace_hint(by_end_.end(), end, std::move(window)));
  }

  void prolong(Place& place, TimePoint end) {
    auto node = by_end_.extract(place);
    node.key() = node.mapped().end = end;
    place = by_end_.insert(by_end_.end(), std::move(node));
  }

  Windows windows_;
  KeyOf key_of_;
  Value zero_;
  Add add_;
  std::size_t max_open_;
  ByEnd by_end_;
  std::unordered_map<Key, Fifo<Place>> by_key_;  // oldest first
  bool ended_ = false;
};

}  // namespace detail

namespace flow {

/// As the form without a key, with windows of its own for each `key_of(element)`.
///
///     source::tick(10ms) | flow::take(5) |
///         flow::window_by_time(Windows::session(1s), [](auto x) { return x % 2; }, 0,
///                              [](int n, auto) { return n + 1; }) |
///         flow::map([](auto window) { return std::pair{window.key, window.value}; })   // (1,2) (0,3)
///
/// Emits          a `Window` when it ends, earliest end first
/// Backpressures  while a window that has ended is not wanted
/// Completes      when upstream has, after the windows that are still open
/// Cancels        when downstream does
/// Holds          a value for each open window, at most `max_open`
template <std::move_constructible KeyOf, std::copy_constructible Value, std::move_constructible Add>
  requires(!std::same_as<Add, WindowOptions>)
auto window_by_time(Windows windows, KeyOf key_of, Value zero, Add add, WindowOptions options = {},
                    Where where = Where::current()) {
  require(options.max_open.value > 0, "flow::window_by_time needs a max_open of at least 1");
  return make<detail::WindowByTime, KeyOf, Value, Add>({"flow::window_by_time", where}, windows,
                                                       std::move(key_of), std::move(zero), std::move(add),
                                                       options.max_open.value);
}

/// Folds the elements of each window of the stream's clock, which in a `Playback` is event time.
/// `add(value, element)` returns the new value, or returns nothing and changes a `Value&`. A window
/// without elements is not emitted, and an element on a boundary belongs to the later window.
///
///     source::tick(10ms) | flow::take(5) |
///         flow::window_by_time(Windows::tumbling(20ms), 0, [](int n, auto) { return n + 1; }) |
///         flow::map([](Window<int> window) { return window.value; })   // 1 2 2
///
/// Emits          a `Window` when it ends
/// Backpressures  while a window that has ended is not wanted
/// Completes      when upstream has, after the windows that are still open
/// Cancels        when downstream does
/// Holds          a value for each open window, at most `max_open`
template <std::copy_constructible Value, std::move_constructible Add>
auto window_by_time(Windows windows, Value zero, Add add, WindowOptions options = {},
                    Where where = Where::current()) {
  return window_by_time(windows, detail::OneKey{}, std::move(zero), std::move(add), options, where);
}

}  // namespace flow
}  // namespace penstock
