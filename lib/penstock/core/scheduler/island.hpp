#pragma once

#include <penstock/core/protocol/chain.hpp>
#include <penstock/core/protocol/seam.hpp>
#include <penstock/core/scheduler/budget.hpp>
#include <penstock/core/scheduler/executor.hpp>
#include <penstock/core/scheduler/run.hpp>
#include <penstock/core/scheduler/thread_state.hpp>
#include <penstock/core/support/one_copy.hpp>
#include <penstock/core/support/spinning.hpp>

#include <concepts>
#include <memory>
#include <vector>

namespace penstock::detail {

class HostedChain;
class WaitsFor;

/// All that lies between boundaries: some chains, driven in slices by one actor.
class Island final : public Job, public Listed<Island> {
 public:
  explicit Island(std::shared_ptr<Run> run);
  Island(const Island&) = delete;
  Island& operator=(const Island&) = delete;
  ~Island();

  /// A new island. It keeps itself alive until it has begun and ended.
  static Island& make(Run& run, bool is_parallel);
  [[nodiscard]] const std::shared_ptr<Island>& self() const { return self_; }

  /// The island whose slice this thread is running, or null.
  static Island* current();

  [[nodiscard]] Run& run() const { return *run_; }
  [[nodiscard]] std::uint64_t actor_number() const { return actor_->number(); }

  /// Drives one more chain. Legal before `begin`, and from the island's own slices.
  void drive(Seam<void> head, std::shared_ptr<Remains> remains, Drain drain, ChainClock clock);
  /// The chains that its stages host. For its own slices.
  IntrusiveList<HostedChain> hosted;
  /// Whether a chain waits to be polled with news, other than the one in which `chain` runs. For its own
  /// slices.
  [[nodiscard]] bool has_woken_besides(const Chain& chain) const;
  /// While it is set, a chain that is woken only wants another look, and has no news. For its own slices.
  bool wakes_idly = false;

  /// Polls one of its chains now, between slices and for less than a slice costs. Legal only for an
  /// executor that runs one actor at a time, and while it holds an outside waker of the chain.
  void visit(Chain& chain) noexcept {
    visit([&chain] { chain.wake(); });
  }
  /// The same, for `enter()` and whatever that wakes.
  template <std::invocable F>
  void visit(F enter) noexcept {
    Island* const outer = std::exchange(running_, this);
    enter();
    if (!woken_.empty() || budget_.interrupted()) finish_visit();
    running_ = outer;
  }

  // For any thread.
  [[nodiscard]] Wakeup begin(bool killed) noexcept;
  void post(const std::shared_ptr<WakeCell>& cell) noexcept;
  void wake_all();
  void kill();
  /// Has no chains once the island has begun to end.
  [[nodiscard]] IslandState state();
  /// How long its present slice has lasted; zero if there is none.
  [[nodiscard]] Duration running_for() const;
  /// If it is, then all that it has done is visible to the caller, and the reverse holds for its next slice.
  [[nodiscard]] bool is_between_slices();
  /// Returns the island if it was parked, and else null.
  std::shared_ptr<Island> wake_if_parked();
  /// Whether it is parked, or has begun to end.
  [[nodiscard]] bool at_rest();

  /// Keeps it parked while the lock lives. That owns nothing unless the island is parked.
  [[nodiscard]] std::unique_lock<BriefMutex> hold_if_parked();
  /// Under that lock.
  void add_to(WaitsFor& graph) const;
  /// Under that lock. It then stands still until `unclaim`, and the caller may use its stages.
  std::shared_ptr<Island> claim();
  void unclaim() noexcept;

  Turn run_slice() noexcept override;

 private:
  class Driver;
  struct Woken;

  PENSTOCK_ONE_COPY static inline constinit thread_local Island* running_ = nullptr;

  void finish_visit() noexcept;
  Turn work();

  void poll_next();
  bool read_news();
  [[nodiscard]] std::shared_ptr<Saver> saver_that_waits() const;
  bool park();
  void drop(Driver& driver);
  void end();
  [[nodiscard]] Wakeup alert();

  std::uint32_t woken_with_news_ = 0;
  std::shared_ptr<Run> run_;
  std::shared_ptr<Island> self_;
  Actor* actor_ = nullptr;
  Budget budget_;
  IntrusiveList<Driver> drivers_;  // owned; changed under the lock
  IntrusiveList<Driver, Woken> woken_;

  std::atomic<const ThreadState*> thread_{nullptr};  // null between slices

  IntrusiveList<WakeCell> inbox_;  // this and what follows are under the lock
  BriefMutex mutex_;
  bool scheduled_ = true;  // stays true once it has ended, so that nothing schedules it again
  bool wake_all_ = false;
  bool killed_ = false;
  bool ending_ = false;
};

}  // namespace penstock::detail
