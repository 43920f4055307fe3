#pragma once

#include <penstock/core/inner.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/stages/sequence.hpp>

#include <type_traits>
#include <utility>

namespace penstock::detail {

/// When a second source has its turn.
enum class Joining { after, after_lazily, before, if_empty };
template <Joining How>
using Joins = std::integral_constant<Joining, How>;

template <class In, class Src, class How>
struct JoinSource : Stage<In, In> {
  static constexpr bool keeps_elements = false;
  static constexpr bool takes_arrivals = !Inner<Src>::is_bare;

  static constexpr bool lazy = How::value == Joining::after_lazily && PlainSource<Src>;
  static constexpr bool opens_sources = lazy;

  Src source;
  Inner<Src> other{};
  bool its_turn = How::value == Joining::before;
  bool had_element = false;
  std::weak_ptr<Remains> upstream{};

  MaterializedOf<Src> materialize([[maybe_unused]] Materializer& materializer) {
    if constexpr (lazy) {
      upstream = materializer.remains_of_upstream();
      return {};
    } else {
      return other.prepare(materializer, source);
    }
  }
  void start([[maybe_unused]] Context& context) {
    if constexpr (!lazy) other.start(context, AtShutdown::cut_short);
  }

  Ack push(In&& element, auto& next) {
    if constexpr (How::value == Joining::if_empty) {
      if (!std::exchange(had_element, true)) other.reset();
    }
    return next.push(std::move(element));
  }
  void complete(auto& /*next*/) {
    if constexpr (How::value != Joining::before) its_turn = !had_element;
  }

  [[nodiscard]] bool holding() const { return its_turn; }

  Ack ready(auto& next) {
    if (!its_turn) return next.ready();
    if (lazy && !other.is_open() && next.wants() && has_gone(upstream, next.context())) {
      other.open(next.context(), source, AtShutdown::cut_short);
    }
    other.forward(next);
    if (!other.done()) return Ack::pause;
    if (other.failure()) return next.fail(other.failure());
    its_turn = false;
    other.reset();
    return next.ready();
  }

  static std::size_t backlog() { return 0; }
  void persist(Archive& archive) {
    if (lazy)
      archive.refuse("starts a source later, whose state cannot be saved (join it with flow::concat)");
    // Otherwise its turn comes with upstream's completion, which a restored stage is told of again.
    archive(How::value == Joining::before ? its_turn : had_element);
  }
};

template <class In, bool Aloud, class Src, class How>
auto needs(Generic<JoinSource, Src, How>* /*stage*/) {
  PENSTOCK_NEED_AS_ELEMENT("flow::concat, prepend or or_else", "what the other source emits", ElementOf<Src>,
                           In)
  return Met{};
}

template <class Src, Joining How>
using JoinPart = StagePart<true, true, Generic<JoinSource, Src, Joins<How>>, Src>;

template <Joining How, class Src>
auto join_source(const Label& label, Src source) {
  return flow::make<JoinSource, Src, Joins<How>>(label, std::move(source));
}

/// Erasing `first | concat(second)` gives a node of a `Sequence`, so that a loop of them stays flat.
template <class First, class Src, class How, class Keep, class T>
  requires(How::value != Joining::if_empty && PlainSource<Blueprint<First>> && PlainSource<Src> &&
           std::same_as<OutOf<First, void>, T> &&
           (std::same_as<Keep, KeepUsed> || std::same_as<Keep, KeepLeft>))
struct Flatten<Compose<First, StagePart<true, true, Generic<JoinSource, Src, How>, Src>, Keep>,
               Erased<void, T, NotUsed>> {
  static Sequence<T> of(Compose<First, JoinPart<Src, How::value>, Keep> both) {
    const Label label = both.second.label;
    Source<T> first = Blueprint<First>{std::move(both.first)};
    Source<T> second = both.second.recipe.get(label);
    if (How::value == Joining::before) std::swap(first, second);
    return {label, {std::move(first), std::move(second)}, How::value == Joining::after_lazily ? 1U : 2U};
  }
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Passes its input, then the elements of `other`, whose materialized value it has. `other` starts
/// with the stream, but unlike in Akka nothing is read from it early, and its failure waits for its
/// turn. Any number of these may be added to an erased `Source` in a loop.
///
///     source::iota(1, 3) | flow::concat(source::single(9))   // 1 2 9
///
/// Emits          the input, then `other`
/// Backpressures  when downstream does
/// Completes      when both have
/// Cancels        both, when downstream does or either fails
/// Holds          one run of `other`
/// Pekko          concat
/// Rx             concatWith
template <AnySource Src>
auto concat(Src other, Where where = Where::current()) {
  return detail::join_source<detail::Joining::after>({"flow::concat", where}, std::move(other));
}

/// As `concat`, but `other` starts only when the input has completed and there is
/// demand. If it has a materialized value, it starts with the stream so as to give that.
///
///     source::single(1) | flow::concat_lazy(source::single(2)) | flow::take(1)   // 1
///
/// Emits          the input, then `other`
/// Backpressures  when downstream does
/// Completes      when both have
/// Cancels        whichever is running, when downstream does
/// Holds          one run of `other`
/// Pekko          concatLazy
template <AnySource Src>
auto concat_lazy(Src other, Where where = Where::current()) {
  return detail::join_source<detail::Joining::after_lazily>({"flow::concat_lazy", where}, std::move(other));
}

/// Passes its input, then each of `others`, which start one at a time.
///
///     source::single(1) | flow::concat_all_lazy<int>({source::single(2), source::iota(3, 5)})   // 1 2 3 4
///
/// Emits          the input, then each source in turn
/// Backpressures  when downstream does
/// Completes      when all have
/// Cancels        whichever is running, when downstream does
/// Holds          the list, and one run
/// Pekko          concatAllLazy
template <Element T>
auto concat_all_lazy(std::vector<Source<T>> others, Where where = Where::current()) {
  const detail::Label label{"flow::concat_all_lazy", where};
  return detail::join_source<detail::Joining::after_lazily>(
      label, Source<T>{Blueprint{detail::Sequence<T>{label, std::move(others)}}});
}

/// Emits the elements of `other`, whose materialized value it has, and then its input. Nothing is
/// read from the input early, and its failure waits for its turn.
///
///     source::iota(1, 3) | flow::prepend(source::single(9))   // 9 1 2
///
/// Emits          `other`, then the input
/// Backpressures  until `other` has completed, and when downstream does
/// Completes      when both have
/// Cancels        both, when downstream does or `other` fails
/// Holds          one run of `other`
/// Pekko          prepend, prependLazy
/// Rx             startWith
template <AnySource Src>
auto prepend(Src other, Where where = Where::current()) {
  return detail::join_source<detail::Joining::before>({"flow::prepend", where}, std::move(other));
}

/// Passes its input, or, if that completes with no element, the elements of `other`, whose
/// materialized value it has. `other` starts with the stream; unlike in Akka, its failure counts
/// only if it is needed.
///
///     source::empty<int>() | flow::or_else(source::single(9))   // 9
///
/// Emits          the input, or else `other`
/// Backpressures  when downstream does
/// Completes      when the one that it emits does
/// Cancels        `other` at the input's first element; both when downstream does
/// Holds          one run of `other`
/// Pekko          orElse
/// Rx             switchIfEmpty
template <AnySource Src>
auto or_else(Src other, Where where = Where::current()) {
  return detail::join_source<detail::Joining::if_empty>({"flow::or_else", where}, std::move(other));
}

}  // namespace penstock::flow
