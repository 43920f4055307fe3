#pragma once

// The stages that run a source for each element.

#include <penstock/core/inner.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/stages/optional.hpp>
#include <penstock/core/stages/supervision.hpp>
#include <penstock/core/support/intrusive_list.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

// A function that returns `Rejected` has had its error.
#define PENSTOCK_NEED_SOURCE(op, F, In)                                                                  \
  PENSTOCK_NEED_FUNCTION(op, "the function", "(element)", F, In)                                         \
  if constexpr (std::same_as<ResultOf<F, In>, Rejected>) {                                               \
    return Rejected{};                                                                                   \
  } else                                                                                                 \
    PENSTOCK_NEED(op ": the function must return a source; if it returns a range, use flow::map_concat", \
                  GivesSource<F, In>)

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

/// Runs one source at a time. The next opens only once the last has released all that it had.
template <class In, class F, class Rule>
struct FlatMapOne : Stage<In, ElementOf<SourceFor<F, In>>> {
  using Running = Inner<SourceFor<F, In>>;
  static constexpr bool waits = Rule::value == Newcomer::waits;
  static constexpr bool takes_over = Rule::value == Newcomer::takes_over;
  static constexpr bool takes_arrivals = !Running::is_bare;
  static constexpr bool needs_demand = waits;
  static constexpr bool only_forwards = true;
  static constexpr bool opens_sources = !Running::is_bare;
  static constexpr bool stateless = Stateless<F, In>;

  F f;
  Running inner{};
  std::optional<In> newcomer{};  // while the source that it has cancelled is still ending
  int extra_turns = 0;           // lest the end of a slice decide how much of a short source is emitted

  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    if constexpr (takes_over && !Running::is_bare) {
      inner.reset();
      newcomer.emplace(std::move(element));
    } else if (Rule::value != Newcomer::is_dropped || !holding()) {
      if constexpr (Running::is_bare) {
        if (inner.run_through(next.context(), std::invoke(f, std::move(element)), next)) return Ack::more;
        extra_turns = 4;
      } else {
        open(std::move(element), next.context());
      }
    }
    return next.apart([&](auto& own) { return ready(own); });
  }

  [[nodiscard]] bool holding() const { return inner.is_open() || newcomer; }
  [[nodiscard]] std::size_t backlog() const {
    if (!newcomer && (!inner.is_open() || inner.reads_feed())) return 0;
    return Rule::value == Newcomer::is_dropped ? unknown_backlog : 1;
  }

  [[gnu::noinline]] Ack ready(auto& next) {
    if constexpr (takes_over && !Running::is_bare) {
      if (newcomer && !open_for_newcomer(next)) return Ack::pause;
    }
    inner.forward(next);
    if (inner.running()) {
      if (waits) return Ack::pause;
      if (!inner.woken() || extra_turns == 0) return Ack::more;
      --extra_turns;
      return Ack::pause;
    }
    if (inner.failure()) return next.fail(inner.failure());
    inner.reset();
    return inner.released(next.context()) ? next.ready() : Ack::pause;
  }

  void fail(const std::exception_ptr& error, auto& next) {
    if (!waits) next.fail(error);
  }

  PENSTOCK_INLINE void open(In&& element, const Context& context) {
    inner.open(context, std::invoke(f, std::move(element)));
    if (!waits) extra_turns = 4;
  }

  bool open_for_newcomer(auto& next) {
    if (!inner.released(next.context())) return false;
    try {
      const ResetOnExit<In> used{newcomer};
      open(std::move(*newcomer), next.context());
      return true;
    } catch (...) {
      return fail_unless_supervised(next) != Directive::stop;
    }
  }
};

template <class In, bool Aloud, class F, class Rule>
auto needs(Generic<FlatMapOne, F, Rule>* /*stage*/) {
  PENSTOCK_NEED_SOURCE("flow::flat_map_concat, switch_map or exhaust_map", F, In)
  return Met{};
}

