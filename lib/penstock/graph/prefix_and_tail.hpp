#pragma once

#include <penstock/graph/detail/splitter.hpp>
#include <penstock/graph/substream.hpp>

#include <optional>
#include <utility>
#include <vector>

namespace penstock::detail {

template <class In>
class PrefixAndTail : public Splitter<In, std::pair<std::vector<In>, Substream<In>>> {
 public:
  PrefixAndTail(Duration run_within, std::size_t count)
      : PrefixAndTail::Splitter(run_within), count_(count) {}

  Ack push(In&& element, auto& next) {
    if (tail_.is_open()) {
      if (tail_.push(std::move(element))) return Ack::more;
      next.ask_again();
    } else {
      prefix_.push_back(std::move(element));
    }
    return ready(next);
  }

  [[nodiscard]] bool holding() const { return tail_.is_open() ? watch.waiting() : is_due(); }

  Ack ready(auto& next) {
    if (!tail_.is_open() && is_due() && next.wants()) emit(next);
    if (!tail_.is_open()) return watch.downstream_left() ? Ack::stop : next.ready();
    if (!watch.check(next)) return Ack::stop;
    const Ack wish = tail_.ready();
    return wish == Ack::stop ? watch.stop_for(tail_.cause(), next) : wish;
  }

  void complete(auto& /*next*/) { end_tail(nullptr); }
  void fail(const std::exception_ptr& error, auto& next) {
    if (!tail_.is_open() && !is_due()) return;
    end_tail(error);
    next.recover();  // the tail reports it
  }

  [[nodiscard]] std::size_t backlog() const { return tail_.is_open() ? 0 : prefix_.size(); }

 private:
  using PrefixAndTail::Splitter::watch;

  [[nodiscard]] bool is_due() const { return prefix_.size() == count_ || ending_; }

  void end_tail(const std::exception_ptr& error) {
    ending_ = error;
    if (tail_.is_open()) tail_.close(error);
  }

  void emit(auto& next) {
    std::pair both{std::move(prefix_), tail_.open()};
    tail_.start(next.context());
    if (ending_) tail_.close(*ending_);
    if (ending_ && !*ending_) {
      next.push(std::move(both));  // an empty tail may be dropped
    } else {
      watch.emit(tail_, std::move(both), next);
    }
  }

  std::size_t count_;
  std::vector<In> prefix_;
  Feed<In> tail_;
  std::optional<std::exception_ptr> ending_;
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Emits one pair: a vector of the first `count` elements, or of fewer if there are no more, and a
/// `Substream` of the rest. A tail that is never run fails the stream with `SubstreamNotRun`. Run it
/// further down the same stream, as here: it cannot outlast that, so `sink::first` will not do.
///
///     source::iota(1, 5) | flow::prefix_and_tail(2) | flow::flat_map_concat([](auto both) {
///       return both.second | flow::map([scale = both.first.back()](int x) { return x * scale; });
///     })   // 6 8
///
/// Emits          once, when it has the prefix
/// Backpressures  when downstream does, and then when the tail does
/// Completes      when the tail has ended; a failure after the prefix goes to the tail alone
/// Cancels        when downstream does before the prefix, or the tail after it
/// Holds          `count` elements; then one, or 64 if the tail runs in another island
/// Pekko          prefixAndTail
inline auto prefix_and_tail(Count count, SubstreamOptions options = {}, Where where = Where::current()) {
  return detail::make_splitter<detail::PrefixAndTail>({"flow::prefix_and_tail", where}, options.run_within,
                                                      count.value);
}

}  // namespace penstock::flow
