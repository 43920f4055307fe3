#pragma once

#include <penstock/graph/detail/inputs.hpp>

#include <concepts>
#include <exception>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace penstock {

/// The base of a junction with several inputs and one output; docs/graphs.md explains it.
///
///     struct Larger : FanIn<int> {
///       Ack ready(auto& inputs, auto& next) {
///         auto& [a, b] = inputs;
///         if (!next.wants() || !inputs.ask_all()) return inputs.any_spent() ? Ack::stop : Ack::pause;
///         next.push(std::max(a.take(), b.take()));
///         return Ack::more;
///       }
///     };
///
/// `ready` is called when an input has an element or has ended, and when downstream has demand. It answers
/// `more` if it has made a step and may be able to make another, `pause` to wait, and `stop` to complete.
template <Element Out>
struct FanIn {
  using Output = Out;
  /// What the elements of all inputs are converted to; `void` leaves each as it is.
  using Input = void;
  /// Whether an input's failure waits until the junction stops. If not, it comes after that input's last
  /// element.
  static constexpr bool delays_failures = false;
  /// Whether each element of one input needs one of every other. Then shutdown lets a `tick` outlast a queue.
  static constexpr bool in_step = false;
  static constexpr bool keeps_elements = true;
};

template <class J>
concept AnyFanIn = std::derived_from<J, FanIn<typename J::Output>> && std::move_constructible<J>;

namespace detail {
template <class... Ts>
concept PassAsOne = (PassesAs<Ts, std::common_type_t<Ts...>> && ...);

/// Sources of one kind as the inputs of a fan-in. If they are of one type too, its code is made only once.
template <class First, class... Rest>
auto listed(First first, Rest... rest) {
  if constexpr (PlainSource<First> && (std::is_same_v<First, Rest> && ...) &&
                std::copy_constructible<First>) {
    return std::vector<First>{std::move(first), std::move(rest)...};
  } else {
    return std::tuple<First, Rest...>{std::move(first), std::move(rest)...};
  }
}

/// The stage under every fan-in. `In` is `void` unless upstream is its first input.
template <class In, class Sources, AnyFanIn Body>
class FanInStage : public Stage<In, typename Body::Output> {
  using Own = Inputs<In, Sources, typename Body::Input>;
  static constexpr bool is_flow = !std::is_void_v<In>;

 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;  // each input has its own rule
  static constexpr bool takes_arrivals = !Own::all_bare;
  static constexpr bool keeps_elements = Body::keeps_elements;
  static constexpr bool only_forwards = true;
  static constexpr bool loses_nothing = true;  // of its own
  static constexpr bool forwards = requires(Body& body, AnyInput& input) { body.renew(input); };
  static constexpr bool needs_demand = true;
  static constexpr bool relays = true;

  template <class... Args>
  explicit FanInStage(Sources sources, Args... args)
      : sources_(std::move(sources)), body_(construct<Body>(std::move(args)...)) {}

  auto materialize(Materializer& materializer) {
    if constexpr (requires { body_.materialize(materializer); }) body_.materialize(materializer);
    const Scoped kept{materializer.downstream.keeps_views,
                      keeps_elements || materializer.downstream.keeps_views};
    auto value = inputs_.prepare(materializer, sources_);
    origins_ = materializer.run().origins();
    return value;
  }

  // In step with an input whose elements could be lost, one that only paces or numbers them outlasts a
  // shutdown.
  void start(Context& context) {
    Chain& chain = context.chain();
    if constexpr (is_flow) upstream().brings_elements = chain.run->origins() != origins_;
    bool is_needed = false;
    inputs_.each([&](AnyInput& input) {
      inputs_.add(input, context);
      is_needed = is_needed || (Body::in_step && input.brings_elements);
    });

    inputs_.each([&](auto& input) {
      input.start(context, is_needed && !input.brings_elements ? Drain::outlasting() : Drain{});
    });
    for (const std::uint32_t index : std::exchange(cancelled_, {}))
      inputs_.visit(index, [](AnyInput& input) { input.cancel(); });
    if constexpr (is_flow) chain.upstream_outlasts |= is_needed && !upstream().brings_elements;
  }

