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
    if (free_.empty()) free_.push(*lanes_.emplace_back(std::make_unique<Lane>(woken_)));
    free_.first->open(next.context(), std::invoke(f_, std::move(element)));
    ++running_;
    return serve(free_.pop(), next) ? ready(next) : Ack::stop;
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

  // Stopping one source may wake another, which must not queue behind a lane that has gone.
  void end(const std::exception_ptr& /*cause*/) {
    for (const auto& lane : lanes_) lane->reset();
  }

 private:
  struct Lane;
  struct Place {
    Lane* next = nullptr;
    bool queued = false;
  };
  enum Which { woken, starved, unused };

  /// Lanes in order of arrival, each at most once.
  template <Which W>
  struct Queue {
    Lane* first = nullptr;
    Lane* last = nullptr;

    [[nodiscard]] bool empty() const { return first == nullptr; }
    void push(Lane& lane) {
      if (std::exchange(lane.places[W].queued, true)) return;
      (empty() ? first : last->places[W].next) = &lane;
      last = &lane;
    }
    Lane& pop() {
      Lane& lane = *first;
      first = std::exchange(lane.places[W], {}).next;
      return lane;
    }
  };

  struct Lane final : Inner<SourceFor<F, In>> {
    explicit Lane(Queue<woken>& queue) : to_wake(queue) {}

    void wake() noexcept override {
      if (this->is_open()) to_wake.push(*this);
      InnerChain::wake();
    }

    Queue<woken>& to_wake;
    std::array<Place, 3> places{};
  };

  /// Returns false if the stage has ended.
  bool serve(Lane& lane, auto& next) {
    lane.forward(next);
    if (lane.done()) {
      if (lane.failure()) next.fail(lane.failure());
      lane.reset();
      free_.push(lane);
      --running_;
    } else if (lane.is_open() && !next.wants()) {
      starved_.push(lane);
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
  std::vector<std::unique_ptr<Lane>> lanes_;
};

/// Runs up to `breadth` sources at once, each into a buffer, and emits them one after another.
template <class In, class F>
  requires GivesSource<F, In>
struct FlatMapEager : Stage<In, ElementOf<SourceFor<F, In>>> {
  using Out = ElementOf<SourceFor<F, In>>;
  struct Lane {
    Inner<SourceFor<F, In>> inner;
    Fifo<Out> early;
  };

  std::size_t breadth;
  std::size_t buffer;
  F f;
  Fifo<std::unique_ptr<Lane>> lanes{};

  Ack push(In&& element, auto& next) {
    auto lane = std::make_unique<Lane>();
    lane->inner.open(next.context(), std::invoke(f, std::move(element)));
    lanes.push(std::move(lane));
    return ready(next);
  }

  [[nodiscard]] bool holding() const { return !lanes.empty(); }

  Ack ready(auto& next) {
    while (holding()) {
      Lane& lane = *lanes.front();
      while (!lane.early.empty() && next.wants()) next.push(lane.early.pop());
      if (!lane.early.empty()) break;
      lane.inner.forward(next);
      if (!lane.inner.done()) break;
      if (lane.inner.failure()) return next.fail(lane.inner.failure());
      lanes.pop();
    }
    for (std::size_t i = holding() && lanes.front()->early.empty() ? 1 : 0; i < lanes.size(); ++i) {
      fill(*lanes[i]);
    }
    return lanes.size() < breadth ? Ack::more : Ack::pause;
  }

  void fill(Lane& lane) {
    const auto room = [&] { return lane.early.size() < buffer ? Ack::more : Ack::pause; };
    lane.inner.poll(room(), [&](Out&& element) {
      lane.early.push(std::move(element));
      return room();
    });
  }
};

}  // namespace penstock::detail
