#pragma once

#include <penstock/graph/fan_in.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <string>
#include <utility>
#include <vector>

namespace penstock {

namespace detail {

/// Takes the least element, and among equals that of the earliest input.
template <class T, class Less>
class MergeSorted : public FanIn<T> {
 public:
  using Input = T;

  static constexpr bool stateless = true;

  explicit MergeSorted(Less less) : less_(std::move(less)) {}

  static void materialize(const Materializer& materializer) {
    const bool supervised = materializer.attributes && materializer.attributes->decider;
    require(!supervised || std::same_as<Less, std::less<>>,
            "merge_sorted with a comparison of its own cannot be supervised, as a throw would not say "
            "which element to skip; supervise the stages around it");
  }

  PENSTOCK_INLINE Ack ready(auto& inputs, auto& next) {
    if (!next.wants() || !(heap_.empty() ? fill(inputs) : refill(inputs))) {
      return inputs.all_spent() ? Ack::stop : Ack::pause;
    }
    push_wanted(next, heap_.front()->take());
    return Ack::more;
  }

 private:
  bool fill(auto& inputs) {
    if (!inputs.template ask_all<true>()) return false;
    inputs.each([&](InputOf<T>& input) { input.has() ? heap_.push_back(&input) : void(); });
    for (std::size_t i = heap_.size(); i-- > 0;) sink_from(i);
    return !heap_.empty();
  }

  // Only the input that gave the last element lacks one.
  PENSTOCK_INLINE bool refill(auto& inputs) {
    if (!inputs.visit(heap_.front()->index(),
                      [](auto& input) PENSTOCK_INLINE_LAMBDA { return input.ask(); })) {
      if (!heap_.front()->completed()) return false;
      heap_.front() = heap_.back();
      heap_.pop_back();
      if (heap_.empty()) return false;
    }
    sink_from(0);
    return true;
  }

  // The standard heap cannot replace its top in one pass.
  PENSTOCK_INLINE void sink_from(std::size_t at) {
    for (std::size_t child = 2 * at + 1; child < heap_.size(); at = child, child = 2 * at + 1) {
      if (child + 1 < heap_.size() && precedes(*heap_[child + 1], *heap_[child])) ++child;
      if (precedes(*heap_[at], *heap_[child])) return;
      std::swap(heap_[at], heap_[child]);
    }
  }
  PENSTOCK_INLINE bool precedes(const InputOf<T>& a, const InputOf<T>& b) {
    return a.index() < b.index() ? !std::invoke(less_, b.peek(), a.peek())
                                 : static_cast<bool>(std::invoke(less_, a.peek(), b.peek()));
  }

  Less less_;
  std::vector<InputOf<T>*> heap_;
};

template <class In, class Other, class Less>
struct SortedOfTwo : MergeSorted<std::common_type_t<In, Other>, Less> {
  using SortedOfTwo::MergeSorted::MergeSorted;
};

template <class In, bool Aloud, class Src, class Less>
auto needs(WithUpstream<SortedOfTwo, Src, Less>* /*stage*/) {
  PENSTOCK_NEED(
      "flow::merge_sorted: both streams must emit one type, or types that convert to one without loss",
      PassAsOne<In, ElementOf<Src>>)
  PENSTOCK_NEED("flow::merge_sorted: the elements have no operator<; pass a comparison",
                !std::same_as<Less, std::less<>> || std::predicate<Less&, const ElementOf<Src>&, const In&>)
  PENSTOCK_NEED_PREDICATE("flow::merge_sorted", "the comparison", "(element, element)", Less,
                          const ElementOf<Src>&, const In&)
  return Met{};
}

template <class T, class F>
class MergeSequence : public FanIn<T> {
 public:
  explicit MergeSequence(F number_of) : number_of_(std::move(number_of)) {}

  static void materialize(const Materializer& materializer) {
    require(!materializer.attributes || !materializer.attributes->decider,
            "merge_sequence cannot be supervised, as it can skip no element");
  }

  Ack ready(auto& inputs, auto& next) {
    if (inputs.all_spent()) return Ack::stop;
    if (!next.wants()) return Ack::pause;
    counted_.resize(inputs.size());
    for (; inputs.first_in_line() != nullptr; inputs.leave_line())
      count(inputs[inputs.first_in_line()->index()]);
    if (heads_.empty() || heads_.top().first > expected_) {
      if (answered_ < inputs.size() || inputs.failure()) return Ack::pause;
      if (heads_.empty()) return Ack::stop;
      throw Error{"merge_sequence expected element " + std::to_string(expected_) + ", which no input has"};
    }
    if (heads_.top().first < expected_) refuse(heads_.top().first);
    auto& due = inputs[heads_.top().second];
    heads_.pop();
    counted_[due.index()] = false;
    --answered_;
    ++expected_;
    inputs.join_line(due);
    next.push(due.take());
    return Ack::more;
  }

  void persist(Archive& archive) { archive(expected_); }

 private:
  using Head = std::pair<std::uint64_t, std::size_t>;  // the number of an input's element, and the input

  void count(auto& input) {
    if (counted_[input.index()] || !(input.ask() || input.spent())) return;
    counted_[input.index()] = true;
    ++answered_;
    if (!input.has()) return;
    const auto number = std::invoke(number_of_, std::as_const(input).peek());
    if (std::cmp_less(number, 0)) refuse(number);
    heads_.emplace(number, input.index());
  }

  [[noreturn]] void refuse(auto number) const {
    throw Error{"merge_sequence expected element " + std::to_string(expected_) + " or a later one, not " +
                std::to_string(number)};
  }

  F number_of_;
  std::uint64_t expected_ = 0;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads_;
  std::vector<bool> counted_;  // for each input, whether it has an element or is spent
  std::size_t answered_ = 0;   // how many do or are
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
/// Holds          one element of each input
/// Pekko          mergeSorted
template <AnySource Src, std::copy_constructible Less = std::less<>>
auto merge_sorted(Src other, Less less = {}, Where where = Where::current()) {
  return detail::with_upstream<detail::SortedOfTwo, Less>({"flow::merge_sorted", where}, std::move(other),
                                                          std::move(less));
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
template <Ports R, std::move_constructible Less = std::less<>,
          class T = typename std::ranges::range_value_t<R>::Output>
Port<T> merge_sorted(const R& ports, Less less = {}, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(T)
  PENSTOCK_NEED_PREDICATE("graph::merge_sorted", "the comparison", "(element, element)", Less, const T&,
                          const T&)
  {
    const detail::Junction junction{{"graph::merge_sorted", where}, ports};
    return junction.output(detail::fan_in<detail::MergeSorted<T, Less>>(
        junction.label, junction.inputs(ports), std::move(less)));
  }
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
template <Ports R, std::move_constructible F, class T = typename std::ranges::range_value_t<R>::Output>
Port<T> merge_sequence(const R& ports, F number_of, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(T)
  PENSTOCK_NEED_FUNCTION("graph::merge_sequence", "the function", "(element)", F, const T&)
  PENSTOCK_NEED("graph::merge_sequence: the function must return an integer",
                std::integral<detail::ResultOf<F, const T&>>)
  {
    const detail::Junction junction{{"graph::merge_sequence", where}, ports};
    return junction.output(detail::fan_in<detail::MergeSequence<T, F>>(junction.label, junction.inputs(ports),
                                                                       std::move(number_of)));
  }
}

}  // namespace graph
}  // namespace penstock
