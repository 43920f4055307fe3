#pragma once

// Runs copies of a flow on other actors or nodes, each on a clock of its own, and merges their results by
// moment. A router gives each element to one shard, and time marks to all, so a quiet shard holds nothing up.

#include <penstock/core/stages/key.hpp>
#include <penstock/flow/boundary.hpp>
#include <penstock/graph/fan_in.hpp>
#include <penstock/hot/detail/paced.hpp>

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

namespace penstock::detail {

/// What the two ends share where the stages after the shards read the router's clock. That clock then waits
/// for the shards to answer each element and each of their alarms.
struct ShardLockstep {
  Moment asked;
  bool has_ended = false;              ///< the router has
  TimePoint alarm = TimePoint::max();  ///< the earliest of any shard, as of their last answer
  Waker router;
  Waker receiver;
};

/// A shard may fail after it has stopped taking input, and then only the merge sees that. It tells the
/// router.
struct ShardFailure {
  std::exception_ptr cause;
  Waker router;
};

/// `ShardRouter`, as far as it does not depend on types.
class Routing {
 public:
  explicit Routing(std::shared_ptr<ShardLockstep> lockstep) : lockstep_(std::move(lockstep)) {}

  void start(Context& context, std::size_t shards);
  void end() const;

  /// The moment of the next element.
  PENSTOCK_INLINE Moment count(const Context& context) {
    if (!has_news_) note_news(context);
    return {time_ != nullptr ? time_->present : TimePoint{}, ++count_};
  }
  [[nodiscard]] PENSTOCK_INLINE Duration ahead() const {
    return time_ != nullptr ? time_->ahead : Duration{};
  }

  /// Finds out whether a new mark is due, as it is when a shard is full: its results may wait for the others.
  void review(Context& context, bool is_blocked);
  /// Returns the mark that a shard has yet to be given, if any, and takes it to have been.
  std::optional<Moment> take_mark(std::size_t shard);

  void persist(Archive& archive) { archive(count_); }

  EventClock::Hold hold;

 private:
  void note_news(const Context& context);

  const EventTime* time_ = nullptr;
  std::uint64_t count_ = 0;
  bool has_news_ = false;
  Moment mark_;
  std::vector<Moment> marked_;
  EventClock::Follower follower_;
  std::shared_ptr<ShardLockstep> lockstep_;
};

/// `Choose(element, shards)` gives the shard of an element.
template <class In, class Choose>
class ShardRouter : public EdgeWriter<In> {
 public:
  static constexpr bool waits_for_event_time = true;

  ShardRouter(Edges edges, Choose choose, std::shared_ptr<ShardLockstep> lockstep,
              std::shared_ptr<ShardFailure> failure)
      : EdgeWriter<In>(std::move(edges)),
        choose_(std::move(choose)),
        routing_(std::move(lockstep)),
        failure_(std::move(failure)) {}

  void start(Context& context) {
    this->outputs.start(context);
    routing_.start(context, this->outputs.size());
    failure_->router = context.passive_waker();
  }
  void end(const std::exception_ptr& cause) {
    // All end at one moment, however long ago each had an element.
    if (context_ != nullptr) routing_.review(*context_, true);
    send_marks(true);
    routing_.end();
    this->outputs.close(cause);
  }

  void persist(Archive& archive) { routing_.persist(archive); }

  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    Edge<Timed<In>>& edge = shard(choose_(std::as_const(element), this->outputs.size()));
    if (likely(edge.give({routing_.count(next.context()), routing_.ahead(), std::move(element)})))
      return Ack::more;
    return next.apart([&](auto& own) { return ready(own); });
  }

  [[gnu::noinline]] Ack ready(auto& next) {
    context_ = &next.context();
    AnyOutputs& shards = this->outputs;
    if (failure_->cause) return next.fail(failure_->cause);
    if (shards.is_over(false) || shards.cause()) return next.fail(shards.cause());
    routing_.review(next.context(), shards.tally.full != 0);
    send_marks(false);
    const Ack answer = shards.demand(false);
    shards.tally.waits = true;  // for a shard that is owed a mark
    routing_.hold.set(answer == Ack::pause);
    return answer;
  }

