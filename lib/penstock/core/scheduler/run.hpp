#pragma once

#include <penstock/core/future/outcome.hpp>
#include <penstock/core/label.hpp>
#include <penstock/core/support/intrusive_list.hpp>
#include <penstock/core/support/spinning.hpp>

#include <atomic>
#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace penstock {

class Engine;

namespace detail {

class Island;
class Saver;
struct Remains;

/// One materialization of a blueprint. It closes when its last sink has ended or it is aborted,
/// and is over when its last lease has been returned.
class Run final : public Producer, public Listed<Run>, public std::enable_shared_from_this<Run> {
 public:
  /// Says, while it lives, that a run cannot end without some work on another thread.
  class Need : public Listed<Need> {
   public:
    /// Does nothing if `run` is null. A lease on it must be held meanwhile.
    Need(Run* run, std::weak_ptr<Producer> work);
    Need(const Need&) = delete;
    Need& operator=(const Need&) = delete;
    ~Need();

   private:
    friend Run;
    Run* run_;
    std::weak_ptr<Producer> work_;
  };

  /// A new run. The caller has its first lease, and counts as active.
  static std::shared_ptr<Run> begin(Engine& engine);
  explicit Run(Engine& engine) : engine_(engine) {}

  [[nodiscard]] Engine& engine() const { return engine_; }

  // Whatever can run user code holds a lease: each island, and each task on another thread.
  void lease() { leases_.fetch_add(1, std::memory_order_relaxed); }
  void release() noexcept;

  void add(Island& island);
  void remove(Island& island);
  /// Calls `f` under the run's lock.
  void for_each_island(auto f) {
    const std::lock_guard lock{mutex_};
    islands_.for_each(f);
  }

  void open_sink() { open_sinks_.fetch_add(1, std::memory_order_relaxed); }
  void close_sink(const std::exception_ptr& error);

  void open_promise() { open_promises_.fetch_add(1, std::memory_order_relaxed); }
  /// Publishes a settled outcome: now, or when the run is over if it is ending or this is its last.
  void publish(std::shared_ptr<Outcome> outcome) noexcept;

  /// Published after all the run's futures, when it is over. Legal while a lease is held.
  std::shared_ptr<Outcome> ending();

  /// Tears the run down. Returns false if that had already begun.
  bool abort(const std::exception_ptr& cause);
  void cancel() override;
  void add_needs(Needs& needs) override;
  [[nodiscard]] std::string name() const override { return "a stream"; }
  /// Why the run closed; null while it runs, and after a success.
  [[nodiscard]] std::exception_ptr cause();

  /// Tells the sources to stop.
  void drain();
  [[nodiscard]] bool draining() const { return draining_.load(std::memory_order_relaxed); }
  /// Whether shutdown has begun, even if the sources wait for a last save.
  [[nodiscard]] bool stops_accepting() const { return stops_accepting_.load(std::memory_order_relaxed); }

  /// Before it is launched.
  void be_saved_by(std::shared_ptr<Saver> saver);
  [[nodiscard]] Saver* saver() const { return is_saved_ ? notes_->saver.get() : nullptr; }
  /// Adds its other islands to `claimed`, which keeps them from running. Returns false if one is not parked.
  bool claim_islands(std::vector<std::shared_ptr<Island>>& claimed);
  /// `drain`, with no last save.
  void drain_sources();
  void mark_saved_for_good() { is_saved_for_good_ = true; }
  /// Whether what its stages hold is in a last save, so that they must not sum it up.
  [[nodiscard]] bool is_saved_for_good() const { return is_saved_for_good_.load(std::memory_order_relaxed); }

  void mark_cut_short() { cut_short_.store(true, std::memory_order_relaxed); }
  [[nodiscard]] bool cut_short() const { return cut_short_.load(std::memory_order_relaxed); }

  enum Fact : unsigned char { has_accepting_source = 1, endless_source_stopped = 2 };
  void note(Fact fact) { facts_.fetch_or(fact, std::memory_order_relaxed); }
  /// Whether shutdown may have stopped a source that accepted elements need, to get past a junction.
  [[nodiscard]] bool may_strand_elements() const {
    return facts_ == (has_accepting_source | endless_source_stopped);
  }
  /// Counts the stages built that `BringsElements`.
  void count_origin() { origins_.fetch_add(1, std::memory_order_relaxed); }
  [[nodiscard]] std::uint32_t origins() const { return origins_.load(std::memory_order_relaxed); }
  /// Has each chain that its islands drive asked `ready` again.
  void wake_all();

