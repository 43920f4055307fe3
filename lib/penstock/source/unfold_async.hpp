#pragma once

#include <penstock/core/awaited.hpp>
#include <penstock/core/operator.hpp>

#include <exception>
#include <memory>
#include <optional>

namespace penstock::detail {

/// What the future of `F` holds, if anything.
template <class F, class... Args>
using MaybeLater = typename ResultOf<F, Args...>::Value::value_type;

template <class F, class... Args>
concept ReturnsMaybeLater =
    ReturnsFuture<F, Args...> &&
    std::same_as<typename ResultOf<F, Args...>::Value, std::optional<MaybeLater<F, Args...>>>;

template <class State, class F>
struct UnfoldAsync : Stage<void, typename MaybeLater<F, State>::second_type> {
  static constexpr bool ends_for_good = true;

  State state;
  F f;
  Awaited<std::optional<MaybeLater<F, State>>> step{};

  Ack ready(auto& next) {
    if (step.empty() && next.wants()) step = Awaited{std::invoke(f, state_for_step(next.context()))};
    const auto* result = step.poll(next.context());
    if (!result || (!result->error() && !next.wants())) return Ack::pause;
    auto both = step.take().get();
    if (!both) return Ack::stop;
    state = std::move(both->first);
    return next.push(std::move(both->second));
  }

  /// A restored run repeats the step that was under way.
  State state_for_step([[maybe_unused]] const Context& context) {
    if constexpr (Copyable<State>) {
      if (context.is_saved()) return state;
    }
    return std::move(state);
  }
  void persist(Archive& archive) {
    archive.calls<F, State>();
    if (!Copyable<State>) archive.refuse("has a state that cannot be copied");
    archive(state);
  }
};

template <class Open, class Read, class Close>
class UnfoldResourceAsync : public Stage<void, MaybeLater<Read, typename ResultOf<Open>::Value&>> {
  using Resource = typename ResultOf<Open>::Value;
  using T = MaybeLater<Read, Resource&>;

 public:
  UnfoldResourceAsync(Open open, Read read, Close close)
      : open_(std::move(open)), read_(std::move(read)), close_(std::move(close)) {}

  void start(Context& context) { context_ = &context; }

  Ack ready(auto& next) {
    do {
      if (!closing_.empty()) {
        if (!closing_.poll(*context_)) return Ack::pause;
        const Future<Closed> closed = closing_.take();
        resource_.reset();
        if (failure_) return next.fail(failure_);  // a failure to close is logged as unread
        if (closed.error() || !reopens_) return next.fail(closed.error());
      }
      if (!next.wants()) return Ack::pause;
      if (!resource_) {
        if (opening_.empty()) opening_ = Awaited{future_of(open_)};
        if (!opening_.poll(*context_)) return Ack::pause;
        resource_ = std::make_shared<Resource>(opening_.take().get());
      }
      if (reading_.empty()) reading_ = Awaited{future_of(read_, *resource_)};
      if (!reading_.poll(*context_)) return Ack::pause;
      use(reading_.take(), next);
    } while (context_->keep_going());
    return Ack::pause;
  }

  // The run's last future waits until the resource is closed.
  void end(const std::exception_ptr& /*cause*/) {
    if (!opening_.empty()) {
      opening_.take().on_ready([close = std::move(close_), lease = context_->lease()](auto opened) mutable {
        if (opened.error()) return;
        const auto resource = std::make_shared<Resource>(std::move(opened).get());
        keep_until(future_of(close, *resource), resource, lease);
      });
    } else if (resource_) {
      if (!reading_.empty()) keep_until(reading_.take(), resource_, {});
      keep_until(closing_.empty() ? future_of(close_, *resource_) : closing_.take(), resource_,
                 context_->lease());
    }
  }

 private:
  using Closed = typename ResultOf<Close, Resource&>::Value;

  void use(Future<std::optional<T>> result, auto& next) {
    reopens_ = false;
    if (const std::exception_ptr error = result.error()) {
      const Directive directive = context_->supervise(error);
      if (directive == Directive::resume) return;
      reopens_ = directive == Directive::restart;
      if (!reopens_) failure_ = error;
    } else if (std::optional<T> element = std::move(result).get()) {
      next.push(std::move(*element));
      return;
    }
    closing_ = Awaited{future_of(close_, *resource_)};
  }

