#pragma once

// What the stages that emit substreams have in common.

#include <penstock/core/feed.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/graph/substream.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace penstock::detail {

/// What a splitter shares with the link after it.
struct SplitterExit {
  bool downstream_left = false;
  std::exception_ptr cause;  ///< for which upstream is about to be stopped
};

/// Keeps watch on the substreams that have been emitted and not yet run.
class SubstreamWatch {
 public:
  explicit SubstreamWatch(Duration run_within);

  /// Emits `element`, which holds the source of `feed`.
  template <class T, class Out>
  void emit(const Feed<T>& feed, Out element, auto& next) {
    next.push(Out(std::move(element)));
    if (feed.use() != FeedUse::run) await(feed.line(), next.context());
  }

  [[nodiscard]] bool waiting() const { return !waiting_.empty(); }
  /// Whether downstream has had enough of substreams. Those that it has may still be read.
  [[nodiscard]] bool downstream_left() const { return exit_->downstream_left; }
  [[nodiscard]] const std::shared_ptr<SplitterExit>& exit() const { return exit_; }

  /// Ends the stage, whose last substream was cancelled for `cause`. Downstream is completed, since the
  /// substream reports its own failure or recovers; but upstream must not take that for a plain cancel.
  Ack stop_for(std::exception_ptr cause, auto& next) {
    exit_->cause = std::move(cause);
    if (exit_->cause) next.ask_again();
    exit_->cause = nullptr;  // not taken if downstream had stopped already
    return Ack::stop;
  }

  /// Fails the stage, and returns false, if a substream will never be run.
  bool check(auto& next) {
    if (!waiting()) return true;
    std::exception_ptr error = find_neglect(next.context());
    if (!error) return true;
    next.fail(std::move(error));
    return false;
  }

  /// Names the stage in the report of a deadlock.
  void note_blocked(const Context& context);

 private:
  struct Emitted {
    std::shared_ptr<FeedLine> line;
    TimePoint deadline;
  };

  void await(std::shared_ptr<FeedLine> line, const Context& context);
  std::exception_ptr find_neglect(Context& context);

  Duration run_within_;
  Fifo<Emitted> waiting_;
  std::shared_ptr<SplitterExit> exit_;
  TimePoint not_before_{};
  bool suspended_ = false;  // while a boundary holds substreams up
  bool noted_ = false;
};

/// The link after a splitter. It turns a `stop` with no cause into a flag, so that the splitter can
/// go on feeding the substreams that are being read, as in `group_by | take(2) | merge_substreams`.
template <class Next>
class Lingering {
 public:
  Lingering(std::shared_ptr<SplitterExit> exit, Next&& next)
      : exit_(std::move(exit)), next_(std::move(next)) {}

  void start(Chain& chain) noexcept {
    chain_ = &chain;
    next_.start(chain);
  }
  PENSTOCK_INLINE Ack ready() noexcept { return exit_->cause ? stop_with_cause() : heed(next_.ready()); }
  Ack push(auto&& element) noexcept { return heed(next_.push(std::forward<decltype(element)>(element))); }
  void close(const std::exception_ptr& error) noexcept {
    if (!exit_->downstream_left) next_.close(error);
  }
  void list_in(IslandState& island) const { list_links(next_, island); }
  LinkBase* first_link() { return first_link_of(next_); }

 private:
  Ack heed(Ack answer) {
    if (answer != Ack::stop || chain_->ended || (chain_->cause && !exit_->downstream_left)) return answer;
    exit_->downstream_left = true;
    return Ack::pause;
  }

  Ack stop_with_cause() {
    std::exception_ptr cause = std::exchange(exit_->cause, nullptr);
    close(nullptr);
    chain_->cause = std::move(cause);
    return Ack::stop;
  }

  Chain* chain_ = nullptr;
  std::shared_ptr<SplitterExit> exit_;
  Next next_;
};

/// The base of a stage that emits substreams.
template <class In, class Out>
struct Splitter : Stage<In, Out> {
  static constexpr bool only_forwards = true;
  SubstreamWatch watch;

  explicit Splitter(Duration run_within) : watch(run_within) {}
  [[nodiscard]] const std::shared_ptr<SplitterExit>& exit() const { return watch.exit(); }
};

/// The part of a splitter, which a `Lingering` follows.
template <class Base>
struct SplitterPart : Base {
  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<NotUsed>& value) const {
    using S = typename Base::template On<In>::S;
    auto links = links_of(next);
    S stage = this->template make_stage<S>(materializer, value);
    Lingering<decltype(links)> rest{stage.exit(), std::move(links)};
    Link<S, decltype(rest)> link{this->label, materializer.attributes, std::move(stage), std::move(rest)};
    if (materializer.saver != nullptr) link.enlist(materializer);
    return link;
  }
};

/// As `flow::make`, for a splitter.
template <template <class...> class S, class... Extra, class... Args>
auto make_splitter(const Label& label, Duration run_within, Args... args) {
  require(run_within > Duration::zero(),
          "a substream needs some time to be run in; run_within must be positive");
  auto part = stage_part<true, true, Generic<S, Extra...>>(label, run_within, std::move(args)...);
  return Blueprint{SplitterPart<decltype(part)>{std::move(part)}};
}

}  // namespace penstock::detail
