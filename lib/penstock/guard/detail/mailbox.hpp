#pragma once

#include <penstock/guard/detail/task.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace penstock::detail {

struct PriorityLoad {
  int priority = 0;
  std::size_t queued = 0;     ///< now
  std::uint64_t started = 0;  ///< of those queued since counting began
  Duration waited{};          ///< by those, in all
  Duration longest_wait{};
};

/// Tasks in the order in which they will run: highest priority first, and first come among equals.
/// It has no lock of its own.
class Mailbox {
 public:
  explicit Mailbox(std::size_t capacity) : capacity_(capacity) {}
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox();

  [[nodiscard]] bool has_room_for(int priority) const;
  void add(std::shared_ptr<GuardTask> task);
  /// `task` must be queued here.
  std::shared_ptr<GuardTask> remove(GuardTask& task);
  /// The task whose turn it is, or null.
  [[nodiscard]] GuardTask* first() const { return levels_.empty() ? nullptr : levels_.back().first; }
  /// Removes that task in order to run it.
  std::shared_ptr<GuardTask> take_first();

  /// Whether a task of `run` is here, and is more than a reserved place.
  [[nodiscard]] bool has_task_of(const Run& run) const;
  /// Highest priority first. Waits are counted from the first call on.
  std::vector<PriorityLoad> load();

 private:
  struct Level {
    int priority = 0;
    std::size_t size = 0;
    GuardTask* first = nullptr;
    GuardTask* last = nullptr;
  };

  std::vector<Level> levels_;  // rising, and none empty
  std::size_t size_ = 0;
  std::size_t capacity_;
  std::unique_ptr<std::map<int, PriorityLoad>> waits_;
};

}  // namespace penstock::detail
