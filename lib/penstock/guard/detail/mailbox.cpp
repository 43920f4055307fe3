#include <penstock/guard/detail/mailbox.hpp>

#include <algorithm>
#include <utility>

namespace penstock::detail {
namespace {

constexpr std::size_t most_full_levels = 16;
constexpr std::size_t most_counted_levels = 256;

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
  if (waits_) added.queued_at_ = std::chrono::steady_clock::now();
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

std::shared_ptr<GuardTask> Mailbox::take_first() {
  GuardTask& task = *first();
  if (waits_ && task.queued_at_ != TimePoint{} &&
      (waits_->size() < most_counted_levels || waits_->contains(task.priority_))) {
    const Duration wait = std::chrono::steady_clock::now() - task.queued_at_;
    PriorityLoad& level = (*waits_)[task.priority_];
    ++level.started;
    level.waited += wait;
    level.longest_wait = std::max(level.longest_wait, wait);
  }
  return remove(task);
}

bool Mailbox::has_task_of(const Run& run) const {
  for (const Level& level : levels_) {
    for (const GuardTask* task = level.first; task != nullptr; task = task->behind_) {
      if (!task->reserved && task->run() == &run) return true;
    }
  }
  return false;
}

std::vector<PriorityLoad> Mailbox::load() {
  if (!waits_) waits_ = std::make_unique<std::map<int, PriorityLoad>>();
  std::map<int, PriorityLoad, std::greater<>> merged{waits_->begin(), waits_->end()};
  for (const Level& level : levels_) merged[level.priority].queued = level.size;
  std::vector<PriorityLoad> all;
  for (const auto& [priority, level] : merged) all.emplace_back(level).priority = priority;
  return all;
}

}  // namespace penstock::detail