 private:
  Edge<Timed<In>>& shard(std::size_t index) { return this->outputs.template at<Timed<In>>(index); }

  void send_marks(bool even_unasked) {
    for (std::size_t i = 0; i < this->outputs.size(); ++i) {
      if (even_unasked ? shard(i).stopped() : !shard(i).wanted()) continue;
      if (const auto moment = routing_.take_mark(i)) shard(i).give({*moment});
    }
  }

  Choose choose_;
  Routing routing_;
  std::shared_ptr<ShardFailure> failure_;
  Context* context_ = nullptr;
};

/// Merges the shards' results by moment. It passes on a mark once all have got that far.
template <class T>
class MergeShards : public FanIn<Timed<T>> {
 public:
  static constexpr bool delays_failures = true;  // the router ends the others
  static constexpr bool stateless = true;        // a router that starts marks the time anew

  explicit MergeShards(std::shared_ptr<ShardFailure> failure) : failure_(std::move(failure)) {}

  Ack ready(auto& inputs, auto& next) {
    if (inputs.all_spent()) return Ack::stop;
    if (!next.wants()) return Ack::pause;
    shards_.resize(inputs.size());
    std::optional<std::size_t> first;
    Shard hindmost{{TimePoint::max(), 0}};  // of those that show no element
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      auto& input = inputs[i];
      while (input.ask() && !input.peek().value) {
        const Timed<T> mark = input.take();
        shards_[i] = {mark.moment,
                      mark.ahead == Duration::max() ? TimePoint::max() : mark.moment.time + mark.ahead};
      }
      if (input.has()) {
        if (!first || input.peek().moment < inputs[*first].peek().moment) first = i;
      } else if (!input.spent()) {
        hindmost = {std::min(hindmost.done, shards_[i].done), std::min(hindmost.alarm, shards_[i].alarm)};
      }
    }
    if (inputs.may_have_failed() && !failure_->cause) {
      failure_->cause = inputs.failure();
      if (failure_->cause) failure_->router.wake();
    }

    if (first && inputs[*first].peek().moment <= hindmost.done) {
      next.push(inputs[*first].take());
    } else if (marked_ < hindmost.done && !inputs.all_spent()) {
      marked_ = hindmost.done;
      next.push(Timed<T>{
          marked_, hindmost.alarm == TimePoint::max() ? Duration::max() : hindmost.alarm - marked_.time});
    } else {
      return inputs.all_spent() ? Ack::stop : Ack::pause;
    }
    return Ack::more;
  }

 private:
  struct Shard {
    Moment done;
    TimePoint alarm = TimePoint::max();
  };

  std::shared_ptr<ShardFailure> failure_;
  std::vector<Shard> shards_;
  Moment marked_;
};

/// Emits the merged results on the router's clock. `lockstep` is null if that is not event time.
template <class T>
class ShardResults : public Stage<Timed<T>, T> {
 public:
  static constexpr bool waits_for_event_time = true;

  explicit ShardResults(std::shared_ptr<ShardLockstep> lockstep) : lockstep_(std::move(lockstep)) {}

  void start(Context& context) {
    if (!lockstep_) return;
    lockstep_->receiver = context.passive_waker();
    hold_.start(context);
  }
  [[nodiscard]] bool holding() const { return early_.has_value(); }
  [[nodiscard]] std::size_t backlog() const { return early_ ? 1 : 0; }
  void persist(Archive& archive) { archive.elements(early_); }

  Ack push(Timed<T>&& result, auto& next) {
    if (result.value) {
      early_.emplace(std::move(result));
    } else if (lockstep_) {
      answered_ = result.moment;
      const TimePoint alarm =
          result.ahead == Duration::max() ? TimePoint::max() : answered_.time + result.ahead;
      if (std::exchange(lockstep_->alarm, alarm) != alarm) lockstep_->router.wake();
    }
    return ready(next);
  }

  Ack ready(auto& next) {
    // Once their input has ended the shards run their time out, and so get ahead.
    if (early_ && next.wants() && (!lockstep_ || next.context().reached(early_->moment.time))) {
      next.push(*std::move(std::exchange(early_, std::nullopt)->value));
    }
    const bool takes_more = !early_ && next.wants();
    if (lockstep_) hold_.set(takes_more && (lockstep_->has_ended || answered_ < lockstep_->asked));
    return takes_more ? Ack::more : Ack::pause;
  }

