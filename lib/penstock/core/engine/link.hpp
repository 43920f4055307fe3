#pragma once

#include <penstock/core/engine/outlet.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/stage.hpp>

#include <algorithm>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// The adapter under every stage. It owns the stage and the links after it, and turns the stage's
/// hooks into the protocol: `start`, `ready`, `push` and `close`, none of which throws.
/// A link may be moved until it has started.
template <class S, class Next>
class Link final : public Context {
  using In = typename S::Input;
  using Out = typename S::Output;
  using Has = Hooks<S>;
  using Output = std::conditional_t<std::is_void_v<Out>, Unhooked, Out>;
  using Outlet = detail::Outlet<Output, Link>;
  friend Outlet;

  static constexpr bool is_source = std::is_void_v<In>;
  static constexpr std::size_t spill_limit = 1024;
  // A stage that never hears of its end may pass a `stop` on and be done: a seam is then a tail call.
  static constexpr bool is_plain = !is_source && !Has::ready && !Has::holding && !Has::end && !Has::start &&
                                   std::is_trivially_destructible_v<S>;

  static_assert(is_source || Has::push, "a stage needs `Ack push(In element, auto& next)`");
  static_assert(!is_source || Has::ready, "a source needs `Ack ready(auto& next)`");

 public:
  Link(const Label& label, std::shared_ptr<const Attributes> attributes, S&& stage, Next&& next)
      : Context(label, std::move(attributes)), stage_(std::move(stage)), next_(std::move(next)) {}
  Link(Link&& other) noexcept(std::is_nothrow_move_constructible_v<S>)
      : Context(std::move(static_cast<Context&>(other))),
        stage_(std::move(other.stage_)),
        next_(std::move(other.next_)) {}
  ~Link() {
    if (chain_ == nullptr) {
      stage_.~S();
    } else if (phase_ < Phase::flushing) {
      release(chain_->cause);
    }
  }

  void start(Chain& chain) noexcept {
    chain_ = &chain;
    next_.start(chain);
    if constexpr (Has::start) {
      try {
        stage_.start(static_cast<Context&>(*this));
      } catch (...) {
        threw();
      }
    }
  }

  Ack ready() noexcept {
    Ack demand = next_.ready();
    if (phase_ == Phase::ended) return Ack::stop;
    if (spilled_) demand = flush(demand);
    if (demand == Ack::stop) return cancelled();
    if (spilled_) return phase_ == Phase::open ? Ack::pause : Ack::stop;
    if (phase_ == Phase::flushing) return finish();
    if constexpr (is_source) {
      if (phase_ == Phase::open && shutting_down(S::at_shutdown)) {
        return close_with(demand, nullptr);
      }
    }
    if constexpr (Has::ready) {
      return poll(demand);
    } else {
      return settle(demand, demand, false);
    }
  }

  template <class T>
  Ack push(T&& element) noexcept {
    Outlet next{*this, Has::holding ? demand_ : Ack::more};
    Ack answer = Ack::stop;
    try {
      static_assert(std::is_same_v<decltype(stage_.push(std::forward<T>(element), next)), Ack>,
                    "a stage's hook must be `Ack push(In element, auto& next)`");
      answer = stage_.push(std::forward<T>(element), next);
    } catch (...) {
      return threw_on_element(next.demand_, next.finished_);
    }
    if (!next.unusual_) [[likely]] {
      if constexpr (is_plain) {
        if (answer == next.demand_) return answer;
      } else if (answer != Ack::stop && next.demand_ != Ack::stop) [[likely]] {
        return pass_on(answer, next.demand_);
      }
    }
    return settle(answer, next.demand_, next.finished_);
  }

  void close(const std::exception_ptr& error) noexcept {
    if (phase_ != Phase::open) return;
    if constexpr (Has::complete || Has::fail || Has::holding) {
      Ack demand = next_.ready();
      if (spilled_) demand = flush(demand);
      close_with(demand, error);
    } else {
      error_ = error;
      finish();
    }
  }

 private:
  [[nodiscard]] bool holding() const {
    if constexpr (Has::holding) {
      return stage_.holding();
    } else {
      return false;
    }
  }

