#pragma once

// Erased sources that follow one another. They form a tree, which one stage walks with a stack of
// its own, so neither a long concatenation nor a recursive one nests any calls.

#include <penstock/core/inner.hpp>
#include <penstock/core/operator.hpp>

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace penstock::detail {

template <class T>
struct RunSequence;

/// The part that holds one node of the tree.
template <class T>
struct Sequence {
  static constexpr bool inlet = false;
  static constexpr bool outlet = true;

  template <std::same_as<void> In>
  struct On : Gives<T, NotUsed> {};

  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<NotUsed>& value) const {
    return stage_part<false, true, Fixed<RunSequence<T>>>(label, Source<T>{Blueprint{*this}})
        .template build<void>(materializer, std::move(next), value);
  }

  Label label;
  std::vector<Source<T>> sources{};
  std::size_t eager = 0;              // how many of them start with the sequence, and not in their turn
  std::function<Source<T>()> make{};  // in place of `sources`: called on demand
};

template <class T>
struct RunSequence : Stage<void, T> {
  static constexpr bool relays = true;
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;
  static constexpr bool takes_arrivals = true;
  static constexpr bool opens_sources = true;

  using Running = Inner<Source<T>>;

  struct Turn {
    Source<T> source;
    bool eager;
    std::unique_ptr<Running> running{};
  };

  explicit RunSequence(Source<T> whole) { turns.push_back({std::move(whole), true}); }

  void materialize(Materializer& materializer) { unfold_next(materializer); }
  void start(Context& context) { start_from(0, context); }

  Ack ready(auto& next) {
    Context& context = next.context();
    while (!turns.empty()) {
      if (Running* const running = turns.back().running.get()) {
        running->forward(next);
        if (running->running()) return Ack::pause;
        if (running->failure()) return next.fail(running->failure());
        running->reset();
        if (turns.size() > 1 && !running->released(context)) return Ack::pause;
        turns.pop_back();
      } else {
        if (context.shutting_down(AtShutdown::cut_short)) return Ack::stop;
        if (!next.wants()) return Ack::pause;
        begin_next(context);
      }
      if (!turns.empty() && !context.keep_going()) return Ack::pause;
    }
    return Ack::stop;
  }

  void begin_next(Context& context) {
    Turn& turn = turns.back();
    if (const auto* node = node_of(turn.source); node != nullptr && node->make) turn.source = node->make();
    turn.eager = true;
    const std::size_t first = turns.size() - 1;
    Materializer materializer{context};
    unfold_next(materializer);
    materializer.launch();
    start_from(first, context);
  }

  /// Replaces the next turn by the leaves of its tree, and builds those that are eager.
  void unfold_next(Materializer& materializer) {
    std::vector<Turn> left;
    left.push_back(std::move(turns.back()));
    turns.pop_back();
    const std::size_t first = turns.size();
    while (!left.empty()) {
      Turn turn = std::move(left.back());
      left.pop_back();
      const Sequence<T>* const node = node_of(turn.source);
      if (node == nullptr || node->make || !turn.eager) {
        turn.eager = turn.eager && node == nullptr;
        turns.push_back(std::move(turn));
        continue;
      }
      for (std::size_t i = 0; i < node->sources.size(); ++i)
        left.push_back({node->sources[i], i < node->eager});
    }
    for (std::size_t i = turns.size(); i-- > first;) {
      if (!turns[i].eager) continue;
      turns[i].running = std::make_unique<Running>();
      turns[i].running->prepare(materializer, turns[i].source);
    }
  }

  void start_from(std::size_t first, const Context& context) {
    for (std::size_t i = turns.size(); i-- > first;) {
      if (turns[i].running) turns[i].running->start(context, AtShutdown::cut_short);
    }
  }

  static const Sequence<T>* node_of(const Source<T>& source) {
    return source.part().template target<Sequence<T>>();
  }

  std::vector<Turn> turns;  // the next one is last

  void persist(Archive& archive) {
    if (std::ranges::all_of(turns, [](const Turn& turn) { return turn.running != nullptr; })) return;
    archive.refuse("starts sources later, whose state cannot be saved (join them with flow::concat)");
  }
};

}  // namespace penstock::detail
