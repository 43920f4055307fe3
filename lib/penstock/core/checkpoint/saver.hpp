#pragma once

#include <penstock/core/awaited.hpp>
#include <penstock/core/checkpoint/roster.hpp>
#include <penstock/core/checkpoint/save_plan.hpp>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace penstock::detail {

/// Saves a run, or the runs of a playback. It pauses their sources, waits until every island is parked, and
/// saves what is left where it lies. Then the sources go on, the sinks commit, the save is stored, and the
/// sources are acknowledged.
///
/// A stage in an island of its own drives it. Any thread may use the rest.
class Saver : public std::enable_shared_from_this<Saver> {
 public:
  /// Which sources stand still.
  enum class Pause : unsigned char {
    none,
    closing,  ///< as `sources`, but those that accept elements emit what they have
    sources,  ///< all but bare ones and ticks, without which a `zip` could not let the others' elements
              ///< through
    all,
  };

  Saver(const SavePlan& plan, const Clock& clock);

  // While runs are built.
  /// Has what `materializer` builds saved.
  void join(Materializer& materializer);
  SaveSlot& enlist(const Roster::Stage& stage);
  [[nodiscard]] Roster& roster() { return roster_; }
  /// For a playback, whose queries start only once it has read an event: the first save waits for
  /// `save_first`.
  void put_first_save_off();
  /// After the last of them: builds the driving stage.
  void build_driver(Materializer& materializer);

  // For the islands.
  [[nodiscard]] bool pauses(const SaveSlot& slot) const;
  /// An origin is about to complete. Returns true if it must wait for a last save, after which it is woken.
  bool holds_back_end(SaveSlot& origin);
  void note_ended(SaveSlot& slot) noexcept;
  [[nodiscard]] bool waits_for(const Island& island) const {
    return pause_ != Pause::none && &island != driver_island_;
  }
  /// Such an island has parked or ended. No island's lock may be held.
  void note_rest() noexcept;
  /// Counts the links with elements that they pushed without demand.
  std::atomic<int> spills{0};
  /// A stage has failed, or has been ended by a failure. It is not done, so nothing can be saved from now on,
  /// unless it is forgettable.
  void note_failure(const SaveSlot& slot, const std::exception_ptr& error) noexcept;
  /// A stage that stands still has demand.
  void note_demand(const SaveSlot& slot) noexcept;

  void save_soon();
  void save_first();
  [[nodiscard]] bool awaits_first_save() const { return awaits_first_save_; }
  /// Returns false if it is too late for that. Else it tells the runs to drain after a last save.
  bool begin_shutdown();

  // For the driving stage.
  void start(Context& context);
  void advance(Context& context);
  void stop() noexcept;

 private:
  enum class Occasion : unsigned char { none, first, routine, end_of_input, shutdown };

  Occasion next_occasion(Context& context);
  void begin(Occasion occasion, const Context& context);
  /// Each returns true once its step is done.
  bool take_save(Context& context);
  bool store(Context& context);
  bool try_save();
  void give_up();
  [[nodiscard]] std::string complaint() const;
  void complain();
  void conclude(const Context& context);
  void set_pause(Pause pause);
  [[nodiscard]] std::vector<std::shared_ptr<Run>> runs() const;

  const CheckpointOptions options_;
  std::unique_ptr<SaveTarget> target_;
  Roster roster_;
  std::vector<std::weak_ptr<Run>> runs_;  // a playback's own comes first, as it runs its queries' islands
  const bool saves_at_both_ends_;
  bool is_built_ = false;

  std::atomic<Pause> pause_{Pause::none};
  std::atomic<int> open_origins_{0};
  std::atomic<int> accepting_origins_{0};
  bool has_connection_ = false;
  bool needs_sinks_to_go_back_ = false;
  std::atomic<std::uint64_t> rests_{0};
  std::atomic<bool> is_wanted_{false};
  std::atomic<bool> input_has_ended_{false};
  std::atomic<bool> is_shutting_down_{false};
  std::atomic<bool> lets_sources_end_{false};
  std::atomic<bool> has_failed_{false};
  std::atomic<bool> wants_input_{false};  // during this occasion
  std::atomic<bool> awaits_first_save_{false};
  std::atomic<bool> may_save_{true};
  std::atomic<const Island*> driver_island_{nullptr};
  std::mutex mutex_;
  Waker driver_;  // under that, as is the next
  bool has_stopped_ = false;
  const SaveSlot* failed_ = nullptr;  // these two are set once, under that, before `has_failed_`
  std::exception_ptr failure_;

  // The driver's own.
  Occasion occasion_ = Occasion::none;
  bool is_done_ = false;
  TimePoint due_{};
  TimePoint deadline_{};
  TimePoint next_change_{};
  Duration grace_{};  // for bare sources, before they stand still too
  std::uint64_t rests_before_ = 0;
  std::size_t missed_ = 0;
  std::string in_the_way_;
  std::string last_complaint_;
  std::optional<Save> save_;
  std::vector<Awaited<void>> awaited_;
  std::vector<std::function<void()>> acknowledgements_;
  bool is_storing_ = false;
  bool was_at_rest_ = false;
  bool knows_of_failure_ = false;
};

/// Ties a link to its slot, which it marks as ended when it goes.
struct SaveTicket {
  SaveTicket(std::shared_ptr<Saver> of, SaveSlot& own) : saver(std::move(of)), slot(own) {}
  SaveTicket(const SaveTicket&) = delete;
  SaveTicket& operator=(const SaveTicket&) = delete;
  ~SaveTicket() {
    if (!outlasts) saver->note_ended(slot);
  }

  void start(AnyStagePointer stage, LinkBase* link);
  void note_failure(const std::exception_ptr& error) const noexcept {
    if (error) saver->note_failure(slot, error);
  }

  std::shared_ptr<Saver> saver;
  SaveSlot& slot;
  bool outlasts = false;  ///< its last state has been kept
};

}  // namespace penstock::detail
