#pragma once

// An inner source that never waits and has nothing to start or to end needs no links. Its stages lie bare in
// their host, and each poll strings them to the consumer on the stack, where the compiler sees it all.

#include <penstock/core/blueprint.hpp>
#include <penstock/core/blueprint/stage_part.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/protocol/outlet.hpp>

#include <optional>
#include <utility>

namespace penstock::detail {

/// A stage with no hook but `push`, or one whose `ready` is for nothing but demand and says so.
template <class S>
concept NeedsNoLink =
    !Hooks<S>::materialize && !Hooks<S>::start && !Hooks<S>::end && !Hooks<S>::holding &&
    !Hooks<S>::complete && !Hooks<S>::fail && (!Hooks<S>::ready || requires { S::never_waits; });

/// What the stages of a bare chain share.
class BareChain {
 public:
  /// Has the host poll it again.
  virtual void wake() noexcept {
    woken_ = true;
    context->wake();
  }
  /// For a catch block. Returns what supervision says; on `stop` the chain has failed.
  [[gnu::cold]] Directive threw(const Label& label, bool on_element) noexcept;
  [[gnu::cold]] void fail(const Label& label, std::exception_ptr error) noexcept;

  Context* context = nullptr;  ///< the host's; null unless it is open
  bool ended = false;
  bool is_usual = false;  ///< it is open, has not ended, and has pushed nothing without demand

  PENSTOCK_INLINE void end() {
    ended = true;
    is_usual = false;
  }

 protected:
  BareChain() = default;
  BareChain(const BareChain& /*other*/) {}
  ~BareChain() = default;

  /// Lets an inspector, if there is one, refuse a stage that a running stream makes.
  [[gnu::cold]] static void vet(const Context& host, const StageNote& stage);

  /// For a chain with a `ticket_`.
  [[gnu::cold]] void join_saves(void* self);

  std::shared_ptr<SaveTicket> ticket_;
  bool woken_ = false;
  std::exception_ptr failure_;
  std::exception_ptr thrown_;  // by the host, on an element
};

/// A stage of a bare chain, strung to what follows it for one poll.
template <class S, class Next>
struct BareLink {
  using Outlet = detail::Outlet<typename S::Output, BareLink>;
  static constexpr bool is_bare = true;
  static constexpr bool takes_arrivals = false;
  static constexpr bool takes_one = Next::takes_one;

  PENSTOCK_INLINE Ack ready() {
    Ack demand = next_.ready();
    if constexpr (Hooks<S>::ready) {
      constexpr bool is_source = std::is_void_v<typename S::Input>;
      while (demand != Ack::stop) {
        Outlet next{*this, demand};
        const Ack answer = heed(next, false, [&]() PENSTOCK_INLINE_LAMBDA { return stage.ready(next); });
        if (!is_source || answer != Ack::more || !context().keep_going()) return answer;
        demand = Ack::more;
      }
    }
    return demand;
  }

  template <class T>
  PENSTOCK_INLINE Ack push(T&& element) {
    Outlet next{*this, Ack::more};
    return heed(next, true,
                [&]() PENSTOCK_INLINE_LAMBDA { return stage.push(std::forward<T>(element), next); });
  }

  // For the outlet. What is pushed without demand goes on to the end of the chain, and waits there.
  [[nodiscard]] Context& context() const { return *chain.context; }
  template <class T>
  void spill(T&& element) {
    if constexpr (view_use_of_stage<S>().lends) throw_dangling_view(label);
    if (!chain.ended) next_.push(std::forward<T>(element));
  }
  void blame(std::exception_ptr error) const { chain.fail(label, std::move(error)); }
  void stop_taking() const { chain.end(); }
  static void enter() {}
  static void back_from_push() {}

  S& stage;
  const Label& label;
  BareChain& chain;
  Next next_;

 private:
  PENSTOCK_INLINE Ack heed(Outlet& next, bool on_element, auto hook) {
    Ack answer = Ack::more;
    try {
      answer = hook();
    } catch (...) {
      const Directive directive = chain.threw(label, on_element);
      if (directive == Directive::stop) return Ack::stop;
      if constexpr (Hooks<S>::restart) {
        if (directive == Directive::restart) stage.restart();
      }
    }
    if (next.finished_ || (answer == Ack::stop && next.demand_ != Ack::stop)) {
      chain.end();
      return Ack::stop;
    }
    if (next.unusual_ && chain.ended) return Ack::stop;
    return answer > next.demand_ ? answer : next.demand_;
  }
};

/// The stages of a part, if none of them needs a link.
template <class P, class In>
struct BareStages;

template <class P, class In>
concept CanBeBare = requires { sizeof(BareStages<P, In>); };

template <bool Inlet, class Chooser, class... Args, class In>
  requires NeedsNoLink<typename Chooser::template For<In>> &&
           std::same_as<In, typename Chooser::template For<In>::Input>
struct BareStages<StagePart<Inlet, true, Chooser, Args...>, In> {
  using Part = StagePart<Inlet, true, Chooser, Args...>;
  using S = typename Chooser::template For<In>;
  static constexpr AtShutdown at_shutdown = S::at_shutdown;
  static constexpr bool bounded = requires { S::bounds_upstream; };

