#pragma once

// Flows that a second stream steers.

#include <penstock/core/inner.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/graph/detail/tupled.hpp>

#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

namespace penstock::detail {

/// Shutdown leaves the signal running for as long as upstream has elements.
template <class In, class Out, class Src>
struct Steered : Stage<In, Out> {
  Src source;
  Inner<Src> signal;
  std::optional<ElementOf<Src>> latest;

  explicit Steered(Src from) : source(std::move(from)) {}

  auto materialize(Materializer& materializer) {
    const Scoped kept{materializer.downstream.keeps_views, true};
    return signal.prepare(materializer, source);
  }
  void start(Context& context) { signal.start(context, Drain::outlasting()); }

  /// Polls the signal for one element, and returns whether one came.
  PENSTOCK_INLINE bool renew(Ack demand = Ack::more) {
    bool came = false;
    signal.poll(demand, [&](ElementOf<Src>&& element) {
      latest.emplace(std::move(element));
      came = true;
      return Ack::pause;
    });
    return came;
  }
  /// A signal that completes at shutdown, as a subject does, has said nothing.
  [[nodiscard]] bool ended(const Context& context) const {
    return signal.done() && (signal.failure() || !context.chain().run->draining());
  }
  PENSTOCK_INLINE bool fired(const Context& context) { return latest || renew() || ended(context); }
};

template <class In, class Src>
struct TakeUntilSignal : Steered<In, In, Src> {
  using TakeUntilSignal::Steered::Steered;

  static constexpr bool ends_for_good = true;

  Ack ready(auto& next) {
    if (!this->fired(next.context())) return next.ready();
    return next.fail(this->latest ? nullptr : this->signal.failure());
  }
  Ack push(In&& element, auto& next) {
    next.push(std::move(element));
    return ready(next);
  }

  static void persist(Archive& /*archive*/) {}
};

template <class In, class Src>
struct DropUntilSignal : Steered<In, In, Src> {
  using DropUntilSignal::Steered::Steered;

  static constexpr bool stateless = true;

  Ack ready(auto& next) {
    if (this->signal.is_open() && this->fired(next.context())) {
      if (!this->latest && this->signal.failure()) return next.fail(this->signal.failure());
      this->latest.reset();
      this->signal.reset();
    }
    return next.ready();
  }
  Ack push(In&& element, auto& next) {
    const Ack answer = ready(next);
    return answer == Ack::stop || this->signal.is_open() ? answer : next.push(std::move(element));
  }
};

template <class In, class Src, class F>
struct WithLatestFrom : Steered<In, ResultOf<F, In, const ElementOf<Src>&>, Src> {
  F f;

  WithLatestFrom(Src from, F combine) : WithLatestFrom::Steered(std::move(from)), f(std::move(combine)) {}

  Ack ready(auto& next) {
    catch_up(next.context());
    if (this->signal.failure()) return next.fail(this->signal.failure());
    if (this->latest) return next.ready();
    if (!this->signal.done()) return Ack::pause;
    if (!this->ended(next.context())) next.context().chain().mark_cut_short();
    return Ack::stop;
  }
  Ack push(In&& element, auto& next) {
    catch_up(next.context());
    return next.push(std::invoke(f, std::move(element), std::as_const(*this->latest)));
  }

  void persist(Archive& archive) {
    archive.calls<F, In, const ElementOf<Src>&>();
    archive(this->latest);
  }

 private:
  void catch_up(const Context& context) {
    constexpr std::size_t at_a_time = 1024;  // so that an endless signal does not starve upstream
    for (std::size_t taken = 0; taken < at_a_time && context.keep_going(0); ++taken) {
      if (!this->renew()) return;
    }
    context.wake();
  }
};

template <class In, bool Aloud, class Src, class F>
auto needs(Generic<WithLatestFrom, Src, F>* /*stage*/) {
  PENSTOCK_NEED(
      "flow::with_latest_from: the other source's elements must be copyable, or pass a function that only "
      "looks at them",
      !std::same_as<F, Tupled> || Copyable<ElementOf<Src>>)
  PENSTOCK_NEED_MAPPING("flow::with_latest_from", "the function", "(element, other element)", F, In,
                        const ElementOf<Src>&)
  return Met{};
}

template <class In, class Src>
struct GroupedUntilSignal : Steered<In, std::vector<In>, Src> {
  std::size_t most;
  std::vector<In> group;

