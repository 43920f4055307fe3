#pragma once

#include <penstock/core/log.hpp>
#include <penstock/core/operator.hpp>

#include <exception>
#include <utility>

namespace penstock::detail {

template <class F>
concept EndingHandler = std::invocable<F&, std::exception_ptr> || std::invocable<F&>;

/// Calls `f` once with how the stream ended here, even if its run was stopped before it had started.
template <class In, class F>
class Finally : public Stage<In, In> {
 public:
  explicit Finally(F f) : f_(std::move(f)) {}
  Finally(Finally&& other) noexcept(std::is_nothrow_move_constructible_v<F>)
      : f_(std::move(other.f_)), run_(std::exchange(other.run_, nullptr)) {}
  ~Finally() {
    try {
      if (run_ != nullptr) end(run_->cause());
    } catch (...) {
      log_message("a callback threw as its stream ended: " + describe(std::current_exception()));
    }
  }

  void materialize(Materializer& materializer) { run_ = &materializer.run(); }
  Ack push(In&& element, auto& next) { return next.push(std::move(element)); }
  void end([[maybe_unused]] const std::exception_ptr& cause) {
    const Run* const run = std::exchange(run_, nullptr);
    if (run == nullptr) return;
    if constexpr (std::invocable<F&, std::exception_ptr>) {
      f_(!cause && run->cut_short() ? no_result(*run) : cause);
    } else {
      f_();
    }
  }

 protected:
  F f_;
  Run* run_ = nullptr;  // while the call is owed
};

template <class In, class F>
struct DoOnCancel : Finally<In, F> {
  using Finally<In, F>::Finally;

  void complete(auto& /*next*/) { this->run_ = nullptr; }
  void fail(const std::exception_ptr& /*error*/, auto& /*next*/) { this->run_ = nullptr; }
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Calls `f` once in each run, when the stream ends at this point, however it does. `f` takes nothing,
/// or a `std::exception_ptr` as `watch_termination` would give it. What it throws is logged.
///
///     source::iota(1, 3) | flow::do_finally([] { std::clog << "over"; })   // 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Rx             doFinally
template <detail::EndingHandler F>
auto do_finally(F f, Where where = Where::current()) {
  return make<detail::Finally, F>({"flow::do_finally", where}, std::move(f));
}

/// Calls `f` if downstream cancels, or the run is stopped, before upstream has ended. `f` takes nothing,
/// or the cause as a `std::exception_ptr`, which is null if downstream just had enough.
///
///     source::iota(1, 9) | flow::do_on_cancel([] { std::clog << "enough"; }) | flow::take(2)   // 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          doOnCancel
/// Rx             doOnCancel
template <detail::EndingHandler F>
auto do_on_cancel(F f, Where where = Where::current()) {
  return make<detail::DoOnCancel, F>({"flow::do_on_cancel", where}, std::move(f));
}

}  // namespace penstock::flow
