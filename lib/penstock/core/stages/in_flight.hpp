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
};

/// Work that is handed back in the order of its elements. `Launch` is called with an element and
/// the stage's context, and returns a future. It is destroyed when the stage ends.
template <class In, class Launch>
class InOrder {
 public:
  using Value = typename ResultOf<Launch, In, Context&>::Value;

  explicit InOrder(Launch launch) : launch_(std::move(launch)) {}

  void start(In&& element, Context& context) {
    started_.push(Awaited<Value>{launch_(std::move(element), context)});
  }
  [[nodiscard]] std::size_t size() const { return started_.size(); }
  const Future<Value>* poll(Context& context) {
    return started_.empty() ? nullptr : started_.front().poll(context);
  }
  Future<Value> take() { return started_.pop().take(); }

 private:
  Launch launch_;
  Fifo<Awaited<Value>> started_;
};

/// The same, handed back in the order in which it finishes.
template <class In, class Launch>
class AsReady {
 public:
  using Value = typename ResultOf<Launch, In, Context&>::Value;

  explicit AsReady(Launch launch) : launch_(std::move(launch)) {}

  void start(In&& element, Context& context) { started_.add(launch_(std::move(element), context), {}); }
  [[nodiscard]] std::size_t size() const { return started_.size(); }
  const Future<Value>* poll(Context& context) { return started_.poll(context); }
  Future<Value> take() { return started_.take().first; }

 private:
  Launch launch_;
  AwaitedSet<Value, Done> started_;
};

/// The `Launch` of a user's function that returns a future itself.
template <class F>
struct LaunchByCall {
  F f;

  template <class In>
    requires ReturnsFuture<F, In>
  auto operator()(In&& element, Context& /*context*/) {
    return std::invoke(f, std::forward<In>(element));
  }
};

// For `flow::make`, with a limit and a `Launch` as its arguments.
template <class In, class Launch>
  requires ReturnsFuture<Launch, In, Context&>
struct MapInOrder : InFlight<In, InOrder<In, Launch>> {
  using InFlight<In, InOrder<In, Launch>>::InFlight;
};
template <class In, class Launch>
  requires ReturnsFuture<Launch, In, Context&>
struct MapAsReady : InFlight<In, AsReady<In, Launch>> {
  using InFlight<In, AsReady<In, Launch>>::InFlight;
};

}  // namespace penstock::detail
