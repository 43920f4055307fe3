#pragma once

#include <penstock/core/protocol/link_base.hpp>
#include <penstock/core/protocol/link_state.hpp>
#include <penstock/core/protocol/outlet.hpp>
#include <penstock/core/protocol/views.hpp>
#include <penstock/core/stage.hpp>

#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// The adapter under every stage. It owns the stage and the links after it, and turns the stage's
/// hooks into the protocol: `start`, `ready`, `push` and `close`, none of which throws.
/// A link may be moved until it has started.
template <class S, class Next>
class Link final : public LinkBase {
  using In = typename S::Input;
  using Out = typename S::Output;
  using Has = Hooks<S>;
  using Output = std::conditional_t<std::is_void_v<Out>, Unhooked, Out>;
  using Outlet = detail::Outlet<Output, Link>;
  friend Outlet;

  static constexpr bool is_source = std::is_void_v<In>;
  // Whether it may ask for an element while downstream has paused. An arrival may have used the demand up.
  static constexpr bool runs_ahead = Has::holding && (
                                                         !requires { requires S::needs_demand; } ||
                                                         requires { requires S::takes_arrivals; });
  // A stage that never hears of its end may pass a `stop` on and be done.
  static constexpr bool is_plain = !is_source && !Has::ready && !Has::holding && !Has::end && !Has::start &&
                                   std::is_trivially_destructible_v<S>;

  static constexpr Role role = std::is_void_v<Out> || requires { S::emits_only_its_result; } ? Role::sink
                               : is_source && S::at_shutdown != AtShutdown::complete ? Role::finite_source
                                                                                     : Role::other;

  // Whether a mark may have to wait in it.
  static constexpr bool delays_marks = Has::holding || CountsBacklog<S> || GivesClearance<S>;

  static_assert(is_source || Has::push, "a stage needs `Ack push(In element, auto& next)`");
  static_assert(!is_source || Has::ready, "a source needs `Ack ready(auto& next)`");

 public:
  static constexpr bool is_bare = false;
  /// Such a stage may emit outside its hooks, when an element arrives from another chain. See `Entry`.
  static constexpr bool takes_arrivals = requires { requires S::takes_arrivals; };

  Link(const Label& label, const std::shared_ptr<const Attributes>& attributes, S&& stage, Next&& next)
      : LinkBase(label, attributes, runs_ahead, role), next_(std::move(next)), stage_(std::move(stage)) {}
  /// Makes what follows, and then the stage, each in its place.
  Link(std::in_place_t /*tag*/, const auto& part, auto& materializer, auto& next, auto& value)
      : LinkBase(part.label, materializer.attributes, runs_ahead, role),
        next_(links_of(next)),
        stage_((look_downstream(materializer.downstream), part.template make_stage<S>(materializer, value))) {
    if (materializer.saver != nullptr) [[unlikely]] {
      enlist(materializer);
    }
  }
  Link(Link&& other) noexcept(std::is_nothrow_move_constructible_v<S>)
      : LinkBase(std::move(static_cast<LinkBase&>(other))),
        next_(std::move(other.next_)),
        stage_(std::move(other.stage_)) {}
  [[gnu::noinline]] ~Link() {
    if (chain_ == nullptr) {
      stage_.~S();
    } else if (phase_ < Phase::flushing) {
      release(chain_->cause);
    }
  }

  void start(Chain& chain) noexcept {
    chain_ = &chain;
    next_.start(chain);
    if constexpr (!is_plain) outlasts_ = chain.upstream_outlasts;
    if constexpr (takes_arrivals)
      bit_ = chain.entrances < 15 ? std::uint16_t{1} << chain.entrances++ : Chain::no_bit;
    if constexpr (!is_source && (Has::ready || Has::holding)) chain.plain = false;
    if constexpr (requires { S::bounds_upstream; }) chain.bounded = true;
    if constexpr (Commits<S>) chain.plain = false;
    if (is_saved_ && !join_saves()) return;
    if constexpr (Has::start) {
      try {
        enter();
        stage_.start(static_cast<Context&>(*this));
      } catch (...) {
        threw();
      }
    }
    if constexpr (Acknowledges<S> && is_source && !requires { S::acknowledges_on_demand; })
      begin_acknowledging();
  }