  Clearance clearance(const Chain* from) {
    Clearance of_input;
    inputs_.each([&](auto& input) {
      if (input.own_chain() == from) of_input = input.clearance();
    });
    return of_input;
  }

  void persist(Archive& archive) {
    inputs_.persist(archive);
    const auto each = [&](auto put) {
      inputs_.each([&](AnyInput& input) {
        input.is_cancelled() ? put(static_cast<std::uint32_t>(input.index())) : void();
      });
    };
    archive.elements<std::uint32_t>(each, [&](std::uint32_t index) {
      if (index >= inputs_.size()) throw SaveDoesNotFit{"it had stopped an input that it no longer has"};
      cancelled_.push_back(index);
    });
    if constexpr (requires { body_.persist(archive, inputs_); }) {
      body_.persist(archive, inputs_);
    } else if constexpr (Persists<Body>) {
      body_.persist(archive);
    } else if constexpr (!requires { requires Body::stateless; } && !std::is_empty_v<Body>) {
      archive.refuse("may keep state that cannot be saved (give the junction a persist hook)");
    }
  }

  // Stopping one input may wake another, so all are stopped before any is destroyed.
  void end(const std::exception_ptr& /*cause*/) {
    inputs_.each([](auto& input) { input.stop(); });
  }

  Ack ready(auto& next) {
    if (inputs_.size() == 0) return Ack::stop;
    if (!std::exchange(attached_, true)) inputs_.each([&](auto& input) { input.attach_to(next.link()); });
    if (next.context().chain().run->draining() && !std::exchange(drained_, true)) {
      inputs_.each([](auto& input) { input.is_bare ? input.catch_up(false) : void(); });
    }
    inputs_.look_for_ends();
    inputs_.begin_poll();
    if constexpr (Body::in_step && !is_flow && takes_arrivals) {
      if (!inputs_.any_spent()) inputs_.visit(0, [&](auto& first) { first.lead(next); });
      if (next.ready() == Ack::stop) return Ack::pause;
    }
    Ack answer = run_apart(next);
    if (answer != Ack::stop && inputs_.end_poll(next.wants())) answer = run_apart(next);
    if constexpr (is_flow) {
      if (answer == Ack::stop) return answer;
      if (upstream().is_cancelled()) next.cancel_upstream();
      return upstream().answer(next.wants());
    }
    return answer;
  }

  /// An element has arrived at `link`, which is the stage's own.
  PENSTOCK_INLINE void react(auto& link) {
    link.reenter([&](auto& next) PENSTOCK_INLINE_LAMBDA { return forwards ? run_apart(next) : run(next); });
  }
  /// An input that is being forwarded has used up its quota. Returns its next; 0 has the body called.
  PENSTOCK_INLINE std::size_t renew(AnyInput& input) { return body_.renew(input); }
  /// Whether the body is to hear of what has arrived at `input`.
  PENSTOCK_INLINE bool heeds(AnyInput& input) {
    if constexpr (Body::in_step) return !inputs_.any_awaited();
    inputs_.join_line(input);
    return true;
  }

 protected:
  auto& upstream() { return inputs_.template get<0>(); }
  [[nodiscard]] bool upstream_has_ended() const { return inputs_.template get<0>().has_ended(); }

  /// Returns true if it has emitted a row, and nothing stands in the way of the next.
  PENSTOCK_INLINE bool step(auto& next) {
    return likely(body_.ready(inputs_, next) == Ack::more) && likely(next.wants()) &&
           likely(!inputs_.any_spent());
  }

