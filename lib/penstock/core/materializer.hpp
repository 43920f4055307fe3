#pragma once

#include <penstock/core/blueprint/observer.hpp>
#include <penstock/core/clock.hpp>
#include <penstock/core/future.hpp>
#include <penstock/core/label.hpp>
#include <penstock/core/leads_to.hpp>
#include <penstock/core/protocol/chain.hpp>
#include <penstock/core/protocol/seam.hpp>
#include <penstock/core/scheduler/run.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace penstock {

class Context;
class Engine;
class SavePlan;

namespace detail {
class Island;
class Ring;
class Saver;
struct SaveTicket;
struct AnyStagePointer;
struct ShardPlace;
}  // namespace detail

/// Turns a blueprint into running chains. A blueprint is built from its sink back to its source;
/// each boundary on the way opens a new place, and each place becomes an island.
/// A stage needs only `promise` and `engine`.
class Materializer {
 public:
  using Place = std::size_t;

  /// For a new run.
  explicit Materializer(Engine& engine);
  /// For more chains of the run that a stage belongs to. The first place is that stage's island.
  explicit Materializer(const Context& context);
  Materializer(const Materializer&) = delete;
  Materializer& operator=(const Materializer&) = delete;
  ~Materializer();

  /// A promise that belongs to the run: its future can cancel it, and ends with it at the latest.
  template <class T>
  [[nodiscard]] Promise<T> promise() const {
    return Promise<T>{run_.shared_from_this()};
  }
  [[nodiscard]] Engine& engine() const { return engine_; }
  [[nodiscard]] detail::Run& run() const { return run_; }

  /// Has the island at the present place drive `head`.
  void drive(detail::Seam<void> head);
  /// Has the present place drive `reader`, and goes on upstream in a new one.
  void cut(detail::Seam<void> reader);
  /// `cut`, where what is upstream may go on after the reader has ended, so that nothing waits for it to go.
  void part_ways(detail::Seam<void> reader);
  /// `cut`, for a boundary. `reader` is empty if that has merged with the one just built.
  void add_boundary(const detail::Label& label, detail::Seam<void> reader);
  /// A place that is not yet tied to any other.
  Place new_place() { return places_++; }
  /// Makes two places one island.
  void join(Place a, Place b);
  /// The place that stands for all those that have been joined with `member`.
  Place root_of(Place member);
  /// Null unless the blueprint is being inspected.
  [[nodiscard]] detail::BuildObserver* observer() const;
  /// A stage is about to be made: forgets `last_boundary`, and tells and returns the observer.
  detail::BuildObserver* begin_stage(const detail::StageNote& stage);
  /// Gives what all that is upstream, beyond a boundary, will hold until it has gone.
  std::weak_ptr<detail::Remains> remains_of_upstream();

  /// Starts all that was built.
  void launch() {
    if (!chains_.empty()) launch_chains();
  }

  Place place = 0;
  std::shared_ptr<const Attributes> attributes;
  /// What the part that is being built leads to. Each chain has its own.
  struct Downstream {
    /// If set, the next cut leaves its reader here rather than have it driven.
    detail::Seam<void>* reader_wanted = nullptr;
    /// The chain of the `Inner` that it is built for, if any.
    detail::Chain* inner = nullptr;
    /// What the chains before the next boundary are to hold, and those before the one after that.
    std::shared_ptr<detail::Remains> remains{};
    std::shared_ptr<detail::Remains> upstream_remains{};
    bool keeps_views = false;
    /// All of `Timing::chains` get their elements only by way of this part.
    bool is_main_line = false;
    /// The result does not depend on the order of the elements.
    bool takes_disorder = false;
    detail::LeadsTo leads_to = detail::LeadsTo::other;
    /// How long a silence lets event time go on, if an `on_event_time` follows.
    Duration* idle = nullptr;
  };
  Downstream downstream;
  /// The clock of the chains that are being built.
  struct Timing {
    detail::ChainClock clock{};
    std::vector<std::size_t> chains{};  ///< those so far, if that is event time
  };
  Timing timing;
  /// Puts those chains, and what is built from now on, in `scope` and in one island.
  void move_into(const std::shared_ptr<detail::TimeScope>& scope);
  /// `Downstream::takes_disorder`, for the scope that was built last.
  bool scope_takes_disorder = false;

  /// Has the run saved as `plan` says. Legal before anything is built.
  void save_as(const SavePlan& plan);
  /// The same, together with the runs that `with` has already.
  void save_as_last(detail::Saver& with);
  /// For a new run on a playback: has it saved with that, if that is saved.
  void save_with_playback();
  /// Null unless the stages that are being built are saved.
  detail::Saver* saver = nullptr;
  /// Which copy they belong to, inside a `by_key`.
  const detail::ShardPlace* shard = nullptr;
  /// Restores a stage, and gives its place in the saves. Legal only with a `saver`.
  std::shared_ptr<detail::SaveTicket> enlist(const detail::AnyStagePointer& stage,
                                             const detail::Label& label) const;
  /// Throws `CannotSave` for a stage that says nothing of its state.
  void check_saving(const detail::AnyStagePointer& stage, const detail::Label& label) const;
  /// A name for the shards that are built next.
  [[nodiscard]] std::string name_shards(const detail::Label& label) const;

  /// If not null, it gets the name of a stage that keeps state, should one be built.
  std::string* stage_with_state = nullptr;
  void look_for_state(const detail::AnyStagePointer& stage, const detail::Label& label) const;

  /// For all the chains that it has islands drive.
  detail::Drain drain;
  /// The boundary that was built last, if no stage has been built since.
  std::shared_ptr<detail::Ring> last_boundary;
  /// How many erased parts are being built inside one another.
  std::size_t depth = 0;

 private:
  struct Placed {
    detail::Seam<void> head;
    Place place;
    std::shared_ptr<detail::Remains> remains;
    detail::ChainClock clock;
  };

  void launch_chains();
  void hand_out_chains(std::vector<detail::Island*>& islands);

  Engine& engine_;
  std::shared_ptr<detail::Run> own_run_;
  detail::Run& run_;
  detail::Island* home_ = nullptr;
  bool drives_saves_ = false;
  std::vector<Placed> chains_;
  std::vector<Place> joined_to_;
  Place places_ = 1;
};

namespace detail {

/// Gives a variable another value until the end of the scope.
template <class T>
class Scoped {
 public:
  Scoped(T& variable, std::type_identity_t<T> value)
      : variable_(variable), outer_(std::exchange(variable, std::move(value))) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = std::move(outer_); }

 private:
  T& variable_;
  T outer_;
};

}  // namespace detail
}  // namespace penstock
