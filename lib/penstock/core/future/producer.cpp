#include <penstock/core/future/producer.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/future/outcome.hpp>

#include <algorithm>
#include <mutex>
#include <unordered_set>

namespace penstock::detail {
namespace {

Producer::Needs needs_of(Producer& work) {
  Producer::Needs needs;
  work.add_needs(needs);
  std::erase(needs, nullptr);
  return needs;
}

/// The work by way of which `waiter` needs itself, ending with it; empty if it does not.
Producer::Needs cycle_through(Producer& waiter) {
  Producer::Needs path;
  std::vector<Producer::Needs> untried{needs_of(waiter)};  // at each step of the path
  std::unordered_set<std::shared_ptr<Producer>> seen;
  while (!untried.empty() && (path.empty() || path.back().get() != &waiter)) {
    if (untried.back().empty()) {
      untried.pop_back();
      if (!path.empty()) path.pop_back();
      continue;
    }
    const std::shared_ptr<Producer> work = std::move(untried.back().back());
    untried.back().pop_back();
    if (!seen.insert(work).second) continue;
    path.push_back(work);
    untried.push_back(needs_of(*work));
  }
  return path;
}

// The others went on while the path was followed. But the waiter cannot, so neither can what still needs it.
bool still_holds(Producer& waiter, const Producer::Needs& cycle) {
  for (std::size_t i = cycle.size(); i-- > 0;) {
    if (std::ranges::count(needs_of(i > 0 ? *cycle[i - 1] : waiter), cycle[i]) == 0) return false;
  }
  return true;
}

}  // namespace

BlockingWork::Wait::Wait(std::weak_ptr<Producer> work, const Outcome* outcome)
    : waiter_(*current), work_(std::move(work)), outcome_(outcome) {
  const std::lock_guard lock{waiter_.wait_mutex_};
  outer_ = std::exchange(waiter_.wait_, this);
}

BlockingWork::Wait::~Wait() {
  const std::lock_guard lock{waiter_.wait_mutex_};
  waiter_.wait_ = outer_;
}

void BlockingWork::Wait::refuse_a_cycle() const {
  const Needs cycle = cycle_through(waiter_);
  if (cycle.empty() || !still_holds(waiter_, cycle)) return;
  std::string message = "cannot wait, as the wait would never end: " + waiter_.name();
  const char* link = " waits for ";
  for (const auto& work : cycle) {
    const std::string name = work->name();
    if (!name.empty()) message.append(std::exchange(link, ", which waits for ")).append(name);
  }
  throw Deadlock{message + " (use then() or co_await)"};
}

void BlockingWork::add_needs(Needs& needs) {
  const std::lock_guard lock{wait_mutex_};
  if (wait_ == nullptr || (wait_->outcome_ != nullptr && wait_->outcome_->ready())) return;
  needs.emplace_back() = wait_->work_.lock();
}

}  // namespace penstock::detail