  GroupedUntilSignal(Src from, std::size_t limit)
      : GroupedUntilSignal::Steered(std::move(from)), most(limit) {}

  Ack ready(auto& next) {
    const auto& boundary = this->signal;
    if (this->renew(next.ready())) {
      this->latest.reset();
      next.push(std::exchange(group, {}));
      next.context().wake();  // for the next boundary, after upstream has had its turn
    }
    if (!this->ended(next.context())) return next.ready();
    if (!boundary.failure()) complete(next);
    return next.fail(boundary.failure());
  }
  Ack push(In&& element, auto& next) {
    group.push_back(std::move(element));
    return group.size() == most ? next.push(std::exchange(group, {})) : Ack::more;
  }
  void complete(auto& next) {
    if (!group.empty()) next.push(std::move(group));
  }

  [[nodiscard]] std::size_t backlog() const { return group.size(); }
  void persist(Archive& archive) { archive(group); }
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Passes elements until `signal` emits or completes. The materialized value is that of `signal`.
///
///     source::tick(10ms) | flow::take_until(source::tick(35ms))   // 0 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does, or on the signal; fails when either input does
/// Cancels        both inputs as it ends
/// Holds          nothing
/// Rx             takeUntil(stream)
template <AnySource Src>
auto take_until(Src signal, Where where = Where::current()) {
  return make<detail::TakeUntilSignal, Src>({"flow::take_until", where}, std::move(signal));
}

/// Drops elements until `signal` emits or completes. The materialized value is that of `signal`.
///
///     source::tick(10ms) | flow::drop_until(source::tick(35ms)) | flow::take(2)   // 3 4
///
/// Emits          when upstream does, after the signal
/// Backpressures  when downstream does
/// Completes      when upstream does; fails when either input does
/// Cancels        `signal` after its first element; both inputs when downstream does
/// Holds          nothing
/// Rx             skipUntil(stream)
template <AnySource Src>
auto drop_until(Src signal, Where where = Where::current()) {
  return make<detail::DropUntilSignal, Src>({"flow::drop_until", where}, std::move(signal));
}

/// Pairs each element with the latest one of `other`, or emits `f` of the two. Where Rx drops the
/// elements that come before the first of `other`, here they wait for it.
///
///     source::iota(1, 3) | flow::with_latest_from(source::iota(11, 14))   // (1,13) (2,13)
///
/// Emits          when upstream does
/// Backpressures  when downstream does, and until `other` has emitted; never `other`
/// Completes      when upstream does, or when `other` does without an element; fails when either does
/// Cancels        both inputs as it ends
/// Holds          the latest element of `other`
/// Rx             withLatestFrom
template <AnySource Src, std::move_constructible F = detail::Tupled>
auto with_latest_from(Src other, F f = {}, Where where = Where::current()) {
  return make<detail::WithLatestFrom, Src, F>({"flow::with_latest_from", where}, std::move(other),
                                              std::move(f));
}

/// Collects elements, and emits them as a vector, which may be empty, whenever `boundary` emits.
/// A group that reaches `most` elements goes at once.
///
///     source::tick(10ms) | flow::take(5) | flow::grouped_until(source::tick(23ms), 100)
///     // [0 1] [2 3] [4]
///
/// Emits          when `boundary` does, or the group is full; and what is left at the end
/// Backpressures  both inputs when downstream does
/// Completes      when either input does
/// Cancels        both inputs as it ends
/// Holds          `most` elements
/// Rx             buffer(boundary)
template <AnySource Src>
auto grouped_until(Src boundary, Count most, Where where = Where::current()) {
  require(most.value > 0, "grouped_until needs room for at least one element");
  return make<detail::GroupedUntilSignal, Src>({"flow::grouped_until", where}, std::move(boundary),
                                               most.value);
}

}  // namespace penstock::flow
