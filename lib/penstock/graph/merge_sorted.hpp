#pragma once

#include <penstock/graph/detail/junction.hpp>
#include <penstock/graph/detail/slotted.hpp>
#include <penstock/graph/detail/through.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace penstock {

namespace detail {

/// Takes the least element, and among equals that of the earliest input.
template <class Less>
struct LeastFirst {
  static constexpr bool needs_all = false;
  Less less;

  auto operator()(auto& inputs) {
    decltype(inputs.all.data()) least = nullptr;
    for (auto& input : inputs.all) {
      if (!input.slot) continue;
      if (least == nullptr || std::invoke(less, std::as_const(*input.slot), std::as_const(*least->slot))) {
        least = &input;
      }
    }
    return least->take();
  }
};

template <class Sources, class Less>
struct MergeSorted : Slotted<Sources, LeastFirst<Less>> {
  MergeSorted(Sources from, Less less) : MergeSorted::Slotted(std::move(from), {std::move(less)}) {}

  auto materialize(Materializer& materializer) {
    const bool supervised = materializer.attributes && materializer.attributes->decider;
    require(!supervised || std::same_as<Less, std::less<>>,
            "merge_sorted with a comparison of its own cannot be supervised, as a throw would not say "
            "which element to skip; supervise the stages around it");
    return MergeSorted::Slotted::materialize(materializer);
  }
};

template <class Sources, class Less>
auto sorted_merge(const Label& label, Sources sources, Less less) {
  return source::make<MergeSorted<Sources, Less>>(label, std::move(sources), std::move(less));
}

template <class Src, class Less>
struct MergeSortedWith {
  Label label;
  Src other;
  Less less;

  template <class Up>
    requires OfOneKind<Up, Src> && std::predicate<Less&, const ElementOf<Src>&, const ElementOf<Up>&>
  auto operator()(Up upstream) const {
    return sorted_merge(label, listed(std::move(upstream), other), less);
  }
};

template <class T, class F>
struct MergeSequence : FanIn<std::vector<Source<T>>, T> {
  F number_of;
  std::uint64_t expected = 0;

  MergeSequence(std::vector<Source<T>> from, F f)
      : MergeSequence::FanIn(std::move(from)), number_of(std::move(f)) {}

  void start(Context& context) {
    require(!context.supervised(), "merge_sequence cannot be supervised, as it can skip no element");
    MergeSequence::FanIn::start(context);
  }

  Ack ready(auto& next) {
    while (next.ready() != Ack::stop) {
      const SlotSurvey slots = fill_slots(this->inputs, next.ready(), false);
      auto* const due = find_due();
      if (due == nullptr) {
        if (slots.failure != nullptr) return next.fail(*slots.failure);
        if (slots.all_spent()) return Ack::stop;
        if (slots.some_awaited) break;
        throw Error{"merge_sequence expected element " + std::to_string(expected) + ", which no input has"};
      }
      if (!next.wants()) break;
      ++expected;
      next.push(due->take());
      if (!next.context().keep_going()) break;
    }
    return Ack::pause;
  }

 private:
  JunctionInput<Source<T>>* find_due() {
    for (auto& input : this->inputs.all) {
      if (!input.slot) continue;
      const auto number = std::invoke(number_of, std::as_const(*input.slot));
      if (std::cmp_equal(number, expected)) return &input;
      if (std::cmp_less(number, expected)) {
        throw Error{"merge_sequence expected element " + std::to_string(expected) + " or a later one, not " +
                    std::to_string(number)};
      }
    }
    return nullptr;
  }
};

}  // namespace detail

namespace flow {

/// Merges upstream and `other`, which must each be sorted by `less`, into one sorted stream.
/// Among equal elements, upstream's come first. With a `less` of one's own it refuses supervision.
///
///     source::from(std::vector{1, 4, 5}) | flow::merge_sorted(source::iota(2, 4))   // 1 2 3 4 5
///
/// Emits          when each input has an element or has completed
/// Backpressures  when downstream does, and the input that is ahead
/// Completes      when both inputs have
/// Cancels        both inputs when downstream does
/// Holds          two elements of upstream and one of `other`
/// Pekko          mergeSorted
template <AnySource Src, std::copy_constructible Less = std::less<>>
auto merge_sorted(Src other, Less less = {}, Where where = Where::current()) {
  const Label label{"flow::merge_sorted", where};
  return detail::flow_through(label,
                              detail::MergeSortedWith<Src, Less>{label, std::move(other), std::move(less)});
}

}  // namespace flow

namespace graph {

/// Merges `ports`, which must each be sorted by `less`, as `flow::merge_sorted` does.
///
///     source::from_graph([](graph::Builder& g) {
///       return graph::merge_sorted(std::array{g.add(source::iota(2, 4)), g.add(source::iota(1, 3))});
///     })   // 1 2 2 3
///
/// Emits          when each input has an element or has completed
/// Backpressures  when its output does, and the inputs that are ahead
/// Completes      when all inputs have
/// Cancels        all inputs when its output does
/// Holds          one element of each input
/// Pekko          MergeSorted
template <Ports R, class Less = std::less<>, class T = typename std::ranges::range_value_t<R>::Output>
  requires std::predicate<Less&, const T&, const T&>
Port<T> merge_sorted(const R& ports, Less less = {}, Where where = Where::current()) {
  const detail::Junction junction{{"graph::merge_sorted", where}, ports};
  return junction.output(detail::sorted_merge(junction.label, junction.inputs(ports), std::move(less)));
}

/// Puts back in order a stream that was numbered from 0 and then spread over `ports`. It fails on a
/// gap or a repeated number, and refuses supervision.
///
///     source::from_graph([](graph::Builder& g) {
///       auto parts = graph::partition<2>(g.add(source::iota(0, 5)), [](int x) { return x % 2; });
///       return graph::merge_sequence(parts, [](int x) { return x; });
///     })   // 0 1 2 3 4
///
/// Emits          when an input has the element whose `number_of` is next
/// Backpressures  when its output does, and the inputs that are ahead
/// Completes      when all inputs have
/// Cancels        all inputs when its output does
/// Holds          one element of each input
/// Pekko          MergeSequence
template <Ports R, class F, class T = typename std::ranges::range_value_t<R>::Output>
  requires std::integral<ResultOf<F, const T&>>
Port<T> merge_sequence(const R& ports, F number_of, Where where = Where::current()) {
  const detail::Junction junction{{"graph::merge_sequence", where}, ports};
  return junction.output(source::make<detail::MergeSequence<T, F>>(junction.label, junction.inputs(ports),
                                                                   std::move(number_of)));
}

}  // namespace graph
}  // namespace penstock
