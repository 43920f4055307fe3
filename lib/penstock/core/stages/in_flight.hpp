#pragma once

// The stage under every operator that has work done elsewhere, several elements at a time.

#include <penstock/core/awaited.hpp>
#include <penstock/core/channel/workload.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/future/awaited_set.hpp>
#include <penstock/core/operator.hpp>

#include <cstddef>
#include <exception>
#include <memory>

namespace penstock::detail {

/// Starts work on up to `limit` elements, from the first demand on, and emits the results.
/// `Work` says how it starts and in which order it is handed back:
///
///     using Value = ...;
///     void start(In&&, Context&);
///     std::size_t size() const;                 // started, and not yet taken
///     const Future<Value>* poll(Context&);      // the next result; null, and a wake later, if none
///     Future<Value> take();                     // the one that `poll` has shown
template <class In, class Work>
struct InFlight : Stage<In, ValueOrDone<typename Work::Value>> {
  static constexpr bool stateless = !requires { requires !Work::stateless; };
  static constexpr bool saves_results = requires { &Work::restore; } && Portable<typename Work::Value>;
  static constexpr bool outlasts_element = true;

  Work work;
  std::size_t limit;
  bool asked = false;
  Workload load;
  std::exception_ptr refusal;  // thrown by `start`; it follows the results that are under way

  template <class... Args>
  explicit InFlight(std::size_t most, Args&&... args) : work(std::forward<Args>(args)...), limit(most) {}

  [[nodiscard]] bool holding() const { return work.size() > 0 || refusal; }

  Ack push(In&& element, auto& next) {
    try {
      load.admit(element);
      work.start(std::move(element), next.context());
    } catch (...) {
      if (next.context().supervise(std::current_exception()) == Directive::stop) {
        refusal = std::current_exception();
      }
    }
    return ready(next);
  }

  Ack ready(auto& next) {
    Context& context = next.context();
    asked = asked || next.wants();
    while (const auto* result = work.poll(context)) {
      if (const std::exception_ptr error = result->error()) {
        if (context.supervise(error) == Directive::stop) return next.fail(error);
        work.take();
      } else if (!next.wants()) {
        break;
      } else {
        auto value = element_from(work.take());
        load.note_result(value);
        if (next.push(std::move(value)) == Ack::stop) return Ack::stop;
      }
      if (work.size() > 0 && !context.keep_going()) break;
    }
    if (refusal) return work.size() == 0 ? next.fail(refusal) : Ack::pause;
    return asked && work.size() < limit && load.has_room(work.size()) ? Ack::more : Ack::pause;
  }

  [[nodiscard]] std::size_t backlog() const
    requires(Work::is_ordered)
  {
    return refusal ? unknown_backlog : work.size();
  }
  [[nodiscard]] bool settled() {
    bool all_done = work.size() == 0;
    if constexpr (saves_results) all_done = work.each_result([](const auto& /*result*/) {});
    return all_done && !refusal;
  }
  // Results that are not wanted yet need not keep a save waiting.
  void persist(Archive& archive) {
    if (!stateless)
      archive.refuse("has a function that may keep state, as a mutable lambda or a std::function does");
    if constexpr (saves_results) {
      using Value = typename Work::Value;
      archive.elements<Value>([&](auto put) { work.each_result(put); },
                              [&](Value&& result) { work.restore(ready_future(std::move(result))); });
    }
  }
};

/// Calls `f(value)` and returns true, if the future has one.
template <class T>
bool look_at_result(const Future<T>& future, auto& f) {
  const auto outcome = std::static_pointer_cast<OutcomeOf<T>>(future.outcome());
  if (!future.ready() || outcome->error) return false;
  f(std::as_const(*outcome->value));
  return true;
}

/// Work that is handed back in the order of its elements. `Launch` is called with an element and
/// the stage's context, and returns a future. It is destroyed when the stage ends.
template <class In, class Launch>
class InOrder {
 public:
  using Value = typename ResultOf<Launch, In, Context&>::Value;

  static constexpr bool is_ordered = true;
  static constexpr bool stateless = !requires { requires !Launch::template stateless_for<In>; };

  explicit InOrder(Launch launch) : launch_(std::move(launch)) {}

  void start(In&& element, Context& context) {
    started_.push(Awaited<Value>{launch_(std::move(element), context)});
  }
  [[nodiscard]] std::size_t size() const { return started_.size(); }
  const Future<Value>* poll(Context& context) {
    return started_.empty() ? nullptr : started_.front().poll(context);
  }
  Future<Value> take() { return started_.pop().take(); }

  /// Returns false if some work has not succeeded yet.
  bool each_result(auto f) const {
    for (std::size_t i = 0; i < started_.size(); ++i) {
      if (!look_at_result(started_[i].future(), f)) return false;
    }
    return true;
  }
  void restore(Future<Value> result) { started_.push(Awaited<Value>{std::move(result)}); }

 private:
  Launch launch_;
  Fifo<Awaited<Value>> started_;
};

/// The same, handed back in the order in which it finishes.
template <class In, class Launch>
class AsReady {
 public:
  using Value = typename ResultOf<Launch, In, Context&>::Value;

  static constexpr bool stateless = !requires { requires !Launch::template stateless_for<In>; };

  explicit AsReady(Launch launch) : launch_(std::move(launch)) {}

  void start(In&& element, Context& context) { started_.add(launch_(std::move(element), context), {}); }
  [[nodiscard]] std::size_t size() const { return started_.size(); }
  const Future<Value>* poll(Context& context) { return started_.poll(context); }
  Future<Value> take() { return started_.take().first; }

  bool each_result(auto f) const {
    return started_.all_finished([&](const Future<Value>& result) { return look_at_result(result, f); });
  }
  void restore(Future<Value> result) { started_.add(std::move(result), {}); }

 private:
  Launch launch_;
  AwaitedSet<Value, Done> started_;
};

/// The `Launch` of a user's function that returns a future itself.
template <class F>
struct LaunchByCall {
  template <class In>
  static constexpr bool stateless_for = Stateless<F, In>;

  F f;

  template <class In>
  auto operator()(In&& element, Context& /*context*/) {
    return std::invoke(f, std::forward<In>(element));
  }
};

// For `flow::make`, with a limit and a `Launch` as its arguments.
template <class In, class Launch>
struct MapInOrder : InFlight<In, InOrder<In, Launch>> {
  using InFlight<In, InOrder<In, Launch>>::InFlight;
};

template <class In, bool Aloud, class F>
auto needs(Generic<MapInOrder, LaunchByCall<F>>* /*stage*/) {
  PENSTOCK_NEED_FUTURE("flow::map_async", "the function", "(element)", F, In)
  return Met{};
}
template <class In, class Launch>
struct MapAsReady : InFlight<In, AsReady<In, Launch>> {
  using InFlight<In, AsReady<In, Launch>>::InFlight;
};

template <class In, bool Aloud, class F>
auto needs(Generic<MapAsReady, LaunchByCall<F>>* /*stage*/) {
  PENSTOCK_NEED_FUTURE("map_async_unordered or for_each_async", "the function", "(element)", F, In)
  return Met{};
}

}  // namespace penstock::detail