  PENSTOCK_INLINE explicit BareStages(const Part& part)
      : label(part.label), stage(part.recipe.template make<S>(part.label)) {}

  /// From the last to the first, as they would be built.
  PENSTOCK_INLINE static void each_note(const Part& part, auto f) { f(part.template note<S>()); }

  /// From the first to the last.
  void each_stage(auto f) { f(AnyStagePointer{&stage_table<S>, std::addressof(stage)}, label); }

  template <class Next>
  PENSTOCK_INLINE BareLink<S, Next> before(Next next, BareChain& chain) {
    return {stage, label, chain, next};
  }

  Label label;
  S stage;
};

template <class A, class B, class Keep, class In>
  requires CanBeBare<A, In> && CanBeBare<B, OutOf<A, In>> &&
           (std::same_as<Keep, KeepUsed> || std::same_as<Keep, KeepLeft>)
struct BareStages<Compose<A, B, Keep>, In> {
  using First = BareStages<A, In>;
  using Second = BareStages<B, OutOf<A, In>>;
  static constexpr AtShutdown at_shutdown = First::at_shutdown;
  static constexpr bool bounded = First::bounded || Second::bounded;

  PENSTOCK_INLINE explicit BareStages(const Compose<A, B, Keep>& part)
      : first(part.first), second(part.second) {}

  PENSTOCK_INLINE static void each_note(const Compose<A, B, Keep>& part, auto f) {
    Second::each_note(part.second, f);
    First::each_note(part.first, f);
  }

  void each_stage(auto f) {
    first.each_stage(f);
    second.each_stage(f);
  }

  PENSTOCK_INLINE auto before(auto next, BareChain& chain) {
    return first.before(second.before(next, chain), chain);
  }

  First first;
  Second second;
};

/// An `Inner` for a source whose stages need no links.
template <AnySource Src>
class BareInner : public BareChain {
  using Part = typename Src::Part;
  using Stages = BareStages<Part, void>;
  using T = ElementOf<Src>;

 public:
  static constexpr bool is_bare = true;

  BareInner() = default;
  BareInner(const BareInner& /*other*/) : BareInner() {}
  BareInner(BareInner&& other) noexcept : stages_(std::move(other.stages_)) {
    ticket_ = std::move(other.ticket_);
    ended = other.ended;
  }
  BareInner& operator=(const BareInner&) = delete;
  virtual ~BareInner() = default;

  NotUsed prepare(Materializer& materializer, const Src& source) {
    if (lends && materializer.downstream.keeps_views) refuse_views(source);
    if (BuildObserver* const observer = materializer.observer()) {
      Stages::each_note(source.part(), [&](const StageNote& stage) {
        observer->enter(materializer, stage);
        observer->leave(materializer);
      });
    }
    materializer.last_boundary.reset();
    stages_.emplace(source.part());
    if (materializer.stage_with_state != nullptr) look_for_state(materializer);
    if (materializer.saver != nullptr) enlist(materializer);
    return {};
  }

  PENSTOCK_INLINE void start(const Context& host, Drain own_drain) {
    context = const_cast<Context*>(&host);
    drain_ = own_drain;
    woken_ = is_usual = true;
    if (ticket_) [[unlikely]] {
      join_saves(this);
    }
  }

  PENSTOCK_INLINE NotUsed open(const Context& host, const Src& source, Drain own_drain) {
    if (is_open()) reset();
    if (lends && host.downstream_keeps_views()) refuse_views(source);
    if (host.is_observed()) [[unlikely]] {
      Stages::each_note(source.part(), [&](StageNote stage) PENSTOCK_INLINE_LAMBDA { vet(host, stage); });
    }
    stages_.emplace(source.part());
    start(host, own_drain);
    return {};
  }

  template <class F>
  void poll(Ack demand, F consumer) {
    ask_stages(demand, [&](T&& element) {
      try {
        return consumer(std::move(element));
      } catch (...) {
        thrown_ = std::current_exception();
        return Ack::pause;
      }
    });
    if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
  }

  PENSTOCK_INLINE void forward(auto& next) {
    ask_stages(next.ready(),
               [&](T&& element) PENSTOCK_INLINE_LAMBDA { return push_wanted(next, std::move(element)); });
  }

  /// `open` and `forward` with nothing to do for the rare cases. Returns true if the
  /// source has completed and been reset, and demand is left. If not, `forward` must follow.
  PENSTOCK_INLINE bool run_through(const Context& host, const Src& source, auto& next) {
    if (is_open() || !next.wants() || lends || host.is_observed() || host.chain().run->draining())
        [[unlikely]] {
      open(host, source, {AtShutdown::carry_on});
      return false;
    }
    stages_.emplace(source.part());
    context = const_cast<Context*>(&host);
    Ack demand = Ack::more;
    auto consumer = [&](T&& element) PENSTOCK_INLINE_LAMBDA { return push_wanted(next, std::move(element)); };
    stages_->before(Tail<false, decltype(consumer)>{*this, consumer, demand}, *this).ready();
    if (!ended || demand != Ack::more || failure_) [[unlikely]] {
      drain_ = {AtShutdown::carry_on};
      return false;
    }
    stages_.reset();
    context = nullptr;
    ended = false;
    return true;
  }