  /// A boundary that carries sources begins or ceases to hold some up.
  void note_sources_held_up(bool begins);
  /// Whether one does. If so, `wake_all` is called when the last has ceased to.
  [[nodiscard]] bool await_sources_held_up();

  // Counts what could still make something happen: scheduled islands, timers and outside wakers.
  void stir() { activity_.fetch_add(1, std::memory_order_relaxed); }
  /// Returns true if nothing is left that could.
  [[nodiscard]] bool rest() { return activity_.fetch_sub(1, std::memory_order_acq_rel) == 1; }
  [[nodiscard]] int activity() const { return activity_.load(std::memory_order_acquire); }
  std::atomic<int> alarms{0};  ///< its share of that
  void report_deadlock() noexcept;
  /// A stage is held up by one of several outputs or inner sources, so a part of the run may come to be stuck
  /// while the rest has timers or outside sources.
  void note_blocked() {
    if (!suspect_.load(std::memory_order_relaxed)) become_suspect();
  }
  /// An island has parked, or something else has happened that may leave a part stuck.
  void note_change() {
    if (suspect_.load(std::memory_order_relaxed)) changed_.store(true, std::memory_order_relaxed);
  }
  /// Fails the run if a part of it is stuck. It looks only if all is at rest and has changed since its last
  /// look. Returns how many stages it looked at.
  std::size_t look_for_deadlock();
  /// Names a junction or a feedback edge for `report_deadlock`.
  void note_suspect(std::string name);

  /// Remembers which stage raised `error`, for the log.
  void note_failure(const std::exception_ptr& error, const std::string& stage);

 private:
  friend class RunList;

  struct Failure {
    std::exception_ptr error;
    std::string stage;
    std::weak_ptr<UnreadFailure> unread;
  };
  struct Notes {
    std::vector<Failure> failures;
    std::vector<std::string> suspects;
    std::shared_ptr<Outcome> ending;
    IntrusiveList<Need> needs;
    std::shared_ptr<Saver> saver;
    std::size_t sources_held_up = 0;
    bool awaits_sources = false;
  };

  void become_suspect() noexcept;
  void report_deadlock(const std::string& how);
  Notes& notes();
  Failure& failure_of(const std::exception_ptr& error, const std::string& stage);
  std::shared_ptr<UnreadFailure> watch_unread(const std::exception_ptr& error) noexcept;

  Engine& engine_;
  std::atomic<int> leases_{1};
  std::atomic<int> activity_{1};
  std::atomic<std::uint32_t> origins_{0};
  std::atomic<int> open_sinks_{0};
  std::atomic<int> open_promises_{0};
  std::atomic<bool> draining_{false};
  std::atomic<bool> cut_short_{false};

  std::atomic<unsigned char> facts_{0};
  std::atomic<bool> suspect_{false};
  std::atomic<bool> changed_{false};
  unsigned char shard_ = 0;  // of its engine's list
  std::atomic<bool> stops_accepting_{false};
  std::atomic<bool> is_saved_for_good_{false};
  bool is_saved_ = false;
  bool closing_ = false;
  bool over_ = false;
  BriefMutex mutex_;
  IntrusiveList<Island> islands_;
  std::exception_ptr cause_;
  std::shared_ptr<Outcome> held_back_;  // the newest
  std::unique_ptr<Notes> notes_;
};

/// Keeps the last future of a run back while user code of that run works on another thread.
/// Get one from `Context::lease`.
class Lease {
 public:
  Lease() = default;
  Lease(detail::Run& run, std::shared_ptr<detail::Remains> remains)
      : run_(run.shared_from_this()), remains_(std::move(remains)) {
    run.lease();
  }
  Lease(const Lease& other) : run_(other.run_), remains_(other.remains_) {
    if (run_) run_->lease();
  }
  Lease(Lease&&) noexcept = default;
  Lease& operator=(const Lease& from) { return *this = Lease(from); }
  Lease& operator=(Lease&& from) noexcept {
    Lease other(std::move(from));
    std::swap(run_, other.run_);
    std::swap(remains_, other.remains_);
    return *this;
  }
  ~Lease() {
    if (run_) run_->release();
  }

  /// Null if it is empty.
  [[nodiscard]] detail::Run* run() const { return run_.get(); }

 private:
  std::shared_ptr<detail::Run> run_;
  std::shared_ptr<detail::Remains> remains_;
};

}  // namespace detail

}  // namespace penstock