  PENSTOCK_INLINE Ack run(auto& next) {
    constexpr std::uint32_t stride = 16;
    for (std::uint32_t steps = 1;; ++steps) {
      const Ack answer = body_.ready(inputs_, next);
      if (answer == Ack::stop || inputs_.may_have_failed()) [[unlikely]] {
        std::exception_ptr failure;
        if (ends(answer, failure))
          return next.ready() == Ack::stop ? Ack::stop : next.fail(std::move(failure));
      }
      if (next.ready() == Ack::stop) return Ack::stop;
      if (answer != Ack::more) return Ack::pause;
      if (steps != 1 &&
          !(steps % stride == 0 ? next.context().keep_going(stride) : next.context().has_time()))
        return Ack::pause;
    }
  }
  [[gnu::noinline]] Ack run_apart(auto& next) {
    return next.apart([&](auto& own) PENSTOCK_INLINE_LAMBDA { return run(own); });
  }

 private:
  [[gnu::noinline, gnu::cold]] bool ends(Ack answer, std::exception_ptr& failure) {
    if (answer != Ack::stop && body_.delays_failures) return false;
    inputs_.look_for_ends();
    failure = inputs_.failure();
    if (failure || answer != Ack::stop) return failure != nullptr;
    // What an input had accepted is lost because shutdown stopped another.
    Chain& chain = inputs_.context().chain();
    inputs_.each([&](auto& input) {
      if (input.brings_elements && !input.spent() && chain.run->may_strand_elements()) chain.mark_cut_short();
    });
    return true;
  }

  Sources sources_;
  Body body_;
  Own inputs_;
  std::vector<std::uint32_t> cancelled_;  // by a save, until it starts
  bool attached_ = false;
  bool drained_ = false;
  std::uint32_t origins_ = 0;  // of the run, before upstream was built
};

template <class In, class Sources, class Body>
class FanInFlow : public FanInStage<In, Sources, Body> {
  using Base = FanInStage<In, Sources, Body>;

 public:
  using Base::Base;

  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    auto& upstream = this->upstream();
    if constexpr (Base::forwards) {
      const Ack answer = next.push(std::move(element));
      if (--upstream.quota == 0) [[unlikely]] {
        upstream.quota = this->renew(upstream);
        if constexpr (Body::has_short_turns) {
          if (upstream.quota == 0) return next.apart([&](auto& own) { return after_push(own); });
        } else if (upstream.quota == 0) {
          upstream.expect();
          return not_more(upstream.answer(false));
        }
      }
      if (answer == Ack::more) [[likely]] {
        return answer;
      }
      return not_more(upstream.answer(false));
    } else if constexpr (Body::in_step) {
      upstream.fill(std::move(element));
      upstream.came_again();
      if (likely(upstream.pending()) && this->step(next)) return Ack::more;
      return not_more(next.apart([&](auto& own) { return leave_loop(own); }));
    } else {
      upstream.fill(std::move(element));
      upstream.came();
      upstream.withdraw();
      return this->run(next) == Ack::stop ? Ack::stop : upstream.answer(next.wants());
    }
  }

  // Once upstream has ended, it is the body that ends the stage.
  [[nodiscard]] bool holding() const { return this->upstream_has_ended(); }
  void complete(auto& next) { fail(nullptr, next); }
  void fail(const std::exception_ptr& error, auto& next) {
    this->upstream().end(error);
    next.recover();
  }

 private:
  [[gnu::noinline]] Ack after_push(auto& next) {
    auto& upstream = this->upstream();
    upstream.came();
    upstream.withdraw();
    if (next.ready() == Ack::stop || this->run_apart(next) == Ack::stop) return Ack::stop;
    return upstream.answer(next.wants());
  }

  [[gnu::noinline]] Ack leave_loop(auto& next) {
    this->upstream().expect();
    return after_push(next) == Ack::stop ? Ack::stop : this->upstream().answer(false);
  }
};

