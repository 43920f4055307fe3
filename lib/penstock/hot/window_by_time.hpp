#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/hot/detail/key_table.hpp>
#include <penstock/hot/detail/time_queue.hpp>

#include <string>
#include <utility>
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
class WindowByTime : public Stage<In, Window<Value, KeyFor<KeyOf, In>>> {
 public:
  WindowByTime(Windows windows, KeyOf key_of, Value zero, Add adder, std::size_t max_open)
      : windows_(windows),
        key_of_(std::move(key_of)),
        zero_(std::move(zero)),
        add_(std::move(adder)),
        max_open_(max_open) {}

  [[nodiscard]] bool holding() const { return !by_end_.empty() && by_end_.first_time() <= whole_until_; }
  void complete(auto& next) { next.context().cut_short() ? fail(nullptr, next) : void(ended_ = true); }
  void fail(const std::exception_ptr& /*error*/, auto& next) {
    ended_ = true;
    whole_until_ = next.context().now();
  }

  Ack push(In&& element, auto& next) {
    const TimePoint now = next.context().now();
    const Key& key = key_for(key_of_, element);
    auto search = by_key_.find(key);
    Open* const newest = search.found() ? add_to_open(by_key_[search.id], element, now) : nullptr;
    const std::size_t open_before = by_end_.size();
    if (!windows_.are_sessions()) {
      TimePoint start = newest ? later(newest->window.start, windows_.step()) : windows_.first_with(now);
      for (; start <= now; start = later(start, windows_.step())) open(start, key, search, element);
    } else if (newest == nullptr) {
      open(now, key, search, element);
    } else {
      newest->window.end = windows_.end_of(now);
      Place& place = by_key_[search.id].newest;
      place = by_end_.postpone(place, newest->window.end);
    }
    return by_end_.size() != open_before || by_end_.first_time() <= now ? ready(next) : Ack::more;
  }

  Ack ready(auto& next) {
    while (holding() && (ended_ || next.context().reached(by_end_.first_time()))) {
      if (!next.wants() || !next.context().keep_going()) return Ack::pause;
      Open ended = by_end_.pop();
      by_key_[ended.key_id].oldest = ended.newer;
      if (ended.newer == nullptr) by_key_.remove(ended.key_id);
      next.push(std::move(ended.window));
    }
    return Ack::more;
  }

 private:
  using Key = KeyFor<KeyOf, In>;
  struct Open {
    Window<Value, Key> window;
    KeyId key_id{};
    Open* newer = nullptr;  // of the same key
  };
  using Place = typename TimeQueue<Open>::Place;
  struct OfKey {
    Open* oldest = nullptr;
    Place newest{};
  };

  void add(Value& value, const In& element) {
    if constexpr (AddsInPlace<Add, Value, In>) {
      add_(value, element);
    } else {
      value = add_(std::as_const(value), element);
    }
  }

  /// Returns the newest of those that have not ended, if any.
  Open* add_to_open(const OfKey& of_key, const In& element, TimePoint now) {
    Open* newest = nullptr;
    for (Open* each = of_key.oldest; each != nullptr; each = each->newer) {
      if (each->window.end <= now) continue;
      add(each->window.value, element);
      newest = each;
    }
    return newest;
  }

  void open(TimePoint start, const Key& key, KeySearch& search, const In& element) {
    if (by_end_.size() >= max_open_) {
      throw BufferOverflow{std::to_string(max_open_) + " windows are open already (raise max_open)"};
    }
    Open opened{{start, windows_.end_of(start), key, zero_}};
    add(opened.window.value, element);
    if (!search.found()) search.id = by_key_.add(search, key, {});
    opened.key_id = search.id;
    OfKey& of_key = by_key_[search.id];
    const Place place = by_end_.push(windows_.end_of(start), std::move(opened));
    (of_key.oldest != nullptr ? of_key.newest->second->newer : of_key.oldest) = &*place->second;
    of_key.newest = place;
  }

  Windows windows_;
  KeyOf key_of_;
  Value zero_;
  Add add_;
  std::size_t max_open_;
  TimeQueue<Open> by_end_;
  KeyTable<Key, OfKey> by_key_;
  bool ended_ = false;
  TimePoint whole_until_ = TimePoint::max();  // a window that ends later lacks elements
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
/// Completes      when upstream has, after the windows that are still open; a failure discards those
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
/// Completes      when upstream has, after the windows that are still open; a failure discards those
/// Cancels        when downstream does
/// Holds          a value for each open window, at most `max_open`
template <std::copy_constructible Value, std::move_constructible Add>
auto window_by_time(Windows windows, Value zero, Add add, WindowOptions options = {},
                    Where where = Where::current()) {
  return window_by_time(windows, detail::OneKey{}, std::move(zero), std::move(add), options, where);
}

}  // namespace flow
}  // namespace penstock
