#pragma once

#include <penstock/core/checkpoint/save.hpp>
#include <penstock/core/clock.hpp>
#include <penstock/core/count.hpp>
#include <penstock/core/future.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

namespace penstock {

class Context;

struct CheckpointOptions {
  Duration every = std::chrono::seconds{1};  ///< from the end of one save to the start of the next
  /// How long the sources may stand still while a stage cannot be saved. That is then logged, and tried
  /// again.
  Duration patience = std::chrono::seconds{5};
  /// How many saves in a row the run may go on without. One more fails it with `CannotSave`.
  Count max_missed = 50;
};

namespace detail {

/// Where one run's saves go.
class SaveTarget {
 public:
  virtual ~SaveTarget() = default;

  /// Called once, in `run`. Nothing if the run begins afresh.
  virtual std::optional<Save> load() = 0;
  /// Ready once the save is safe. `context` is that of the stage that makes the saves.
  virtual Future<void> store(Save save, Context& context) = 0;
  /// Follows each `store`, with what acknowledges the sources up to that save. It is empty if nothing does.
  virtual void acknowledge(const std::function<void()>& sources) {
    if (sources) sources();
  }
  /// Asked each time that stage is polled: whether to save now, and not only at the interval.
  virtual bool wants_save(Context& /*context*/) { return false; }

  /// Whether the run is saved also before its first element, at the end of its sources, and at shutdown.
  bool saves_at_both_ends = true;
  /// False if sources of which the run knows nothing cannot be asked again.
  bool replays = true;
};

}  // namespace detail

/// Says where a run is saved, and how often. `Checkpoints` is one.
class SavePlan {
 public:
  /// Called in `run`.
  [[nodiscard]] virtual std::unique_ptr<detail::SaveTarget> open() const = 0;
  [[nodiscard]] const CheckpointOptions& options() const { return options_; }

 protected:
  explicit SavePlan(const CheckpointOptions& options);
  SavePlan(const SavePlan&) = default;
  SavePlan& operator=(const SavePlan&) = default;
  ~SavePlan() = default;

 private:
  CheckpointOptions options_;
};

}  // namespace penstock