/// `Body<In, ElementOf<Src>, Extra...>` as a flow whose second input is `Src`.
template <template <class...> class Body, class Src, class... Extra>
struct WithUpstream {
  template <class In>
    requires Meets<WithUpstream, In>
  struct Choice {
    using type = FanInFlow<In, std::tuple<Src>, Body<In, ElementOf<Src>, Extra...>>;
  };
  template <class In>
  using For = typename Choice<In>::type;
};

template <template <class...> class Body, class... Extra, class Src>
auto with_upstream(const Label& label, Src other, auto... args) {
  return Blueprint{stage_part<true, true, WithUpstream<Body, Src, Extra...>>(
      label, std::tuple<Src>{std::move(other)}, std::move(args)...)};
}

/// A source of a `Body` that each run makes from copies of `args`.
template <class Body, class Sources>
auto fan_in(const Label& label, Sources sources, auto... args) {
  return source::make<FanInStage<void, Sources, Body>>(label, std::move(sources), std::move(args)...);
}

}  // namespace detail

namespace flow {

/// A junction of your own, whose inputs are upstream and then `others`. Each run has a copy of it. It keeps
/// their materialized values as `|` does.
///
///     source::iota(1, 4) | flow::fan_in(Larger{}, source::from({3, 0, 5}))   // 3 2 5
///
/// Emits          what the junction does
/// Backpressures  when downstream does, and an input that the junction does not ask
/// Completes      when the junction stops; fails when an input does
/// Cancels        all inputs as it ends
/// Holds          one element of each input
template <AnyFanIn Junction, AnySource... Srcs>
  requires(sizeof...(Srcs) > 0)
auto fan_in(Junction junction, Srcs... others) {
  return make<detail::FanInFlow, std::tuple<Srcs...>, Junction>(
      {"flow::fan_in"}, std::tuple<Srcs...>{std::move(others)...}, std::move(junction));
}

}  // namespace flow

namespace source {

/// As `flow::fan_in`, for `sources` alone. A vector of sources will do too.
///
///     source::fan_in(Larger{}, source::iota(1, 4), source::from({3, 0, 5}))   // 3 2 5
///
/// Emits          what the junction does
/// Completes      when the junction stops; fails when an input does
/// Holds          one element of each input
template <AnyFanIn Junction, AnySource... Srcs>
  requires(sizeof...(Srcs) > 0)
auto fan_in(Junction junction, Srcs... sources) {
  return detail::fan_in<Junction>({"source::fan_in"}, std::tuple<Srcs...>{std::move(sources)...},
                                  std::move(junction));
}

template <AnyFanIn Junction, PlainSource Src>
auto fan_in(Junction junction, std::vector<Src> sources, Where where = Where::current()) {
  return detail::fan_in<Junction>({"source::fan_in", where}, std::move(sources), std::move(junction));
}

}  // namespace source

namespace graph {

/// As `flow::fan_in`, for ports that are given one by one, or as an array or a vector.
///
///     source::from_graph([](graph::Builder& g) {
///       return graph::fan_in(Larger{}, g.add(source::iota(1, 4)), g.add(source::from({3, 0, 5})));
///     })   // 3 2 5
///
/// Emits          what the junction does
/// Backpressures  when its output does, and an input that the junction does not ask
/// Completes      when the junction stops; fails when an input does
/// Cancels        all inputs as it ends
/// Holds          one element of each input
template <AnyFanIn Junction, class T, class... More>
auto fan_in(Junction junction, const Port<T>& first, const Port<More>&... more) {
  const detail::Junction ports{{"graph::fan_in"}, first};
  return ports.output(
      detail::fan_in<Junction>(ports.label, ports.inputs(first, more...), std::move(junction)));
}

template <AnyFanIn Junction>
auto fan_in(Junction junction, const Ports auto& inputs, Where where = Where::current()) {
  const detail::Junction ports{{"graph::fan_in", where}, inputs};
  return ports.output(detail::fan_in<Junction>(ports.label, ports.inputs(inputs), std::move(junction)));
}

}  // namespace graph

}  // namespace penstock
