#pragma once

#include <penstock/core/ack.hpp>
#include <penstock/core/scheduler/budget.hpp>
#include <penstock/core/support/intrusive_list.hpp>
#include <penstock/core/waker.hpp>

#include <cstdint>
#include <exception>
#include <memory>

namespace penstock {

/// What `Runtime::shutdown` does to a source, or to the sources inside an `Inner`.
enum class AtShutdown : unsigned char {
  cut_short,  ///< it stops with elements left, so the results of its run are `Aborted`
  complete,   ///< it had no end of its own, so stopping it completes it
  carry_on,   ///< its elements count as already in flight
};

namespace detail {

class Chain;
class Island;
class Run;

/// What a `Waker` points to. It outlives its chain.
struct WakeCell : Listed<WakeCell> {
  std::shared_ptr<Island> island;
  Chain* chain = nullptr;              // used on the island only
  std::shared_ptr<WakeCell> posted{};  // itself, while it is in the island's inbox; under the island's lock
};

/// What the stages from one source to one end have in common.
class Chain {
 public:
  Chain() = default;
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;

  /// Has the chain asked `ready()` again. Only for its own island; others use a `Waker`.
  virtual void wake() noexcept = 0;
  /// The same, but before this returns if the island drives the chain and is not inside it already.
  /// For a stage's `ready` and `push` only.
  virtual void hurry() noexcept { wake(); }
  Waker waker(bool outside);

  Island* island = nullptr;
  Run* run = nullptr;
  Budget* budget = nullptr;
  std::exception_ptr cause;                        ///< of the latest `stop`; null if nothing went wrong
  std::uint32_t depth = 0;                         ///< how many `Inner`s it is inside
  bool ended = false;                              ///< set by the last link
  AtShutdown at_shutdown = AtShutdown::cut_short;  ///< overrides a source's own, if milder

 protected:
  ~Chain() { forget_wakers(); }
  void forget_wakers() {
    if (!cell_) return;
    cell_->chain = nullptr;
    cell_.reset();
  }

 private:
  std::shared_ptr<WakeCell> cell_;
};

/// The last link of a chain.
class ChainEnd {
 public:
  void start(Chain& chain) noexcept { chain_ = &chain; }
  static Ack ready() noexcept { return Ack::more; }
  void close(const std::exception_ptr& /*error*/) noexcept { chain_->ended = true; }

 private:
  Chain* chain_ = nullptr;
};

}  // namespace detail
}  // namespace penstock
