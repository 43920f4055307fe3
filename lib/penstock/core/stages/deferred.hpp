#pragma once

// The stages that run a blueprint which is made, or arrives, after the stream has started.

#include <penstock/core/awaited.hpp>
#include <penstock/core/feed.hpp>
#include <penstock/core/inner.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/stages/feed_sink.hpp>

#include <functional>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace penstock::detail {

/// `value` if it is a future, or else a future of it.
template <class T>
auto as_future(T value) {
  if constexpr (AnyFuture<T>) {
    return value;
  } else {
    return ready_future(std::move(value));
  }
}

/// `T`, or the value of `T` if that is a future.
template <class T>
using Eventual = typename decltype(as_future(std::declval<T>()))::Value;

/// The materialized value of a blueprint that is built late: none for none, and else a future of it.
template <class Mat>
class LateValue {
 public:
  Future<Eventual<Mat>> materialize(Materializer& materializer) {
    return promise_.emplace(materializer.promise<Eventual<Mat>>()).future();
  }

  void give(Mat value) {
    as_future(std::move(value)).on_ready([promise = *promise_](Future<Eventual<Mat>> future) {
      promise.set_from([&] { return std::move(future).get(); });
    });
    promise_.reset();
  }

  /// Fails the future, unless it has been given its value.
  void withhold(const std::exception_ptr& cause) {
    if (!promise_) return;
    promise_->fail(cause ? cause
                         : std::make_exception_ptr(Cancelled{"the stream ended before this part was made"}));
    promise_.reset();
  }

 private:
  std::optional<Promise<Eventual<Mat>>> promise_;
};

template <>
class LateValue<NotUsed> {
 public:
  static NotUsed materialize(Materializer& /*materializer*/) { return {}; }
  static void give(NotUsed /*value*/) {}
  static void withhold(const std::exception_ptr& /*cause*/) {}
};

/// A function that gives one value, whatever it is given.
template <class T>
struct Always {
  T value;
  T operator()(const auto&... /*arguments*/) const { return value; }
};

/// A function of a prefix that calls `f()`, and leaves the prefix as it is.
template <class F>
struct IgnoringPrefix {
  F f;
  auto operator()(const auto& /*prefix*/) { return std::invoke(f); }
};

/// `F` returns a source, or a future of one.
template <class F>
struct DeferredSource : Stage<void, ElementOf<Eventual<ResultOf<F>>>> {
  using Src = Eventual<ResultOf<F>>;
  static constexpr bool opens_sources = true;

  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;
  F make;
  Awaited<Src> made{};
  Inner<Src> inner{};
  LateValue<MaterializedOf<Src>> value{};
  bool on_demand = false;

  DeferredSource(F f, bool lazy) : make(std::move(f)), on_demand(lazy) {}

  auto materialize(Materializer& materializer) { return value.materialize(materializer); }
  void end(const std::exception_ptr& cause) { value.withhold(cause); }

  Ack ready(auto& next) {
    Context& context = next.context();
    if (!inner.is_open()) {
      if (context.shutting_down(AtShutdown::cut_short)) return Ack::stop;
      if (made.empty() && (next.wants() || !on_demand)) made = Awaited{as_future(std::invoke(make))};
      if (made.poll(context) == nullptr) return Ack::pause;
      value.give(inner.open(context, made.take().get(), AtShutdown::cut_short));
    }
    inner.forward(next);
    return inner.done() ? next.fail(inner.failure()) : Ack::pause;
  }
};

/// How much of its input a deferred flow or sink waits for.
struct PrefixRule {
  std::size_t count = 0;
  bool may_be_short = true;
};

template <class In, class F>
using MadeFromPrefix = Eventual<ResultOf<F, std::vector<In>&>>;

/// Collects a prefix, and has `F` make a flow or a sink of it, or a future of one. That is fed what
/// `F` has left of the prefix, and then the rest.
template <class In, class F>
class DeferredInput : public Stage<In, ElementOf<MadeFromPrefix<In, F>, In>> {
  using Made = MadeFromPrefix<In, F>;
  static constexpr bool is_flow = AnyFlow<Made>;
  using Fed = decltype(std::declval<FeedSource<In>>() | std::declval<Made>());

 public:
  static constexpr bool opens_sources = true;