  [[nodiscard]] bool is_open() const { return context != nullptr; }
  [[nodiscard]] bool running() const { return is_open() && !done(); }
  static bool reads_feed() { return false; }
  [[nodiscard]] bool woken() const { return woken_; }

  [[nodiscard]] bool done() const { return ended && !early_; }
  [[nodiscard]] const std::exception_ptr& failure() const { return early_ ? thrown_ : failure_; }

  PENSTOCK_INLINE void reset() {
    stages_.reset();
    context = nullptr;
    ended = is_usual = false;
    if (failure_ || early_ || ticket_) [[unlikely]] {
      forget();
    }
  }

  [[nodiscard]] static bool released(const Context& /*context*/) { return true; }

 protected:
  /// `consumer` does not throw.
  template <class F>
  PENSTOCK_INLINE void ask_stages(Ack demand, F consumer) {
    if (!is_open() || demand == Ack::stop) return;
    woken_ = false;
    if (early_) [[unlikely]] {
      while (demand == Ack::more && early_) demand = consumer(take_early());
      if (early_) return;
    }
    if (context->chain().run->draining() && !ended) [[unlikely]] {
      if (context->shutting_down(Stages::at_shutdown, drain_, Stages::bounded)) end();
    }
    if (ended) return;
    stages_->before(Tail<false, F>{*this, consumer, demand}, *this).ready();
    if (demand == Ack::more && !ended) [[unlikely]] {
      wake();  // the slice is over
    }
  }

  /// Gives one element to `take`, and returns whether it has done so at once. It takes no notice of a
  /// shutdown.
  template <class F>
  PENSTOCK_INLINE bool ask_for_one(F take) {
    if (!is_usual) [[unlikely]] {
      if (early_) take(take_early()), wake();
      return false;
    }
    Ack demand = Ack::more;
    auto consumer = [&](T&& element) PENSTOCK_INLINE_LAMBDA { return take(std::move(element)), Ack::pause; };
    stages_->before(Tail<true, decltype(consumer)>{*this, consumer, demand}, *this).ready();
    if (demand != Ack::more) [[likely]] {
      return true;
    }
    if (!ended) wake();  // the slice is over
    return false;
  }

 private:
  static constexpr bool lends = view_use_of<Part, void>().lends;

  template <bool TakesOne, class F>
  struct Tail {
    static constexpr bool takes_one = TakesOne;

    [[nodiscard]] PENSTOCK_INLINE Ack ready() const { return demand; }
    PENSTOCK_INLINE Ack push(T&& element) {
      if (demand == Ack::more) [[likely]] {
        return demand = consumer(std::move(element));
      }
      if (demand == Ack::pause) self.keep_for_later(std::move(element));
      return demand;
    }

    BareInner& self;
    F consumer;
    Ack& demand;
  };

  [[gnu::noinline, gnu::cold]] void keep_for_later(T element) {
    if (!early_) early_ = std::make_unique<Fifo<T>>();
    if (early_->size() == LinkBase::spill_limit) LinkBase::throw_too_many_pushes();
    early_->push(std::move(element));
    is_usual = false;
  }

  [[gnu::noinline, gnu::cold]] T take_early() {
    T element = early_->pop();
    if (early_->empty()) early_.reset();
    is_usual = !early_ && !ended;
    return element;
  }

  [[gnu::noinline, gnu::cold]] void forget() {
    failure_ = nullptr;
    early_.reset();
    ticket_.reset();
  }

  [[gnu::cold]] void look_for_state(const Materializer& materializer) {
    stages_->each_stage(
        [&](const AnyStagePointer& stage, const Label& label) { materializer.look_for_state(stage, label); });
  }

  /// It is saved as one stage, under the label of its source.
  [[gnu::cold]] void enlist(const Materializer& materializer) {
    static constexpr StageTable table{.persist = persist, .is_origin = true, .only_paces = true};
    const Label* first = nullptr;
    stages_->each_stage([&](const AnyStagePointer& stage, const Label& label) {
      materializer.check_saving(stage, label);
      first = first != nullptr ? first : &label;
    });
    ticket_ = materializer.enlist({&table, this}, *first);
  }

  static void persist(void* own, Archive& archive) {
    BareInner& self = *static_cast<BareInner*>(own);
    if (self.early_) archive.postpone();
    archive(self.ended);
    self.stages_->each_stage([&](const AnyStagePointer& stage, const Label& /*label*/) {
      if (stage.table->persist != nullptr) stage.table->persist(stage.stage, archive);
    });
  }

  static void refuse_views(const Src& source) {
    Stages::each_note(source.part(), [](const StageNote& stage) { throw_dangling_view(stage.label); });
  }

  Drain drain_;
  std::unique_ptr<Fifo<T>> early_;  // what stages have pushed without demand
  std::optional<Stages> stages_;
};

}  // namespace penstock::detail
