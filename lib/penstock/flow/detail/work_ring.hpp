#pragma once

#include <penstock/flow/detail/shared_call.hpp>
#include <penstock/flow/detail/worker_pool.hpp>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <exception>
#include <utility>
#include <variant>
#include <vector>

namespace penstock::detail {

/// The slots in which a pool of workers turns elements into results.
template <class In, class F>
class WorkRing final : public WorkerPool {
 public:
  using Out = ValueOrDone<ResultOf<const F, In>>;

  class Slot {
   public:
    [[nodiscard]] bool vacant() const { return state_.load(std::memory_order_relaxed) == State::vacant; }
    [[nodiscard]] bool done() const { return state_.load() == State::done; }

    void fill(In&& element) {
      content_.template emplace<input>(std::move(element));
      state_.store(State::queued, std::memory_order_release);
    }

    // Once it is done, it has one of these two.
    [[nodiscard]] const std::exception_ptr* error() const { return std::get_if<failure>(&content_); }
    Out& result() { return std::get<output>(content_); }

    /// What its result owns.
    [[nodiscard]] std::size_t weight() const { return weight_; }

    void vacate() {
      weight_ = 0;
      content_.template emplace<nothing>();
      state_.store(State::vacant, std::memory_order_relaxed);
    }

   private:
    friend WorkRing;
    enum class State : unsigned char { vacant, queued, begun, done };
    enum Index : std::size_t { nothing, input, output, failure };

    std::variant<std::monostate, In, Out, std::exception_ptr> content_;
    std::uint32_t weight_ = 0;
    std::atomic<State> state_{State::vacant};
  };

  WorkRing(F f, std::size_t workers, const Context& context)
      : WorkerPool(workers, capacity_for(workers), context),
        f_(std::move(f)),
        slots_(capacity_for(workers)),
        mask_(slots_.size() - 1) {}

  Slot& operator[](Position position) { return slots_[position & mask_]; }

 private:
  static std::size_t capacity_for(std::size_t workers) {
    constexpr std::size_t usual =
        std::min<std::size_t>(1024, std::bit_floor((std::size_t{1} << 18) / sizeof(Slot)));
    return std::max(usual, std::bit_ceil(2 * workers));
  }

  [[nodiscard]] bool has_work(Position position) const override {
    return slots_[position & mask_].state_.load(std::memory_order_relaxed) == Slot::State::queued;
  }

  bool try_work(Position position) noexcept override {
    Slot& slot = (*this)[position];
    auto expected = Slot::State::queued;
    if (!slot.state_.compare_exchange_strong(expected, Slot::State::begun, std::memory_order_acquire))
      return false;
    try {
      slot.content_.template emplace<Slot::output>(
          value_or_done(f_, std::get<Slot::input>(std::move(slot.content_))));
      if constexpr (Weighed<Out>) {
        slot.weight_ = static_cast<std::uint32_t>(std::min(Scale{}.weigh(slot.result()), result_bytes));
        result_made(slot.weight_);
      }
    } catch (...) {
      slot.content_.template emplace<Slot::failure>(std::current_exception());
    }
    slot.state_.store(Slot::State::done);
    return true;
  }

  const F f_;
  std::vector<Slot> slots_;
  const std::size_t mask_;
};

}  // namespace penstock::detail
