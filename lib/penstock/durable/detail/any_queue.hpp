#pragma once

#include <penstock/core/context.hpp>
#include <penstock/core/future.hpp>
#include <penstock/core/offer.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/support/fork.hpp>
#include <penstock/durable/detail/queue_log.hpp>
#include <penstock/durable/detail/queue_room.hpp>
#include <penstock/durable/disk_queue_options.hpp>

#include <atomic>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace penstock::detail {

/// A place in a queue, as a checkpoint saves it.
struct QueuePosition {
  std::uint64_t queue_id = 0;
  std::uint64_t number = 0;  ///< of the next element
};

/// A `DiskQueue`, as far as it does not depend on the type of its elements. Any thread may use it.
///
/// Callers only leave work. One blocking job at a time does it on the `QueueLog`, a round after another. All
/// that is offered during one round is written in the next, with one sync.
class AnyQueue final : public Service, public std::enable_shared_from_this<AnyQueue> {
 public:
  /// When the last copy of what it returns has gone, the queue writes what it has accepted, and unlocks its
  /// folder.
  static std::shared_ptr<AnyQueue> open(Engine& engine, const std::string& path, std::string shape,
                                        const DiskQueueOptions& options);
  AnyQueue(Engine& engine, std::unique_ptr<QueueLog> log, const QueueRoom& room, Overflow overflow);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] DiskQueueCounts counts() const;

  // For writers.
  Future<Offer> offer(std::string_view element);

  /// What a sink knows of its elements.
  struct Writer {
    /// The answer for the latest that was not dropped. A write that fails takes all later elements with it,
    /// so this is `accepted` only if all before it are.
    std::optional<Future<Offer>> latest;
    /// If there is one, the sink is to wait for it before it puts more.
    std::optional<Future<Offer>> room;
    std::optional<std::uint64_t> failures_before;
  };
  /// Throws if it refuses the element, or if a write has failed since the first. Returns whether `latest`
  /// changed.
  bool put(Writer& writer, std::string_view element);

  // For the one reader.
  /// Starts at `restored`, or else at the head, and returns where. Throws if there is a reader already.
  QueuePosition begin_reading(const QueuePosition& restored);
  void end_reading();
  /// The next elements. If none have been read yet, the stage is woken when some are.
  std::optional<QueueChunk> take(const Context& context);
  /// Whether `take` found all read and none acknowledged, while writers wait for room. The stage is woken
  /// when that changes.
  [[nodiscard]] bool is_jammed() const;
  /// While it is, the stage does not count as waiting for the outside world.
  void wait_passively(const Context& context);
  /// Removes the elements before this number.
  void acknowledge(std::uint64_t number);
  /// Elements before this number have been removed.
  [[nodiscard]] std::uint64_t head() const { return head_.load(std::memory_order_relaxed); }
  void count_damaged();

  bool wait_idle(TimePoint /*deadline*/) override { return true; }  // the engine waits for its job
  void abort() override;

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Answers = std::vector<Promise<Offer>>;
  struct Waiting;
  struct Round;

  /// A sink waits while the next batch is this large.
  static constexpr std::size_t sink_batch_bytes = 4 << 20;

  /// Elements that are written together.
  struct Batch {
    std::string records;
    std::optional<Future<Offer>> written;
    Answers answers;  // that of `written`, and those of offers that had waited
  };

  struct Reading {
    std::uint64_t from = 0;
    std::optional<QueueChunk> chunk{};
    std::exception_ptr failure{};
    Waker waker{};
    bool is_jammed = false;  // as the reader last saw it
  };

  // These are called under `mutex_`.
  const Future<Offer>* enter(std::string_view element);
  void add_to_batch(std::string_view element);
  [[nodiscard]] bool has_room_for(std::string_view element) const;
  const Future<Offer>& add_waiting(std::string_view element);
  Promise<Offer> remove_waiting(Waiting& waiting);
  void admit_waiting();
  void take_all_waiting(Answers& answers);
  [[nodiscard]] bool must_drop() const;
  [[nodiscard]] bool must_read() const;
  [[nodiscard]] bool only_the_reader_can_help() const;
  void tell_reader_of_jam() const;
  void set_job_going();

  void let_a_burst_end() const;
  bool do_round();
  bool begin_round(Round& round);
  void work_on_disk(Round& round) noexcept;
  void end_round(Round& round);
  void turn_away(const char* reason);
  void close() noexcept;

  const std::string path_;
  const QueueRoom room_;
  const Overflow overflow_;
  const ProcessStamp process_;

  std::mutex log_mutex_;  // held for a round, and taken before `mutex_`
  std::unique_ptr<QueueLog> log_;

  mutable std::mutex mutex_;
  Engine* engine_;  // null once it takes no more
  bool job_is_going_ = false;

  QueueBounds bounds_;  // of the log, after the last round
  std::atomic<std::uint64_t> head_;
  DiskQueueCounts counts_;
  std::uint64_t undecodable_ = 0;

  Batch gathering_;
  std::string spare_records_;
  std::size_t bytes_being_written_ = 0;
  std::optional<Future<Offer>> being_written_;
  std::list<std::shared_ptr<Waiting>> waiting_;  // only while it is full
  std::size_t bytes_waiting_ = 0;
  std::uint64_t failures_ = 0;
  std::exception_ptr last_failure_;

  std::optional<Reading> reading_;
  std::uint64_t readings_ = 0;
};

}  // namespace penstock::detail
