#pragma once

// The way into a `TimeScope`, and out of it.

#include <penstock/core/operator.hpp>
#include <penstock/core/time/time_scope.hpp>
#include <penstock/graph/detail/edge_ends.hpp>

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// Moves a scope's clock to the time of each element, and then gives that to `Links`, the scope's first.
template <class T, class Links>
class Pacer : public EdgeWriter<Timed<T>> {
 public:
  static constexpr bool waits_for_event_time = true;
  static constexpr bool restarts_when_ended = true;  // or its scope would never begin
  static constexpr bool same_in_all_shards = true;

  Pacer(const std::shared_ptr<Edge<T>>& edge, std::shared_ptr<TimeScope> scope, std::shared_ptr<AnyEdge> exit)
      : EdgeWriter<Timed<T>>({edge}), edge_(edge.get()), scope_(std::move(scope)), exit_(std::move(exit)) {}

  void start(Context& context) {
    this->outputs.start(context);
    scope_->start_pacing(context);
    if (scope_->has_begun()) exit_.reset();
    if (exit_) exit_->start_writing(context, nullptr);
  }
  void end(const std::exception_ptr& cause) {
    leave_exit();
    scope_->stop_pacing();
    this->outputs.close(cause);
  }
  [[nodiscard]] bool holding() const { return held_.has_value(); }
  [[nodiscard]] std::size_t backlog() const { return held_ ? 1 : 0; }
  void persist(Archive& archive) {
    scope_->persist(archive);
    archive.elements(held_);
  }

  PENSTOCK_INLINE Ack push(Timed<T>&& element, auto& next) {
    if (likely(element.value && edge_->wanted() && !next.context().chain().budget->interrupted()) &&
        likely(scope_->hop_to(element.moment, element.ahead))) {
      if (likely(give(*element.value))) return Ack::more;
    } else {
      held_.emplace(std::move(element));
    }
    return next.apart([&](auto& own) { return ready(own); });
  }

  [[gnu::noinline]] Ack ready(auto& next) {
    if (!scope_->has_begun()) {
      if (!held_) return exit_ ? demand_of_exit(next) : Ack::more;
      leave_exit();
      scope_->begin(held_->moment.time);
    }
    const bool has_element = held_ && held_->value;
    if (held_ && !deliver()) return edge_->stopped() ? next.fail(edge_->cause()) : Ack::pause;
    if (edge_->stopped()) return next.fail(edge_->cause());
    if (!scope_->wants_mark()) return Ack::more;
    if (has_element) {
      next.context().wake();  // a mark now would hold the next element up, and so follow that one too
    } else if (scope_->advance_to(scope_->moment())) {
      scope_->send_mark();
    }
    return Ack::more;
  }

 private:
  PENSTOCK_INLINE bool give(T& element) {
    if constexpr (std::is_same_v<Links, Seam<T>>) {
      return edge_->give(std::move(element));
    } else {
      return edge_->template give_to<Links>([&]()
                                                PENSTOCK_INLINE_LAMBDA -> T&& { return std::move(element); });
    }
  }

  bool deliver() {
    // A mark that changes nothing must not wait for demand, or the ending behind it would too.
    if (!held_->value && held_->moment.time <= scope_->present && scope_->is_held() &&
        !scope_->has_followers()) {
      held_.reset();
      return true;
    }
    // A flow that refuses an element gets it later, so its moment has not come yet.
    const Moment before{held_->moment.time, held_->value ? 0 : held_->moment.count};
    if (edge_->stopped() || !scope_->advance_to(before)) return false;
    if (!held_->value) {
      scope_->send_mark();
    } else if (edge_->demand(false) == Ack::more) {
      scope_->arrive(held_->moment, held_->ahead);
      edge_->give(std::move(*held_->value));
    } else {
      scope_->run_ahead();
      return false;
    }
    held_.reset();
    return true;
  }

  /// Until the first element has set the clock, the flow has not started, and cannot pass demand on.
  Ack demand_of_exit(auto& next) {
    const Ack demand = exit_->demand(false);
    return demand == Ack::stop ? next.fail(exit_->cause()) : demand;
  }
  void leave_exit() {
    if (exit_) std::exchange(exit_, nullptr)->forget_writer();
  }

  Edge<T>* edge_;
  std::shared_ptr<TimeScope> scope_;
  std::shared_ptr<AnyEdge> exit_;
  std::optional<Timed<T>> held_;
};

