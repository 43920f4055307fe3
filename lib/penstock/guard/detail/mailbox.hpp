#pragma once

#include <penstock/core/support/recycler.hpp>
#include <penstock/guard/detail/task.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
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
  /// The caller keeps `task` if this throws.
  void add(std::shared_ptr<GuardTask>&& task);
  /// `task` must be queued here.
  std::shared_ptr<GuardTask> remove(GuardTask& task);
  /// The task whose turn it is, or null.
  [[nodiscard]] GuardTask* first() const {
    return size_ == 0 ? nullptr : levels_.begin()->second.tasks.oldest();
  }
  /// Removes that task in order to run it.
  std::shared_ptr<GuardTask> take_first();

  /// Highest priority first. Waits are counted from the first call on.
  std::vector<PriorityLoad> load();

 private:
  struct Level {
    std::size_t size = 0;
    IntrusiveList<GuardTask> tasks;
  };
  using Levels = std::map<int, Level, std::greater<>, Recycling<std::pair<const int, Level>>>;

  Levels levels_;  // none is empty, but for the last one, which stays for the next task
  std::size_t size_ = 0;
  std::size_t capacity_;
  std::unique_ptr<std::map<int, PriorityLoad>> waits_;
};

}  // namespace penstock::detail