  Ack ready() noexcept {
    const Ack answer = ask_stage();
    if constexpr (delays_marks || Commits<S> || Acknowledges<S>) {
      if (has_marks_) [[unlikely]] {
        return noted(review_after_ready(answer));
      }
    }
    return noted(answer);
  }

  template <class T>
  PENSTOCK_INLINE Ack push(T&& element) noexcept {
    const OnStack on_stack{*this};
    if (must_end()) return not_more(finish());
    Outlet next{*this, runs_ahead ? demand_ : Ack::more};
    Ack answer = Ack::stop;
    try {
      static_assert(std::is_same_v<decltype(stage_.push(std::forward<T>(element), next)), Ack>,
                    "a stage's hook must be `Ack push(In element, auto& next)`");
      enter();
      answer = stage_.push(std::forward<T>(element), next);
    } catch (...) {
      return noted(not_more(threw_on_element(next.demand_, next.finished_)));
    }
    if (delays_marks && has_marks_) [[unlikely]] {
      return noted(review_marks(settle(answer, next.demand_, next.finished_), true));
    }
    if (!next.unusual_) [[likely]] {
      if constexpr (is_plain) {
        if (answer == next.demand_) return answer;
      } else if (answer != Ack::stop && next.demand_ != Ack::stop) [[likely]] {
        return noted(pass_on(answer, next.demand_, runs_ahead));
      }
    }
    return noted(not_more(settle(answer, next.demand_, next.finished_)));
  }

  void close(const std::exception_ptr& error) noexcept {
    if (phase_ != Phase::open) return;
    if (Commits<S> && has_marks_ && defers_ending(error)) return;
    const OnStack on_stack{*this};
    if (must_end()) return void(finish());
    if constexpr (Has::complete || Has::fail || Has::holding) {
      close_with(next_.ready(), error);
    } else {
      pass_ending_on(error);
    }
  }

  void list_in(IslandState& island) const {
    constexpr bool is_boundary = requires { S::is_boundary; };
    add_to(island, Has::ready || Has::holding, is_boundary);
    if constexpr (requires(LinkState state) { state.take(stage_.supply()); }) {
      // Only a search for deadlock keeps the run's other islands still.
      const bool may_ask = requires { S::supply_needs_run_at_rest; } ? island.nameless : island.parked;
      if (may_ask && phase_ < Phase::flushing) island.chains.back().back().take(stage_.supply());
    }
    if constexpr (requires { S::waits_for_event_time; }) island.chains.back().back().waits_for_outside = true;
    list_links(next_, island);
  }

  LinkBase* first_link() { return this; }

  // For an element that arrives from another chain.
  S& stage() { return stage_; }
  Next& next() { return next_; }
  /// Pushes downstream, which has demand.
  template <class T>
  PENSTOCK_INLINE Ack emit(T&& element) {
    if constexpr (std::is_same_v<T, Output>) {
      return demand_ = next_.push(std::forward<T>(element));
    } else {
      return emit(Output(std::forward<T>(element)));
    }
  }

  /// Calls `hook(next)` as if it were `ready`, with the demand that is left. The stage cannot end meanwhile.
  PENSTOCK_INLINE void reenter(auto hook) noexcept {
    Outlet next{*this, demand_};
    try {
      if (hook(next) == Ack::stop) next.finish();
    } catch (...) {
      next.fail(std::current_exception());
    }
    demand_ = next.demand_;
    if (!next.unusual_ && demand_ != Ack::stop && !has_marks_) [[likely]] {
      return;
    }
    next.finished_ ? end_soon() : wake();
  }

 private:
  PENSTOCK_INLINE Ack noted(Ack answer) {
    if constexpr (role == Role::sink && Has::holding) takes_more_ = answer == Ack::more;
    return answer;
  }

  /// Keeps arrivals out of the link while it is being called.
  struct OnStack {
    PENSTOCK_INLINE explicit OnStack(Link& own) : link(own) {
      if constexpr (takes_arrivals)
        before = std::exchange(link.chain_->active, link.chain_->active | link.bit_);
    }
    OnStack(const OnStack&) = delete;
    PENSTOCK_INLINE ~OnStack() {
      if constexpr (takes_arrivals) link.chain_->active = before;
    }
    Link& link;
    std::uint16_t before = 0;
  };

