#include <penstock/guard/mailbox.hpp>

#include <algorithm>
#include <utility>

namespace penstock::detail {
namespace {

constexpr std::size_t most_full_levels = 16;

auto level_from(auto& levels, int priority) {
  return std::ranges::partition_point(levels, [=](const auto& level) { return level.priority < priority; });
}

}  // namespace

Mailbox::~Mailbox() {
  while (GuardTask* task = first()) remove(*task);
}

bool Mailbox::has_room_for(int priority) const {
  if (size_ < capacity_) return true;
  if (size_ / most_full_levels >= capacity_) return false;
  const auto level = level_from(levels_, priority);
  return level == levels_.end() || level->priority != priority || level->size < capacity_;
}

void Mailbox::add(std::shared_ptr<GuardTask> task) {
  auto level = level_from(levels_, task->priority_);
  if (level == levels_.end() || level->priority != task->priority_) {
    level = levels_.insert(level, Level{.priority = task->priority_});
  }
  GuardTask& added = *task;
  added.self_ = std::move(task);
  added.behind_ = nullptr;
  added.ahead_ = std::exchange(level->last, &added);
  (added.ahead_ != nullptr ? added.ahead_->behind_ : level->first) = &added;
  ++level->size;
  ++size_;
}

std::shared_ptr<GuardTask> Mailbox::remove(GuardTask& task) {
  const auto level = level_from(levels_, task.priority_);
  (task.ahead_ != nullptr ? task.ahead_->behind_ : level->first) = task.behind_;
  (task.behind_ != nullptr ? task.behind_->ahead_ : level->last) = task.ahead_;
  if (--level->size == 0) levels_.erase(level);
  --size_;
  return std::move(task.self_);
}

}  // namespace penstock::detail