 private:
  std::shared_ptr<ShardLockstep> lockstep_;
  std::optional<Timed<T>> early_;
  Moment answered_;
  EventClock::Hold hold_;
};

/// The results of a shard, as a source. It is on nobody's clock but its own.
template <class In, class Out>
struct OneShard {
  static constexpr bool inlet = false;
  static constexpr bool outlet = true;
  template <class>
  struct On : Gives<Timed<Out>, NotUsed> {};

  template <class, class Next>
  auto build(Materializer& materializer, Next next, std::optional<NotUsed>& value) const {
    const Scoped on_its_own{materializer.timing, {}};
    const Scoped in_shard{materializer.shard, &place};
    materializer.scope_takes_disorder = false;
    const auto whole = edge_source(label, edge) | flow.async();
    return whole.part().template build<void>(materializer, std::move(next), value);
  }

  std::shared_ptr<Edge<Timed<In>>> edge;
  Flow<Timed<In>, Timed<Out>> flow;
  Label label;
  ShardPlace place;
};

/// The shards of a flow. `Shards` says what they are:
///
///     template <class In> using Out = ...;       // of the flow
///     std::size_t count() const;                 // asked once for each run
///     template <class In> auto make(std::size_t index, bool on_event_time) const;  // a flow of `Timed`
///     elements
template <class Choose, class Shards>
struct Sharded {
  static constexpr bool inlet = true;
  static constexpr bool outlet = true;

  template <class In>
    requires Meets<Sharded, In> && std::invocable<Choose&, const In&, std::size_t> &&
             requires { typename Shards::template Out<In>; }
  struct On : Gives<typename Shards::template Out<In>, NotUsed> {
    static constexpr ViewUse views{.keeps = HoldsView<In>};
  };

  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<NotUsed>& value) const {
    using Out = typename On<In>::Out;
    const bool on_event_time = materializer.timing.clock.is_event_time;
    Edges edges;
    std::vector<Source<Timed<Out>>> results;
    const std::string group = materializer.name_shards(label);
    for (std::uint32_t i = 0, count = static_cast<std::uint32_t>(shards.count()); i < count; ++i) {
      const auto edge = std::make_shared<Edge<Timed<In>>>();
      edges.push_back(edge);
      results.push_back(Blueprint{
          OneShard<In, Out>{edge, shards.template make<In>(i, on_event_time), label, {group, i, count}}});
    }
    const auto failure = std::make_shared<ShardFailure>();
    const Source<Timed<Out>> merged = fan_in<MergeShards<Out>>(label, std::move(results), failure);

    Seam<Out> rest{std::move(next)};
    const Materializer::Place home = materializer.place;
    std::shared_ptr<ShardLockstep> lockstep;
    if (on_event_time && materializer.downstream.is_main_line) {
      // All that follows gets a clock of its own, which lags behind the router's.
      Materializer::Timing upstream{materializer.timing.clock};
      materializer.move_into(std::make_shared<TimeScope>());
      auto pacer = build_pacer<Out>(materializer, label, std::move(rest), {}, nullptr);
      materializer.cut(Seam<void>(merged.part().template build<void>(materializer, std::move(pacer), value)));
      materializer.timing = std::move(upstream);
    } else {
      if (on_event_time) lockstep = std::make_shared<ShardLockstep>();
      const auto plain =
          merged.via(Blueprint{stage_part<true, true, Fixed<ShardResults<Out>>>(label, lockstep)});
      materializer.cut(Seam<void>(plain.part().template build<void>(materializer, std::move(rest), value)));
    }
    materializer.join(home, materializer.place);

    const bool takes_disorder = materializer.scope_takes_disorder;
    auto router =
        edge_sink<ShardRouter<In, Choose>>(label, std::move(edges), choose, std::move(lockstep), failure)
            .part()
            .template build<In>(materializer, ChainEnd{}, value);
    materializer.downstream.takes_disorder = takes_disorder;
    return router;
  }

  Label label;
  Choose choose;
  Shards shards;
};

}  // namespace penstock::detail