  // Only a stage that can hold output may ask for more than downstream does.
  Ack pass_on(Ack answer, Ack demand) {
    if constexpr (Has::holding) {
      demand_ = demand;
      return answer;
    } else {
      return std::max(answer, demand);
    }
  }

  Ack poll(Ack demand) noexcept {
    for (;;) {
      Outlet next{*this, demand};
      Ack answer = Ack::stop;
      try {
        answer = stage_.ready(next);
      } catch (...) {
        return threw();
      }
      demand = next.demand_;
      const bool has_more = is_source ? answer == Ack::more : answer != Ack::stop && holding();
      if (!next.pushed_ || demand != Ack::more || !has_more || !keep_going()) {
        return settle(answer, demand, next.finished_);
      }
    }
  }

  Ack close_with(Ack demand, const std::exception_ptr& error) noexcept {
    if (demand == Ack::stop) return cancelled();
    phase_ = Phase::closing;
    error_ = error;
    Outlet next{*this, demand};
    try {
      if constexpr (Has::complete) {
        if (!error) stage_.complete(next);
      }
      if constexpr (Has::fail) {
        if (error) stage_.fail(error, next);
      }
    } catch (...) {
      return threw();
    }
    settle(Ack::pause, next.demand_, next.finished_);
    if (phase_ == Phase::closing) wake();
    return Ack::stop;
  }

  // Acts on what a hook has answered and done, and returns what upstream is told.
  [[gnu::noinline]] Ack settle(Ack answer, Ack demand, bool finished) noexcept {
    if (finished) return finish();
    if (demand == Ack::stop) return cancelled();
    if (answer == Ack::stop || (phase_ == Phase::closing && !holding())) return finish();
    answer = pass_on(answer, demand);
    if (phase_ == Phase::closing) return Ack::stop;
    return spilled_ ? Ack::pause : answer;
  }

  [[gnu::noinline, gnu::cold]] Ack threw() noexcept {
    blame(std::current_exception());
    return finish();
  }

  [[gnu::noinline, gnu::cold]] Ack threw_on_element(Ack demand, bool finished) noexcept {
    const Directive directive = supervise(std::current_exception());
    if (directive == Directive::stop) return threw();
    try {
      if constexpr (Has::restart) {
        if (directive == Directive::restart) stage_.restart();
      }
    } catch (...) {
      return threw();
    }
    if constexpr (Has::ready) {
      wake();  // only the stage knows whether it can take another
      return settle(Ack::pause, demand, finished);
    } else {
      return settle(demand, demand, finished);
    }
  }

  // The stage has ended: downstream is told once it has had every element.
  [[gnu::noinline]] Ack finish() noexcept {
    if (phase_ < Phase::flushing) release(chain_->cause = error_);
    if (spilled_) return Ack::stop;
    phase_ = Phase::ended;
    next_.close(error_);
    chain_->cause = error_;  // for upstream, whatever downstream has made of it
    return Ack::stop;
  }

  [[gnu::noinline]] Ack cancelled() noexcept {
    if (phase_ < Phase::flushing) release(chain_->cause);
    phase_ = Phase::ended;
    spilled_.reset();
    return Ack::stop;
  }

  void release([[maybe_unused]] const std::exception_ptr& cause) noexcept {
    phase_ = Phase::flushing;
    if constexpr (Has::end) {
      try {
        stage_.end(cause);
      } catch (...) {
        report_throw_from_end();
      }
    }
    stage_.~S();
    cancel_alarm();
  }

  [[gnu::noinline]] void spill(Output element) {
    if (!spilled_) spilled_ = std::make_unique<Fifo<Output>>();
    if (spilled_->size() == spill_limit) throw_too_many_pushes(spill_limit);
    spilled_->push(std::move(element));
  }

  [[gnu::noinline, gnu::cold]] Ack flush(Ack demand) noexcept {
    if constexpr (!std::is_void_v<Out>) {
      while (demand == Ack::more && !spilled_->empty()) demand = next_.push(spilled_->pop());
    }
    if (spilled_->empty()) spilled_.reset();
    return demand;
  }

  union {
    S stage_;  // alive until the phase is `flushing`
  };
  Next next_;
  std::unique_ptr<Fifo<Output>> spilled_;  // pushed without demand
};

}  // namespace penstock::detail