/// Has `next` run in the materializer's present scope, and returns the link of its pacer, whose own clock is
/// `outside`. `exit` is the edge by which elements leave the scope, if there is one.
template <class T, class Next>
auto build_pacer(Materializer& materializer, const Label& label, Next next, Materializer::Timing outside,
                 std::shared_ptr<AnyEdge> exit) {
  using Links = decltype(links_of(next));
  const auto edge = std::make_shared<Edge<T>>();
  std::optional<NotUsed> none;
  auto reader = edge_source(label, edge).part().template build<void>(materializer, std::move(next), none);
  materializer.scope_takes_disorder = materializer.downstream.takes_disorder;
  materializer.cut(Seam<void>(std::move(reader)));
  auto scope = std::exchange(materializer.timing, std::move(outside)).clock.scope;
  return edge_sink<Pacer<T, Links>>(label, edge, std::move(scope), std::move(exit))
      .part()
      .template build<Timed<T>>(materializer, ChainEnd{}, none);
}

/// The last stage of a scope. The clock stands still while it has no demand, so the consumer's pace does not
/// change the result.
template <class T>
class ScopeExit : public IntoEdge<T> {
 public:
  using IntoEdge<T>::IntoEdge;

  void start(Context& context) {
    IntoEdge<T>::start(context);
    hold_.start(context);
  }
  Ack ready(auto& next) { return note(IntoEdge<T>::ready(next)); }
  PENSTOCK_INLINE Ack push(T&& element, auto& next) {
    return note(IntoEdge<T>::push(std::move(element), next));
  }

 private:
  PENSTOCK_INLINE Ack note(Ack answer) {
    hold_.set(answer == Ack::pause);
    return answer;
  }

  EventClock::Hold hold_;
};

/// Gives each element of a scope its moment, and passes the scope's marks on.
template <class T>
class Stamp : public Stage<T, Timed<T>> {
 public:
  static constexpr bool stateless = true;

  void start(Context& context) {
    scope_ = context.chain().scope().get();
    follower_.start(*scope_, context);
  }
  Ack push(T&& element, auto& next) { return next.push(Timed<T>{scope_->moment(), {}, std::move(element)}); }
  Ack ready(auto& next) {
    if (!next.wants() || !std::exchange(follower_.has_mark, false)) return next.ready();
    const TimePoint alarm = scope_->next_alarm();
    const Moment moment = scope_->moment();
    return next.push(Timed<T>{moment, alarm == TimePoint::max() ? Duration::max() : alarm - moment.time});
  }

 private:
  TimeScope* scope_ = nullptr;
  EventClock::Follower follower_;
};

enum class Pacing : unsigned char {
  alone,       ///< on event time, and its results leave that
  shard,       ///< on event time, and its results are `Timed`
  live_shard,  ///< the same on the runtime's clock
};

/// Runs the flow `P` in a scope of its own, on `Timed` elements.
template <class P>
struct Paced {
  static constexpr bool inlet = true;
  static constexpr bool outlet = true;

  template <class In, class T = typename decltype(In::value)::value_type>
    requires Accepts<P, T>
  struct Through : Gives<OutOf<P, T>, MatOf<P, T>> {
    using Element = T;
    static constexpr ViewUse views{.keeps = HoldsView<T>, .dangles = view_use_of<P, T>().dangles};
  };
  template <class In>
    requires requires { typename Through<In>; }
  struct On : Through<In> {};

  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<typename On<In>::Mat>& value) const {
    using T = typename On<In>::Element;
    using Out = typename On<In>::Out;
    const auto exit = std::make_shared<Edge<Out>>();
    std::optional<NotUsed> none;
    materializer.cut(Seam<void>(
        edge_source(label, exit).part().template build<void>(materializer, std::move(next), none)));

    const bool is_live = pacing == Pacing::live_shard;
    auto scope = std::make_shared<TimeScope>();
    scope->takes_parallel_actor = pacing != Pacing::alone;
    auto outside = std::exchange(materializer.timing, {{std::move(scope), !is_live}});
    const Scoped main_line{materializer.downstream.is_main_line, pacing == Pacing::alone};
    const auto last = edge_sink<ScopeExit<Out>>(label, exit);
    ChainEnd end;
    Later<typename decltype(last)::Part, Out, ChainEnd> tail{last.part(), materializer, end, none};
    return build_pacer<T>(materializer, label, Later<P, T, decltype(tail)>{flow, materializer, tail, value},
                          std::move(outside), exit);
  }

  Label label;
  P flow;
  Pacing pacing;
};

template <class In, bool Aloud, class P>
auto needs(Paced<P>* /*part*/) {
  PENSTOCK_NEED_ACCEPTED(P, typename decltype(In::value)::value_type)
  return Met{};
}

/// `flow` as one shard of many, here or on another node: it takes and gives `Timed` elements.
template <AnyFlow Flw>
auto as_shard(const Label& label, const Flw& flow, bool on_event_time) {
  auto stamped = flow.via(flow::make<Stamp>(label));
  return Blueprint{Paced<typename decltype(stamped)::Part>{
      label, std::move(stamped).part(), on_event_time ? Pacing::shard : Pacing::live_shard}};
}

}  // namespace penstock::detail
