#pragma once

#include <penstock/core/future.hpp>
#include <penstock/core/label.hpp>

#include <atomic>
#include <concepts>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace penstock {

/// A function of no arguments, or of a `std::stop_token`.
template <class F>
concept BlockingFunction =
    std::move_constructible<F> && (std::invocable<F&> || std::invocable<F&, std::stop_token>);

namespace detail {

class BlockingPool;
struct Borrowing;

/// One piece of work for a `BlockingPool`. It is either run or refused, once.
class BlockingJob : public BlockingWork,
                    public Listed<BlockingJob>,
                    public Listed<BlockingJob, Borrowing>,
                    public std::enable_shared_from_this<BlockingJob> {
 public:
  /// Withdraws the job if it is still queued, and else asks it to stop.
  void cancel() override;
  void add_needs(Needs& needs) override;
  [[nodiscard]] std::string name() const override;

  /// Holds a run back until the job and its result are out of the pool. Legal before it is submitted.
  void hold(Lease lease) { lease_ = std::move(lease); }

 protected:
  BlockingJob(const Where& where, bool stoppable, const std::stop_source* shared = nullptr);
  ~BlockingJob();

  virtual void run() noexcept = 0;
  virtual void refuse(const std::exception_ptr& error) noexcept = 0;

  std::stop_source stop_{std::nostopstate};
  Lease lease_;

 private:
  friend class BlockingPool;

  enum class Phase : unsigned char { fresh, queued, taken };  // whoever takes it runs or refuses it

  bool advance(Phase from, Phase to) {
    return phase_.compare_exchange_strong(from, to, std::memory_order_acq_rel);
  }

  Where where_;
  BlockingPool* pool_ = nullptr;
  std::shared_ptr<BlockingJob> self_;  // while it is queued
  std::atomic<Phase> phase_{Phase::fresh};
};

/// Calls a function and settles a future. The function is destroyed before the future is ready.
template <BlockingFunction F>
class BlockingCall final : public BlockingJob {
  static constexpr bool stoppable = std::invocable<F&, std::stop_token>;
  using Result =
      std::conditional_t<stoppable, std::invoke_result<F&, std::stop_token>, std::invoke_result<F&>>;

 public:
  using Value = std::remove_cvref_t<typename Result::type>;

  /// Jobs that are given the same `stop` are asked to stop together.
  BlockingCall(F&& f, const Where& where, const std::stop_source* stop = nullptr)
      : BlockingJob(where, stoppable, stop), f_(std::move(f)) {}

  /// Legal once, before the job is submitted.
  Future<Value> future() {
    outcome_->producer = weak_from_this();
    return Future<Value>{outcome_};
  }

 private:
  decltype(auto) call() {
    if constexpr (stoppable) {
      return std::invoke(*f_, stop_.get_token());
    } else {
      return std::invoke(*f_);
    }
  }

  void run() noexcept override {
    const Lease held = std::move(lease_);
    try {
      const Run::Need needed{held.run(), weak_from_this()};
      if constexpr (std::is_void_v<Value>) {
        call();
      } else {
        outcome_->value.emplace(call());
      }
    } catch (...) {
      return refuse(std::current_exception());
    }
    f_.reset();
    std::exchange(outcome_, nullptr)->publish();
  }

  void refuse(const std::exception_ptr& error) noexcept override {
    const Lease held = std::move(lease_);
    f_.reset();
    AnyPromise{std::move(outcome_), nullptr}.fail(error);
  }

  std::optional<F> f_;
  // Not a `Promise`: while one lives, a reader must copy the value rather than move it.
  std::shared_ptr<OutcomeOf<Value>> outcome_ = std::allocate_shared<OutcomeOf<Value>>(Recycling<char>{});
};

}  // namespace detail
}  // namespace penstock