  DeferredInput(PrefixRule rule, F make) : rule_(rule), make_(std::move(make)) {}

  auto materialize(Materializer& materializer) { return value_.materialize(materializer); }
  void end(const std::exception_ptr& cause) { value_.withhold(cause); }

  Ack push(In&& element, auto& next) {
    if (feed_.is_open()) {
      feed_.push(std::move(element));
    } else {
      prefix_.push_back(std::move(element));
    }
    return ready(next);
  }

  [[nodiscard]] bool holding() const { return is_due() && (is_flow || !feed_.is_open()); }

  Ack ready(auto& next) {
    if (!is_due()) return next.ready();
    try {
      if (!feed_.is_open() && !begin(next.context())) return Ack::pause;
    } catch (...) {
      return next.fail(std::current_exception());  // skipping an element would not help
    }
    if constexpr (is_flow) {
      inner_.forward(next);
      if (inner_.done()) return next.fail(inner_.failure());
      const Ack wish = feed_.ready();
      if (wish == Ack::stop && !feed_.cause()) next.cancel_upstream();
      return std::min(wish, Ack::pause);
    } else {
      return demand_of(feed_, next);
    }
  }

  void complete(auto& next) {
    end_input(nullptr);
    if (!is_due()) value_.withhold(no_result(*next.context().chain().run));
  }
  void fail(const std::exception_ptr& error, auto& /*next*/) { end_input(error); }

  [[nodiscard]] std::size_t backlog() const { return prefix_.size(); }

 private:
  [[nodiscard]] bool is_due() const {
    return asked_ || prefix_.size() == rule_.count || (rule_.may_be_short && ending_ && !*ending_);
  }

  void end_input(const std::exception_ptr& error) {
    ending_ = error;
    if (feed_.is_open()) feed_.close(error);
  }

  /// Returns false while the blueprint has yet to come.
  bool begin(const Context& context) {
    if (!std::exchange(asked_, true)) made_ = Awaited{as_future(std::invoke(make_, prefix_))};
    if (made_.poll(context) == nullptr) return false;
    Made made = made_.take().get();
    const Fed fed = feed_.open() | std::move(made);
    feed_.start(context);
    for (auto&& element : std::exchange(prefix_, {})) feed_.push(std::move(element));
    if (ending_) feed_.close(*ending_);
    if constexpr (is_flow) {
      value_.give(inner_.open(context, fed));
    } else {
      Materializer materializer{context};
      value_.give(fed.run_in(materializer));
      materializer.launch();
    }
    return true;
  }

  PrefixRule rule_;
  F make_;
  std::vector<In> prefix_;
  bool asked_ = false;
  std::optional<std::exception_ptr> ending_;
  Awaited<Made> made_;
  LateValue<MaterializedOf<Made, In>> value_;
  Feed<In> feed_;
  Inner<std::conditional_t<is_flow, Fed, FeedSource<In>>> inner_;  // a sink is a chain of its own
};

template <class In, bool Aloud, class F>
auto needs(Generic<DeferredInput, F>* /*stage*/) {
  PENSTOCK_NEED_ACCEPTED(typename MadeFromPrefix<In, F>::Part, In)
  return Met{};
}

/// A flow, or the stage of a sink, that `f()` makes for the first element.
template <class F>
auto made_for_first_element(const Label& label, F f) {
  return flow::make<DeferredInput, IgnoringPrefix<F>>(label, PrefixRule{1, false},
                                                      IgnoringPrefix<F>{std::move(f)});
}

/// A flow, or the stage of a sink, that `future` brings.
template <class B>
auto brought_by(const Label& label, Future<B> future) {
  return flow::make<DeferredInput, Always<Future<B>>>(label, PrefixRule{},
                                                      Always<Future<B>>{std::move(future)});
}

/// The part that `F` makes of the materializer, anew for each run.
template <class F>
struct MadeForRun : Like<typename ResultOf<F, Materializer&>::Part> {
  using Part = typename ResultOf<F, Materializer&>::Part;

  explicit MadeForRun(F f) : make(std::move(f)) {}

  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<MatOf<Part, In>>& value) const {
    F own = make;
    return std::invoke(own, materializer).part().template build<In>(materializer, std::move(next), value);
  }

  F make;
};

}  // namespace penstock::detail
