#pragma once

#include <penstock/core/ack.hpp>
#include <penstock/core/context.hpp>
#include <penstock/core/elements.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/core/support/inline.hpp>

#include <concepts>

namespace penstock {

namespace detail {

struct Unhooked {};

template <class F>
concept HidesItsFunction = requires(const F& f) { f.target_type(); };

/// A function that keeps nothing from one call to the next, as a mutable lambda or a `std::function` may.
template <class F, class... Args>
concept Stateless = std::is_empty_v<F> || requires { requires F::stateless; } ||
                    (std::invocable<const F&, Args...> && !HidesItsFunction<F>);

/// Whether a hook's name, in some stage, still means the base's default.
template <class Address>
concept Default = std::same_as<Address, void (*)(Unhooked)>;

}  // namespace detail

/// The base of every stage. A source has `void` for `In`, and a sink with no result for `Out`.
/// Write the hooks you need; docs/stages.md explains them.
///
///     Mat  materialize(Materializer&);           // in run(), on the caller's thread
///     void start(Context&);
///     Ack  push(In, auto& next);                 // only after the stage's last answer was `more`
///     Ack  ready(auto& next);                    // emit what you hold; may upstream push?
///     bool holding() const;                      // whether output is still to come
///     void complete(auto& next);                 // upstream completed
///     void fail(std::exception_ptr, auto& next); // upstream failed
///     void restart();                            // supervision says to forget
///     void end(std::exception_ptr cause);        // once, however it ended, if it had started
///
/// `next` is a `detail::Outlet`. The stage is destroyed as soon as it has ended.
template <class In, class Out>
struct Stage {
  using Input = In;
  using Output = Out;

  /// Matters for sources only.
  static constexpr AtShutdown at_shutdown = AtShutdown::cut_short;

  static void materialize(detail::Unhooked);
  static void start(detail::Unhooked);
  static void push(detail::Unhooked);
  static void ready(detail::Unhooked);
  static void holding(detail::Unhooked);
  static void complete(detail::Unhooked);
  static void fail(detail::Unhooked);
  static void restart(detail::Unhooked);
  static void end(detail::Unhooked);
};

template <class S>
concept AnyStage = std::derived_from<S, Stage<typename S::Input, typename S::Output>>;

namespace detail {

/// Which hooks a stage has written. It goes by name, so one with a wrong signature is an error
/// rather than passed over.
template <class S>
struct Hooks {
  static constexpr bool materialize = !requires { requires Default<decltype(&S::materialize)>; };
  static constexpr bool start = !requires { requires Default<decltype(&S::start)>; };
  static constexpr bool push = !requires { requires Default<decltype(&S::push)>; };
  static constexpr bool ready = !requires { requires Default<decltype(&S::ready)>; };
  static constexpr bool holding = !requires { requires Default<decltype(&S::holding)>; };
  static constexpr bool complete = !requires { requires Default<decltype(&S::complete)>; };
  static constexpr bool fail = !requires { requires Default<decltype(&S::fail)>; };
  static constexpr bool restart = !requires { requires Default<decltype(&S::restart)>; };
  static constexpr bool end = !requires { requires Default<decltype(&S::end)>; };
};

// Names that other libraries give their hooks. Beside a stage that has one, it becomes ambiguous.
struct ForeignHooks {
  int on_start, pre_start, on_push, on_next, on_pull, pull, on_ready, on_complete, on_completed, onComplete,
      on_upstream_finish, on_error, on_fail, on_failure, on_end, post_stop;
};
template <class S>
struct BesideForeignHooks : S, ForeignHooks {};

template <class S>
concept SpellsHooksRight = std::is_final_v<S> || requires(BesideForeignHooks<S>& s) {
  s.on_start, s.pre_start, s.on_push, s.on_next, s.on_pull, s.pull, s.on_ready, s.on_complete, s.on_completed;
  s.onComplete, s.on_upstream_finish, s.on_error, s.on_fail, s.on_failure, s.on_end, s.post_stop;
};

}  // namespace detail
}  // namespace penstock