  static void keep_until(const auto& future, std::shared_ptr<Resource> resource, Lease lease) {
    struct Kept {
      Lease lease;
      std::shared_ptr<Resource> resource;  // goes first
    };
    future.on_ready([kept = Kept{std::move(lease), std::move(resource)}](const auto& /*future*/) {});
  }

  Open open_;
  Read read_;
  Close close_;
  Context* context_ = nullptr;
  std::shared_ptr<Resource> resource_;
  Awaited<Resource> opening_;
  Awaited<std::optional<T>> reading_;
  Awaited<Closed> closing_;
  std::exception_ptr failure_;
  bool reopens_ = false;
};

}  // namespace penstock::detail

namespace penstock::source {

/// Emits what `f(state)` gives later: a `Future` of an optional pair of the next state and an element.
/// A failure leaves no next state, so it fails the stream whatever supervision says.
///
///     source::unfold_async(1, [](int x) {
///       return ready_future(x < 9 ? std::optional{std::pair{2 * x, x}} : std::nullopt);
///     })   // 1 2 4 8
///
/// Emits          each element when its future is ready; `f` is called on demand
/// Completes      when a future holds nothing; fails with one that fails
/// Holds          the state, and one future
/// Pekko          Source.unfoldAsync
template <std::movable State, std::move_constructible F>
auto unfold_async(State start, F f, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUTURE("source::unfold_async", "the function", "(state)", F, State)
  PENSTOCK_NEED(
      "source::unfold_async: the Future must hold a std::optional of a std::pair of the next state and an "
      "element",
      detail::ReturnsMaybeLater<F, State> && requires { typename detail::MaybeLater<F, State>::second_type; })
  PENSTOCK_NEED_WIDE_START("source::unfold_async", "the first state",
                           typename detail::MaybeLater<F, State>::first_type, State)
  return make<detail::UnfoldAsync<State, F>>({"source::unfold_async", where}, std::move(start), std::move(f));
}

/// Reads a resource through three functions that each return a `Future`: `open()` of the resource,
/// `read(resource)` of an optional element, and `close(resource)`. Each open that succeeds gets
/// exactly one close, which on a cancel may come while a read is under way. After a failed read,
/// `resume` reads on, and `restart` closes and opens again.
///
///     source::unfold_resource_async(
///         [] { return ready_future(0); },
///         [](int& n) { return ready_future(++n < 4 ? std::optional{n} : std::nullopt); },
///         [](int&) { return ready_future(Done{}); })   // 1 2 3
///
/// Emits          each element when its future is ready; it opens and reads on demand
/// Completes      when a read gives nothing, and the resource is closed
/// Holds          the resource, and one future
/// Pekko          Source.unfoldResourceAsync
template <std::move_constructible Open, std::move_constructible Read, std::move_constructible Close>
auto unfold_resource_async(Open open, Read read, Close close, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(Open)
  PENSTOCK_NEED_FUTURE("source::unfold_resource_async", "`open`", "no arguments", Open)
  PENSTOCK_NEED("source::unfold_resource_async: the Future of `open` must hold the resource",
                !std::is_void_v<typename detail::ResultOf<Open>::Value>)
  PENSTOCK_NEED_FUTURE("source::unfold_resource_async", "`read`", "(resource&)", Read,
                       typename detail::ResultOf<Open>::Value&)
  PENSTOCK_NEED("source::unfold_resource_async: the Future of `read` must hold a std::optional",
                detail::ReturnsMaybeLater<Read, typename detail::ResultOf<Open>::Value&>)
  PENSTOCK_NEED_FUTURE("source::unfold_resource_async", "`close`", "(resource&)", Close,
                       typename detail::ResultOf<Open>::Value&)
  return make<detail::UnfoldResourceAsync<Open, Read, Close>>(
      {"source::unfold_resource_async", where}, std::move(open), std::move(read), std::move(close));
}

}  // namespace penstock::source