template <class In, bool Aloud, class Rule>
auto needs(Generic<FlatMapOne, std::identity, Rule>* /*stage*/) {
  PENSTOCK_NEED("flow::concat_substreams: an element must be a source; for ranges use flow::flatten",
                GivesSource<std::identity, In>)
  return Met{};
}

struct WokenInners;

/// One of many inner sources of a stage, which tells by a list which of them have been woken.
template <class Src, class Self>
class WakesIntoList : public Inner<Src>, public Listed<Self, WokenInners> {
 public:
  explicit WakesIntoList(IntrusiveList<Self, WokenInners>& list) : list_(list) {}

  void wake() noexcept override {
    Self& self = static_cast<Self&>(*this);
    if (this->is_open() && !list_.has(self)) list_.add(self);
    Inner<Src>::wake();
  }

 private:
  IntrusiveList<Self, WokenInners>& list_;
};

/// Runs up to `breadth` sources at once. It polls only those that have been woken, or were last
/// polled without demand, so an idle one costs no time.
template <class In, class F>
class FlatMapMerge : public Stage<In, ElementOf<SourceFor<F, In>>> {
  using Running = Inner<SourceFor<F, In>>;

 public:
  static constexpr bool takes_arrivals = !Running::is_bare;
  static constexpr bool only_forwards = true;
  static constexpr bool opens_sources = !Running::is_bare;
  static constexpr bool stateless = Stateless<F, In>;

