#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/support/intrusive_list.hpp>

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>

namespace penstock {

namespace detail {

/// What the copies of a kill switch, and the stages that it controls, share.
class SwitchState {
 public:
  struct Watcher : Listed<Watcher> {
    Waker waker;
  };

  /// The first call counts. Null completes the streams.
  void trip(const std::exception_ptr& error);
  [[nodiscard]] bool tripped() const { return tripped_.load(std::memory_order_acquire); }
  /// Only once it has tripped.
  [[nodiscard]] const std::exception_ptr& error() const { return error_; }

  void watch(Watcher& watcher, const Context& context);
  void unwatch(Watcher& watcher);

 private:
  std::mutex mutex_;
  IntrusiveList<Watcher> watchers_;
  std::exception_ptr error_;
  std::atomic<bool> tripped_{false};
};

template <class In>
struct Switched : Stage<In, In> {
  static constexpr bool stateless = true;

  std::shared_ptr<SwitchState> state{};
  SwitchState::Watcher watcher{};

  void start(Context& context) { state->watch(watcher, context); }
  void end(const std::exception_ptr& /*cause*/) { state->unwatch(watcher); }
  Ack ready(auto& next) { return state->tripped() ? next.fail(state->error()) : next.ready(); }
  Ack push(In&& element, auto& next) {
    next.push(std::move(element));
    return ready(next);
  }
};

}  // namespace detail

/// Ends streams from outside, from any thread. Copies are the same switch, and the first use counts.
class KillSwitch {
 public:
  KillSwitch();

  /// Completes downstream, and cancels upstream.
  void shutdown() const { state_->trip(nullptr); }

  /// Fails downstream, and cancels upstream, with `error`.
  template <Throwable E>
  void abort(E error) const {
    state_->trip(detail::to_exception_ptr(std::move(error)));
  }

  /// A flow that this switch ends. It may be in any number of streams, also ones run later.
  [[nodiscard]] auto flow(Where where = Where::current()) const {
    return flow::make<detail::Switched>({"KillSwitch::flow", where}, state_);
  }

  [[nodiscard]] const std::shared_ptr<detail::SwitchState>& state() const { return state_; }

 private:
  std::shared_ptr<detail::SwitchState> state_;
};

namespace detail {

template <class In>
struct OwnSwitch : Switched<In> {
  KillSwitch materialize(Materializer& /*materializer*/) {
    KillSwitch own;
    this->state = own.state();
    return own;
  }
};

}  // namespace detail

namespace flow {

/// Passes elements until its materialized value, a `KillSwitch`, is used.
///
///     source::iota(1, 4) | flow::kill_switch()   // 1 2 3
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does, or on `shutdown()`; fails on `abort(error)`
/// Cancels        when downstream does, or when the switch is used
/// Holds          nothing
/// Pekko          KillSwitches.single
inline auto kill_switch(Where where = Where::current()) {
  return make<detail::OwnSwitch>({"flow::kill_switch", where});
}

}  // namespace flow
}  // namespace penstock
