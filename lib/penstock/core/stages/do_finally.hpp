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
  static constexpr bool stateless = true;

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
