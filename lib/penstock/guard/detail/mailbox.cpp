#include <penstock/guard/detail/mailbox.hpp>

#include <algorithm>
#include <utility>

namespace penstock::detail {
namespace {

constexpr std::size_t most_full_levels = 16;
constexpr std::size_t most_counted_levels = 256;

}  // namespace

Mailbox::~Mailbox() {
  while (GuardTask* task = first()) remove(*task);
}

bool Mailbox::has_room_for(int priority) const {
  if (size_ < capacity_) return true;
  if (size_ / most_full_levels >= capacity_) return false;
  const auto level = levels_.find(priority);
  return level == levels_.end() || level->second.size < capacity_;
}

void Mailbox::add(std::shared_ptr<GuardTask>&& task) {
  if (size_ == 0 && !levels_.empty() && levels_.begin()->first != task->priority_) levels_.clear();
  Level& level = levels_[task->priority_];
  if (waits_) task->queued_at_ = std::chrono::steady_clock::now();
  level.tasks.add(*task);
  level.tasks.newest()->self_ = std::move(task);
  ++level.size;
  ++size_;
}

std::shared_ptr<GuardTask> Mailbox::remove(GuardTask& task) {
  const auto level = levels_.find(task.priority_);
  level->second.tasks.remove(task);
  --size_;
  if (--level->second.size == 0 && size_ != 0) levels_.erase(level);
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

std::vector<PriorityLoad> Mailbox::load() {
  if (!waits_) waits_ = std::make_unique<std::map<int, PriorityLoad>>();
  std::map<int, PriorityLoad, std::greater<>> merged{waits_->begin(), waits_->end()};
  for (const auto& [priority, level] : levels_) {
    if (level.size != 0) merged[priority].queued = level.size;
  }
  std::vector<PriorityLoad> all;
  for (const auto& [priority, level] : merged) all.emplace_back(level).priority = priority;
  return all;
}

}  // namespace penstock::detail
