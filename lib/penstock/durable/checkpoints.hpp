#pragma once

#include <penstock/core/checkpoint/errors.hpp>
#include <penstock/core/checkpoint/save_plan.hpp>

#include <memory>
#include <string>

namespace penstock {

/// Has a stream save its state in a folder, and begin from the last whole save that is there.
///
///     stream.run(rt, Checkpoints{"state", {.every = 1s}})
///
/// One run at a time may use a folder. docs/durability.md says what is saved, and what is promised.
class Checkpoints final : public SavePlan {
 public:
  explicit Checkpoints(std::string folder, const CheckpointOptions& options = {});

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::unique_ptr<detail::SaveTarget> open() const override;

 private:
  std::string folder_;
};

}  // namespace penstock
