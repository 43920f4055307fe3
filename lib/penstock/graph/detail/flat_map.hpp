#pragma once

// The stages that run a source for each element.

#include <penstock/core/inner.hpp>
#include <penstock/core/operator.hpp>

#include <array>
#include <concepts>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

namespace penstock::detail {

/// The blueprint that `F` gives for `In`, also where that is the base of what it returns.
template <class F, class In>
using SourceFor = Blueprint<typename ResultOf<F, In>::Part>;

template <class F, class In>
concept GivesSource = std::invocable<F&, In> && AnySource<SourceFor<F, In>> &&
                      std::derived_from<ResultOf<F, In>, SourceFor<F, In>>;

/// What becomes of an element that arrives while the source of an earlier one runs.
enum class Newcomer { waits, takes_over, is_dropped };
template <Newcomer Rule>
using Newcomers = std::integral_constant<Newcomer, Rule>;

/// Runs one source at a time.
template <class In, class F, class Rule>
  requires GivesSource<F, In>
struct FlatMapOne : Stage<In, ElementOf<SourceFor<F, In>>> {
  static constexpr bool waits = Rule::value == Newcomer::waits;
  F f;
  Inner<SourceFor<F, In>> inner{};
  int extra_turns = 0;  // lest the end of a slice decide how much of a short source is emitted

  Ack push(In&& element, auto& next) {
    if (Rule::value != Newcomer::is_dropped || !holding()) {
      inner.open(next.context(), std::invoke(f, std::move(element)));
      extra_turns = 4;
    }
    return ready(next);
  }

  [[nodiscard]] bool holding() const { return inner.is_open(); }

  Ack ready(auto& next) {
    inner.forward(next);
    if (inner.running()) {
      if (waits) return Ack::pause;
      if (!inner.woken() || extra_turns == 0) return Ack::more;
      --extra_turns;
      return Ack::pause;
    }
    if (inner.failure()) return next.fail(inner.failure());
    inner.reset();
    return next.ready();
  }

  void fail(const std::exception_ptr& error, auto& next) {
    if (!waits) next.fail(error);
  }
};

/// Runs up to `breadth` sources at once. It polls only those that have been woken, or were last
/// polled without demand, so an idle one costs no time.
template <class In, class F>
  requires GivesSource<F, In>
class FlatMapMerge : public Stage<In, ElementOf<SourceFor<F, In>>> {
 public:
  FlatMapMerge(std::size_t breadth, F f) : breadth_(breadth), f_(std::move(f)) {}

  Ack push(In&& element, auto& next) {
    if (free_.empty()) free_.push(*runners_.emplace_back(std::make_unique<Runner>(woken_)));
    free_.first->open(next.context(), std::invoke(f_, std::move(element)));
    ++running_;
    if (!serve(free_.pop(), next)) return Ack::stop;
    return running_ == 0 && woken_.empty() ? Ack::more : ready(next);
  }

  [[nodiscard]] bool holding() const { return running_ != 0; }

  Ack ready(auto& next) {
    for (;;) {
      const bool feed_starved = !starved_.empty() && next.wants();
      if (!feed_starved && woken_.empty()) break;
      if (!serve(feed_starved ? starved_.pop() : woken_.pop(), next)) return Ack::stop;
      if (!next.context().keep_going()) break;
    }
    if (running_ < breadth_) return Ack::more;
    if (!std::exchange(was_full_, true)) {
      next.context().chain().run->note_suspect(next.context().name() +
                                               " (it was full; raise its breadth, or see join_by_key)");
    }
    return Ack::pause;
  }

  void fail(const std::exception_ptr& error, auto& next) {
    ready(next);
    next.fail(error);
  }

  // Stopping one source may wake another, which must not queue behind a runner that has gone.
  void end(const std::exception_ptr& /*cause*/) {
    for (const auto& runner : runners_) runner->reset();
  }

 private:
  struct Runner;
  struct Place {
    Runner* next = nullptr;
    bool queued = false;
  };
  enum Which { woken, starved, unused };

  /// Runners in order of arrival, each at most once.
  template <Which W>
  struct Queue {
    Runner* first = nullptr;
    Runner* last = nullptr;

    [[nodiscard]] bool empty() const { return first == nullptr; }
    void push(Runner& runner) {
      if (std::exchange(runner.places[W].queued, true)) return;
      (empty() ? first : last->places[W].next) = &runner;
      last = &runner;
    }
    Runner& pop() {
      Runner& runner = *first;
      first = std::exchange(runner.places[W], {}).next;
      return runner;
    }
  };

  struct Runner final : Inner<SourceFor<F, In>> {
    explicit Runner(Queue<woken>& queue) : to_wake(queue) {}

    void wake() noexcept override {
      if (this->is_open()) to_wake.push(*this);
      InnerChain::wake();
    }

    Queue<woken>& to_wake;
    std::array<Place, 3> places{};
  };

  /// Returns false if the stage has ended.
  PENSTOCK_INLINE bool serve(Runner& runner, auto& next) {
    runner.forward(next);
    if (runner.done()) {
      if (runner.failure()) next.fail(runner.failure());
      runner.reset();
      free_.push(runner);
      --running_;
    } else if (runner.is_open() && !next.wants()) {
      starved_.push(runner);
    }
    return next.ready() != Ack::stop;
  }

  std::size_t breadth_;
  F f_;
  std::size_t running_ = 0;
  bool was_full_ = false;
  Queue<woken> woken_;
  Queue<starved> starved_;
  Queue<unused> free_;
  std::vector<std::unique_ptr<Runner>> runners_;
};

/// Runs up to `breadth` sources at once, each into a buffer, and emits them one after another.
template <class In, class F>
  requires GivesSource<F, In>
struct FlatMapEager : Stage<In, ElementOf<SourceFor<F, In>>> {
  using Out = ElementOf<SourceFor<F, In>>;
  struct Runner {
    Inner<SourceFor<F, In>> inner;
    Fifo<Out> early;
  };

  std::size_t breadth;
  std::size_t buffer;
  F f;
  Fifo<std::unique_ptr<Runner>> runners{};
  std::vector<std::unique_ptr<Runner>> spare{};

  Ack push(In&& element, auto& next) {
    if (spare.empty()) spare.push_back(std::make_unique<Runner>());
    spare.back()->inner.open(next.context(), std::invoke(f, std::move(element)));
    runners.push(std::move(spare.back()));
    spare.pop_back();
    return ready(next);
  }

  [[nodiscard]] bool holding() const { return !runners.empty(); }

  Ack ready(auto& next) {
    while (holding()) {
      Runner& runner = *runners.front();
      while (!runner.early.empty() && next.wants()) next.push(runner.early.pop());
      if (!runner.early.empty()) break;
      runner.inner.forward(next);
      if (!runner.inner.done()) break;
      if (runner.inner.failure()) return next.fail(runner.inner.failure());
      runner.inner.reset();
      spare.push_back(runners.pop());
    }
    for (std::size_t i = holding() && runners.front()->early.empty() ? 1 : 0; i < runners.size(); ++i) {
      fill(*runners[i]);
    }
    return runners.size() < breadth ? Ack::more : Ack::pause;
  }

  void fill(Runner& runner) {
    const auto room = [&] { return runner.early.size() < buffer ? Ack::more : Ack::pause; };
    runner.inner.poll(room(), [&](Out&& element) {
      runner.early.push(std::move(element));
      return room();
    });
  }
};

}  // namespace penstock::detail