  FlatMapMerge(std::size_t breadth, F f) : breadth_(breadth), f_(std::move(f)) {}

  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    if (free_.empty()) free_.add(*runners_.emplace_back(std::make_unique<Runner>(woken_)));
    Runner& runner = *free_.oldest();
    if constexpr (Running::is_bare) {
      if (runner.run_through(next.context(), std::invoke(f_, std::move(element)), next) && running_ == 0)
        return Ack::more;
    } else {
      runner.open(next.context(), std::invoke(f_, std::move(element)));
    }
    return next.apart([&](auto& own) { return admit(runner, own); });
  }

  [[nodiscard]] bool holding() const { return running_ != 0; }
  Clearance clearance(const Chain* from) {
    const auto is_clear = [this, admitted = admitted_] {
      return std::ranges::none_of(runners_, [&](const auto& runner) {
        return runner->is_open() && !runner->reads_feed() && runner->number <= admitted;
      });
    };
    return from != nullptr || is_clear() ? Clearance{} : is_clear;
  }

  [[gnu::noinline]] Ack ready(auto& next) {
    for (;;) {
      const bool feed_starved = !starved_.empty() && next.wants();
      if (!feed_starved && woken_.empty()) break;
      Runner& runner = feed_starved ? starved_.pop() : woken_.pop();
      if (!runner.is_open()) continue;
      if (!serve(runner, next)) return Ack::stop;
      if (!runner.is_open()) {
        free_.add(runner);
        --running_;
      }
      if (!next.context().keep_going()) break;
    }
    if (running_ < breadth_) return Ack::more;
    Run& run = *next.context().chain().run;
    run.note_blocked();
    if (!std::exchange(was_full_, true)) {
      run.note_suspect(next.context().name() + " (it was full; raise its breadth, or see join_by_key)");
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
  struct Starved;

  struct Runner final : WakesIntoList<SourceFor<F, In>, Runner>, Listed<Runner>, Listed<Runner, Starved> {
    using WakesIntoList<SourceFor<F, In>, Runner>::WakesIntoList;

    std::uint64_t number = 0;
  };

  [[gnu::noinline]] Ack admit(Runner& runner, auto& next) {
    runner.number = ++admitted_;
    if (runner.is_open() && !serve(runner, next)) return Ack::stop;
    if (runner.is_open()) {
      free_.remove(runner);
      ++running_;
    }
    return ready(next);
  }

  /// Returns false if the stage has ended.
  bool serve(Runner& runner, auto& next) {
    runner.forward(next);
    if (runner.done()) {
      if (runner.failure()) next.fail(runner.failure());
      runner.reset();
    } else if (!next.wants() && !starved_.has(runner)) {
      starved_.add(runner);
    }
    return next.ready() != Ack::stop;
  }

  std::size_t breadth_;
  F f_;
  std::size_t running_ = 0;
  std::uint64_t admitted_ = 0;
  bool was_full_ = false;
  IntrusiveList<Runner, WokenInners> woken_;
  IntrusiveList<Runner, Starved> starved_;
  IntrusiveList<Runner> free_;
  std::vector<std::unique_ptr<Runner>> runners_;
};

template <class In, bool Aloud, class F>
auto needs(Generic<FlatMapMerge, F>* /*stage*/) {
  PENSTOCK_NEED_SOURCE("flow::flat_map_merge", F, In)
  return Met{};
}

template <class In, bool Aloud>
auto needs(Generic<FlatMapMerge, std::identity>* /*stage*/) {
  PENSTOCK_NEED(
      "flow::flatten_merge or merge_substreams: an element must be a source; for ranges use flow::flatten",
      GivesSource<std::identity, In>)
  return Met{};
}

/// Runs up to `breadth` sources at once, each into a buffer, and emits them one after another.
template <class In, class F>
class FlatMapEager : public Stage<In, ElementOf<SourceFor<F, In>>> {
  using Out = ElementOf<SourceFor<F, In>>;

 public:
  static constexpr bool opens_sources = true;
  static constexpr bool stateless = Stateless<F, In>;
  static constexpr bool drains_for_marks = true;

  FlatMapEager(std::size_t breadth, std::size_t buffer, F f)
      : breadth_(breadth), buffer_(buffer), f_(std::move(f)) {}

  Ack push(In&& element, auto& next) {
    if (spare_.empty()) spare_.push_back(std::make_unique<Runner>(woken_));
    spare_.back()->open(next.context(), std::invoke(f_, std::move(element)));
    runners_.push(std::move(spare_.back()));
    spare_.pop_back();
    if (!woken_.has(*runners_.back())) woken_.add(*runners_.back());
    return ready(next);
  }

  [[nodiscard]] bool holding() const { return !runners_.empty(); }

  Ack ready(auto& next) {
    while (holding()) {
      Runner& runner = *runners_.front();
      while (!runner.early.empty() && next.wants()) next.push(runner.early.pop());
      if (!runner.early.empty()) break;
      runner.forward(next);
      if (!runner.done()) break;
      if (runner.failure()) return next.fail(runner.failure());
      runner.reset();
      spare_.push_back(runners_.pop());
    }
    if (holding() && !runners_.front()->early.empty()) fill(*runners_.front());
    for (const Runner* const last = woken_.newest(); last != nullptr;) {
      Runner& runner = woken_.pop();
      if (runner.is_open() && &runner != runners_.front().get()) fill(runner);
      if (&runner == last) break;
    }
    return runners_.size() < breadth_ ? Ack::more : Ack::pause;
  }

  void end(const std::exception_ptr& /*cause*/) {
    for (std::size_t i = 0; i < runners_.size(); ++i) runners_[i]->reset();
  }

 private:
  struct Runner final : WakesIntoList<SourceFor<F, In>, Runner> {
    using WakesIntoList<SourceFor<F, In>, Runner>::WakesIntoList;
    Fifo<Out> early;
  };

  void fill(Runner& runner) {
    const auto room = [&] { return runner.early.size() < buffer_ ? Ack::more : Ack::pause; };
    runner.poll(room(), [&](Out&& element) {
      runner.early.push(std::move(element));
      return room();
    });
  }

  std::size_t breadth_;
  std::size_t buffer_;
  F f_;
  IntrusiveList<Runner, WokenInners> woken_;
  Fifo<std::unique_ptr<Runner>> runners_;
  std::vector<std::unique_ptr<Runner>> spare_;
};

template <class In, bool Aloud, class F>
auto needs(Generic<FlatMapEager, F>* /*stage*/) {
  PENSTOCK_NEED_SOURCE("flow::concat_map_eager", F, In)
  return Met{};
}

}  // namespace penstock::detail
