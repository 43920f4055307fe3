#pragma once

#include <penstock/core/backoff.hpp>
#include <penstock/core/feed.hpp>
#include <penstock/core/operator.hpp>

#include <cstddef>
#include <exception>
#include <optional>

namespace penstock::detail {

/// Feeds one run of a flow or a sink after another. `Runner` is that run:
///
///     using Out = ...;
///     Feed<In>& feed();
///     void open(const Context&);
///     bool released(const Context&);            // whether the last run has gone
///     bool advance(auto& next);                 // whether it has ended
///     RestartReport close(std::size_t taken);
template <class In, class Runner>
class Restarting : public Stage<In, typename Runner::Out> {
 public:
  static constexpr bool opens_sources = true;

  template <class Inside>
  Restarting(Inside inside, Restarts restarts) : runner_(std::move(inside)), restarts_(std::move(restarts)) {}

  void start(Context& context) { open(context); }
  [[nodiscard]] bool holding() const { return running_ || !unread_.empty(); }
  void complete(auto& next) {
    if (!holding() && last_failure_) return void(next.fail(last_failure_));  // no restart has mended it
    fail(nullptr, next);
  }
  void fail(const std::exception_ptr& error, auto& /*next*/) {
    input_ending_ = error;
    if (running_) runner_.feed().close(error);
  }

  Ack push(In&& element, auto& next) {
    give(std::move(element));
    try {
      return ready(next);
    } catch (...) {  // not the element's fault, so not for supervision
      return next.fail(std::current_exception());
    }
  }

  Ack ready(auto& next) {
    Context& context = next.context();
    if (!running_) {
      if (!context.reached(due_) || !runner_.released(context)) return Ack::pause;
      open(context);
    }
    if (!runner_.advance(next)) return runner_.feed().ready() == Ack::more ? Ack::more : Ack::pause;
    if (next.ready() == Ack::stop) return Ack::stop;

    running_ = false;
    unread_ = runner_.feed().take_unread();
    const RestartReport report = runner_.close(std::exchange(given_, 0) - unread_.size());
    if (report.failure && report.failure == input_ending_) return Ack::stop;
    const std::optional<Duration> wait = restarts_.run_ended(context, report, !input_ending_ || holding());
    if (!wait) return report.failure ? next.fail(report.failure) : Ack::stop;
    last_failure_ = report.failure;
    due_ = later(context.now(), *wait);
    context.wake();
    return Ack::pause;
  }

  [[nodiscard]] std::size_t backlog() const { return unread_.empty() ? 0 : unknown_backlog; }

 private:
  void open(const Context& context) {
    restarts_.run_begins(context);
    runner_.open(context);
    running_ = true;
    while (!unread_.empty()) give(unread_.pop());
    if (input_ending_) runner_.feed().close(*input_ending_);
  }

  void give(In&& element) {
    runner_.feed().push(std::move(element));
    ++given_;
  }

  Runner runner_;
  Restarts restarts_;
  Fifo<In> unread_;  // given to a run that never took them
  std::optional<std::exception_ptr> input_ending_;
  std::exception_ptr last_failure_;
  TimePoint due_{};
  std::size_t given_ = 0;
  bool running_ = false;
};

}  // namespace penstock::detail
