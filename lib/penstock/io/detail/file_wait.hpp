#pragma once

#include <penstock/io/detail/pollable.hpp>

#include <chrono>
#include <optional>

namespace penstock::detail {

/// What a job on the blocking pool would have had to wait for: a descriptor or, with none, a pause.
struct FileWait {
  int descriptor = -1;
  Direction direction = Direction::in;
  Duration pause = std::chrono::milliseconds{10};
};

/// Waits in the job's place, on the stage's side, where it takes no thread.
class FileWaiter {
 public:
  /// Whether `wait` is over. If not, the stage is woken to ask again, about the same wait.
  bool over(const FileWait& wait, Context& context);

 private:
  bool descriptor_ready(const FileWait& wait, const Context& context);

  std::optional<TimePoint> until_;
  std::optional<Pollable> events_;
};

}  // namespace penstock::detail
