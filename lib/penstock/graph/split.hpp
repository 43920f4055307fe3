#pragma once

#include <penstock/graph/detail/splitter.hpp>
#include <penstock/graph/substream.hpp>

#include <concepts>
#include <functional>
#include <optional>
#include <utility>

namespace penstock::detail {

template <class In, class F>
class SplitStream : public Splitter<In, Substream<In>> {
 public:
  SplitStream(Duration run_within, bool after, F is_edge)
      : SplitStream::Splitter(run_within), after_(after), is_edge_(std::move(is_edge)) {}

  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    const bool edge = std::invoke(is_edge_, std::as_const(element));
    if (edge && !after_) end_substream(nullptr, next);
    is_last_ = edge && after_;
    if (feed_.is_open()) {
      const bool wanted = feed_.room() != Ack::stop && feed_.push(std::move(element));
      if (wanted && !is_last_) return Ack::more;
      next.ask_again();
      if (is_last_) end_substream(nullptr, next);
    } else {
      first_.emplace(std::move(element));
    }
    return ready(next);
  }

  [[nodiscard]] bool holding() const { return first_ || watch.waiting(); }

  Ack ready(auto& next) {
    if (first_ && next.wants()) begin_substream(next);
    if (!watch.check(next)) return Ack::stop;
    if (const Ack wish = feed_.is_open() ? feed_.ready() : Ack::stop; wish != Ack::stop) return wish;
    if (watch.downstream_left()) return watch.stop_for(feed_.is_open() ? feed_.cause() : nullptr, next);
    return next.ready();
  }

  void complete(auto& next) { fail(nullptr, next); }
  void fail(const std::exception_ptr& error, auto& next) {
    if (!std::exchange(is_last_, true)) failure_ = error;
    end_substream(error, next);
  }

  [[nodiscard]] std::size_t backlog() const { return first_ ? 1 : 0; }

 private:
  using SplitStream::Splitter::watch;

  void begin_substream(auto& next) {
    Substream<In> elements = feed_.open();
    feed_.start(next.context());
    feed_.push(std::move(*first_));
    first_.reset();
    if (is_last_) feed_.close(failure_);
    watch.emit(feed_, std::move(elements), next);
    if (is_last_) feed_.reset();
  }

  void end_substream(const std::exception_ptr& error, auto& next) {
    if (!feed_.is_open()) return;
    feed_.close(error);
    feed_.reset();
    next.ask_again();
  }

  bool after_;
  F is_edge_;
  Feed<In> feed_;
  std::optional<In> first_;     // of a substream that waits for demand
  bool is_last_ = false;        // whether the latest element ends its substream
  std::exception_ptr failure_;  // that ends the substream of `first_`
};

template <class In, bool Aloud, class F>
auto needs(Generic<SplitStream, F>* /*stage*/) {
  PENSTOCK_NEED_PREDICATE("flow::split_when or split_after", "the predicate", "(element)", F, const In&)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Cuts the stream into `Substream`s, each of which begins with the first element or with one for
/// which `predicate` holds. None is empty. Unlike in Akka, cancelling one discards the rest of it
/// and no more. One that is never run fails the stream with `SubstreamNotRun`.
///
///     source::iota(1, 8) | flow::split_when([](int x) { return x % 3 == 0; }) |
///         flow::concat_substreams(flow::take(1))   // 1 3 6
///
/// Emits          a substream, with its first element
/// Backpressures  when the open substream does; between them, when downstream does
/// Completes      when upstream does, and so does the open substream; a failure reaches it too
/// Cancels        when downstream and the open substream have
/// Holds          two elements; 64 for a substream that runs in another island
/// Pekko          splitWhen
template <std::move_constructible F>
auto split_when(F predicate, SubstreamOptions options = {}, Where where = Where::current()) {
  return detail::make_splitter<detail::SplitStream, F>({"flow::split_when", where}, options.run_within, false,
                                                       std::move(predicate));
}

/// As `split_when`, but an element for which `predicate` holds is the last of its substream.
///
///     source::iota(1, 8) | flow::split_after([](int x) { return x % 3 == 0; }) |
///         flow::concat_substreams(flow::take(1))   // 1 4 7
///
/// Emits          a substream, with its first element
/// Backpressures  when the open substream does; between them, when downstream does
/// Completes      when upstream does, and so does the open substream; a failure reaches it too
/// Cancels        when downstream and the open substream have
/// Holds          two elements; 64 for a substream that runs in another island
/// Pekko          splitAfter
template <std::move_constructible F>
auto split_after(F predicate, SubstreamOptions options = {}, Where where = Where::current()) {
  return detail::make_splitter<detail::SplitStream, F>({"flow::split_after", where}, options.run_within, true,
                                                       std::move(predicate));
}

}  // namespace penstock::flow
