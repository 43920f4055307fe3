#pragma once

#include <penstock/core/support/intrusive_list.hpp>
#include <penstock/core/support/one_copy.hpp>
#include <penstock/core/support/recycler.hpp>

#include <memory>
#include <utility>

namespace penstock::detail {

/// Something to call once, such as when a future is ready.
class Callback : public Listed<Callback> {
 public:
  struct Discard {
    void operator()(Callback* callback) const noexcept { callback->discard(); }
  };
  using Owned = std::unique_ptr<Callback, Discard>;

  template <class F>
  static Owned of(F f);

  virtual void call() = 0;

 protected:
  ~Callback() = default;
  virtual void discard() noexcept = 0;
};

template <class F>
struct CallbackOf final : Callback {
  explicit CallbackOf(F&& function) : f(std::move(function)) {}
  void call() override { f(); }
  void discard() noexcept override {
    this->~CallbackOf();
    Recycling<CallbackOf>{}.deallocate(this, 1);
  }
  F f;
};

template <class F>
Callback::Owned Callback::of(F f) {
  const auto free = [](CallbackOf<F>* block) { Recycling<CallbackOf<F>>{}.deallocate(block, 1); };
  std::unique_ptr<CallbackOf<F>, decltype(free)> block{Recycling<CallbackOf<F>>{}.allocate(1), free};
  std::construct_at(block.get(), std::move(f));
  return Owned{block.release()};
}

/// Keeps a chain of futures off the stack. Callbacks run inside one another only to a small depth.
/// Deeper ones are put off, and the deepest `Trampoline` calls them in a loop as it goes.
class Trampoline {
 public:
  Trampoline() { ++depth_; }
  Trampoline(const Trampoline&) = delete;
  Trampoline& operator=(const Trampoline&) = delete;
  ~Trampoline() {
    if (is_deep()) catch_up();
    --depth_;
  }

  /// Calls `f` now, or else before the deepest trampoline of this thread has gone.
  template <class F>
  static void call(F f) {
    if (is_deep()) return put_off_.add(*Callback::of(std::move(f)).release());
    const Trampoline inside;
    f();
  }
  /// The same for each of `callbacks`, which it comes to own. What one throws is logged.
  static void call_all(IntrusiveList<Callback>& callbacks) noexcept;
  /// Calls what has been put off. A thread does so before it waits.
  static void catch_up() noexcept;

 private:
  static constexpr int deepest = 32;
  static bool is_deep() { return depth_ >= deepest; }

  PENSTOCK_ONE_COPY static inline constinit thread_local int depth_ = 0;
  PENSTOCK_ONE_COPY static inline constinit thread_local IntrusiveList<Callback> put_off_;
};

}  // namespace penstock::detail
