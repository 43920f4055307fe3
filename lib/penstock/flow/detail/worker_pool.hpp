#pragma once

#include <penstock/core/channel/scale.hpp>
#include <penstock/core/context.hpp>
#include <penstock/core/support/spinning.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace penstock::detail {

/// Actors that work through a ring of slots which a stage fills. Each claims a span of some 25 µs
/// of work at a time, so the lock and the clock cost little. A claim only says who goes first: a
/// worker with nothing to do helps with another's, so a slow element holds up no other.
class WorkerPool : public std::enable_shared_from_this<WorkerPool> {
 public:
  /// Counts slots from the start; the ring takes it modulo its capacity.
  using Position = std::uint64_t;

  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  // For the stage.

  /// How many slots should be in use to keep every worker busy from one turn of the stage to the next.
  [[nodiscard]] std::size_t window() const { return window_.load(std::memory_order_relaxed); }
  /// There may be work in any slot before `end`.
  void publish(Position end, const Context& context) {
    end_.store(end);
    if (resting_.load() > 0) rouse(context);
  }
  /// Has the stage woken by the next result. One that came just before may not wake it: look again.
  void await_result() { awaited_.store(true); }
  /// A result that owned `bytes` has left, and the stage needs the one at `oldest` next.
  void result_taken(std::size_t bytes, Position oldest, const Context& context);
  /// No more work is begun, and the workers end.
  void dismiss();

 protected:
  /// While the results that wait own this much, only the one that the stage needs next is made.
  static constexpr std::size_t result_bytes = 4 * buffer_bytes;

  WorkerPool(std::size_t workers, std::size_t capacity, const Context& context);
  ~WorkerPool();

  void result_made(std::size_t bytes) {
    if (bytes != 0) bytes_waiting_ += bytes;
  }
  [[nodiscard]] virtual bool has_work(Position position) const = 0;
  /// Does the slot's work unless another worker has begun it, and returns whether it did.
  virtual bool try_work(Position position) noexcept = 0;

 private:
  class Worker;
  struct Span {
    Position first = 0;
    Position last = 0;
  };

  [[nodiscard]] bool sated() const { return bytes_waiting_.load() >= result_bytes; }
  void rouse(const Context& context);
  Span claim_work(Worker& worker);
  Span find_work(Worker& worker);
  std::size_t work_through(Span& span, TimePoint until);
  void note_cost(Duration each);

  const std::size_t size_;
  const std::size_t capacity_;
  const Waker waker_;
  std::atomic<bool> dismissed_{false};
  std::atomic<bool> awaited_{true};

  alignas(64) std::atomic<Position> end_{0};
  std::atomic<std::size_t> resting_;  // asleep, or not yet spawned
  std::atomic<std::size_t> window_;

  alignas(64) std::atomic<std::size_t> bytes_waiting_{0};
  std::atomic<Position> oldest_{0};

  alignas(64) BriefMutex mutex_;
  Position claimed_ = 0;
  std::size_t batch_ = 1;
  std::vector<Worker*> workers_;  // each frees itself once dismissed
  std::vector<Worker*> asleep_;
};

}  // namespace penstock::detail
