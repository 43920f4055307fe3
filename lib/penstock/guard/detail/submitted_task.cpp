#include <penstock/guard/detail/submitted_task.hpp>

#include <penstock/guard/detail/loop.hpp>

namespace penstock::detail {

AnySubmittedTask::AnySubmittedTask(std::shared_ptr<GuardLoop> loop, int priority, bool watches_stop)
    : GuardTask(priority),
      loop_(std::move(loop)),
      stop_(watches_stop ? std::stop_source{} : std::stop_source{std::nostopstate}) {}

AnySubmittedTask::~AnySubmittedTask() = default;

void AnySubmittedTask::queue(std::shared_ptr<AnySubmittedTask> task, Queueing how) {
  GuardLoop& loop = *task->loop_;
  if (how == Queueing::last) return loop.close_after(std::move(task));
  loop.submit(std::move(task));
}

std::exception_ptr AnySubmittedTask::take_failure(const std::exception_ptr& refusal) {
  delivered_.store(true, std::memory_order_release);
  if (cancelled_.load(std::memory_order_relaxed)) return failure<Cancelled>("the task was cancelled");
  return refusal ? refusal : std::exchange(error_, nullptr);
}

void AnySubmittedTask::interrupt() noexcept { stop_.request_stop(); }

void AnySubmittedTask::cancel() {
  cancelled_.store(true, std::memory_order_relaxed);
  loop_->withdraw(*this) ? deliver(nullptr) : interrupt();
}

void AnySubmittedTask::add_needs(Needs& needs) {
  if (!delivered_) needs.push_back(loop_);
}

}  // namespace penstock::detail