  [[nodiscard]] PENSTOCK_INLINE bool must_end() {
    if (!takes_arrivals || !ends_soon_) [[likely]] {
      return false;
    }
    ends_soon_ = false;
    return true;
  }

  [[nodiscard]] Parts parts() override {
    return {{&stage_table<S>, std::addressof(stage_)}, first_link_of(next_)};
  }

  [[gnu::noinline]] Ack review_after_ready(Ack answer) noexcept {
    {
      const OnStack on_stack{*this};
      answer = review_marks(answer, false);
    }
    if constexpr (Commits<S> && !is_source) {
      if (const auto ending = take_deferred_ending()) close(*ending);
    }
    return answer;
  }

  [[nodiscard]] bool holding() const override {
    if constexpr (Has::holding) {
      return stage_.holding();
    } else {
      return false;
    }
  }

  void restart_stage() override {
    if constexpr (Has::restart) stage_.restart();
  }

  void end_stage([[maybe_unused]] const std::exception_ptr& cause) noexcept override {
    if constexpr (Has::end) {
      try {
        stage_.end(cause);
      } catch (...) {
        threw_at_end();
      }
    }
    stage_.~S();
  }

  void close_next(const std::exception_ptr& error) noexcept override { next_.close(error); }

  PENSTOCK_INLINE Ack ask_stage() noexcept {
    const OnStack on_stack{*this};
    if (must_end()) return finish();
    Ack demand = next_.ready();
    if (!undisturbed(demand) && !catch_up(demand)) return demand;
    if constexpr (Has::ready) {
      if (Ack answer{}; is_saved_ && stands_still(demand, answer)) return answer;
    }
    if constexpr (is_source && S::at_shutdown != AtShutdown::carry_on) {
      if (phase_ == Phase::open && shutting_down(S::at_shutdown)) {
        return close_with(demand, nullptr);
      }
    }
    if constexpr (Has::ready) {
      return poll(demand);
    } else {
      return conclude(demand, demand, Has::holding);
    }
  }

  Ack poll(Ack demand) noexcept {
    for (;;) {
      Outlet next{*this, demand};
      Ack answer = Ack::stop;
      try {
        enter();
        answer = stage_.ready(next);
      } catch (...) {
        return threw();
      }
      if (must_end()) return finish();
      demand = next.demand_;
      const bool has_more = is_source ? answer == Ack::more : answer != Ack::stop && holding();
      if (!next.pushed_ || demand != Ack::more || !has_more || !keep_going()) {
        demand_ = demand;
        return conclude(answer, demand, runs_ahead, next.unusual_, next.finished_);
      }
    }
  }

  Ack close_with(Ack demand, const std::exception_ptr& error) noexcept {
    if (!begin_closing(demand, error)) return Ack::stop;
    Outlet next{*this, demand};
    try {
      enter();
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

  void look_downstream(const auto& downstream) {
    downstream_keeps_views_ = downstream.keeps_views;
    if constexpr (Has::start || Has::holding) {
      if (downstream.upstream_remains) extras().remains = downstream.upstream_remains;
    }
  }

  // For the outlet.
  Context& context() { return *this; }
  template <class T>
  void spill(T&& element) {
    if constexpr (view_use_of_stage<S>().lends) throw_dangling_view(label());
    keep_for_later<Output>(std::forward<T>(element), &next_, push_spilled);
  }
  // A stage that acts on nothing but elements is taken to do nothing slow after it has pushed. Its link
  // need not say that the thread is back in it, so that a seam after it is a tail call.
  PENSTOCK_INLINE void back_from_push() const {
    if constexpr (Has::holding || Has::start) enter();
  }

  // It is made only where a stage does push without demand, so no other pays for a second call downstream.
  [[gnu::cold]] static Ack push_spilled(void* next, Output&& element) noexcept {
    return static_cast<Next*>(next)->push(std::move(element));
  }

  Next next_;
  union {
    S stage_;  // alive until the phase is `flushing`
  };
};

}  // namespace penstock::detail
