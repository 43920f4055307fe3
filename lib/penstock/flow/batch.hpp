#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/accumulator.hpp>
#include <penstock/flow/detail/weight.hpp>

#include <cstddef>
#include <functional>

namespace penstock::detail {

template <class In, class Weigh, class Seeder, class Add>
struct Batch : Stage<In, ResultOf<Seeder, In>> {
  using Value = ResultOf<Seeder, In>;

  struct Weighed {
    Weighed(Value&& first, std::size_t its_weight) : value(std::move(first)), weight(its_weight) {}

    Value value;
    std::size_t weight;
  };

  std::size_t max_weight;
  Weigh weigh;
  Seeder seed;
  Add add;
  Fifo<Weighed> batches{};  // a second one has only the element that did not fit the first

  void start(Context& context) { require_copy_if_supervised<Value>(context); }
  [[nodiscard]] bool holding() const { return !batches.empty(); }
  void restart() { batches.clear(); }

  Ack ready(auto& next) {
    for (; holding() && next.wants(); batches.drop_front()) next.push(std::move(batches.front().value));
    return batches.size() < 2 ? Ack::more : Ack::pause;
  }

  Ack push(In&& element, auto& next) {
    const std::size_t weight = weigh_element(weigh, element);
    if (holding() && fits(weight)) {
      Weighed& batch = batches.front();
      batch.value = accumulated(batch.value, add, std::move(element), next.context().supervised());
      batch.weight += weight;
    } else if (next.wants()) {
      next.push(Value(std::invoke(seed, std::move(element))));
    } else {
      batches.emplace(Value(std::invoke(seed, std::move(element))), weight);
    }
    return ready(next);
  }

  [[nodiscard]] bool fits(std::size_t weight) const {
    return weight <= max_weight && batches[0].weight <= max_weight - weight;
  }

  void persist(Archive& archive) {
    archive.calls<Add, Value, In>();
    archive.calls<Seeder, In>();
    const auto each = [&](auto member) {
      return [this, member](auto put) {
        for (std::size_t i = 0; i < batches.size(); ++i) put(batches[i].*member);
      };
    };
    archive.elements<Value>(each(&Weighed::value),
                            [&](Value&& value) { batches.emplace(std::move(value), 0); });
    std::size_t restored = 0;
    archive.elements<std::size_t>(each(&Weighed::weight), [&](std::size_t weight) {
      if (restored < batches.size()) batches[restored++].weight = weight;
    });
  }
};

template <class In, bool Aloud, class Weigh, class Seeder, class Add>
auto needs(Generic<Batch, Weigh, Seeder, Add>* /*stage*/) {
  PENSTOCK_NEED_WEIGHT("flow::batch_weighted", "the weight function", Weigh, In)
  PENSTOCK_NEED_MAPPING("flow::batch or conflate", "the seed function", "(element)", Seeder, In)
  PENSTOCK_NEED_ACCUMULATION("flow::batch or conflate", "the seed", Add, In, ResultOf<Seeder, In>)
  return Met{};
}

template <class Weigh, class Seeder, class Add>
auto batching(const Label& label, std::size_t max_weight, Weigh weigh, Seeder seed, Add add) {
  return flow::make<Batch, Weigh, Seeder, Add>(label, max_weight, std::move(weigh), std::move(seed),
                                               std::move(add));
}

}  // namespace penstock::detail

namespace penstock::flow {

/// While downstream is busy, combines up to `count` elements: the first becomes `seed(element)`,
/// and each later one gives `add(batch, element)`. A fast downstream gets batches of one.
///
///     source::iota(1, 6) | flow::batch(2, std::identity{}, std::plus{}) | flow::initial_delay(1s)
///     // 3 3 4 5
///
/// Emits          the batch, as soon as it is wanted
/// Backpressures  when the batch is full, and one more element has come
/// Completes      when upstream has, and the last batch is out
/// Cancels        when downstream does
/// Holds          one batch, and the seed of the next
/// Pekko          batch
template <std::move_constructible Seed, std::move_constructible Add>
auto batch(Count count, Seed seed, Add add, Where where = Where::current()) {
  require(count.value > 0, "flow::batch needs a count of at least 1");
  return detail::batching({"flow::batch", where}, count.value, detail::UnitWeight{}, std::move(seed),
                          std::move(add));
}

/// As `batch`, but limited by the sum of `weight(element)`. An element that is heavier goes alone.
///
///     source::iota(1, 6) | flow::batch_weighted(6, std::identity{}, std::identity{}, std::plus{}) |
///         flow::initial_delay(1s)   // 6 4 5
///
/// Emits          the batch, as soon as it is wanted
/// Backpressures  when an element has come that does not fit
/// Completes      when upstream has, and the last batch is out
/// Cancels        when downstream does
/// Holds          one batch, and the seed of the next
/// Pekko          batchWeighted
template <std::move_constructible Weigh, std::move_constructible Seed, std::move_constructible Add>
auto batch_weighted(Count max_weight, Weigh weight, Seed seed, Add add, Where where = Where::current()) {
  require(max_weight.value > 0, "flow::batch_weighted needs a weight of at least 1");
  return detail::batching({"flow::batch_weighted", where}, max_weight.value, std::move(weight),
                          std::move(seed), std::move(add));
}

/// While downstream is busy, combines the elements with `add(summary, element)`, so that upstream
/// never waits. A fast downstream sees every element.
///
///     source::iota(1, 5) | flow::conflate(std::plus{}) | flow::initial_delay(1s)   // 10
///
/// Emits          the summary, as soon as it is wanted
/// Backpressures  never
/// Completes      when upstream has, and the last summary is out
/// Cancels        when downstream does
/// Holds          one summary
/// Pekko          conflate
/// Rx             onBackpressureReduce
template <std::move_constructible Add>
auto conflate(Add add, Where where = Where::current()) {
  return detail::batching({"flow::conflate", where}, 0, detail::Constantly<0>{}, std::identity{},
                          std::move(add));
}

/// As `conflate`, with a summary of another type, which starts as `seed(element)`.
///
///     source::iota(1, 5) |
///         flow::conflate_with_seed([](int) { return 1; }, [](int n, int) { return n + 1; }) |
///         flow::initial_delay(1s)   // 4
///
/// Emits          the summary, as soon as it is wanted
/// Backpressures  never
/// Completes      when upstream has, and the last summary is out
/// Cancels        when downstream does
/// Holds          one summary
/// Pekko          conflateWithSeed
template <std::move_constructible Seed, std::move_constructible Add>
auto conflate_with_seed(Seed seed, Add add, Where where = Where::current()) {
  return detail::batching({"flow::conflate_with_seed", where}, 0, detail::Constantly<0>{}, std::move(seed),
                          std::move(add));
}

}  // namespace penstock::flow
