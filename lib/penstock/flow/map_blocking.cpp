#include <penstock/flow/map_blocking.hpp>

#include <penstock/core/scheduler/engine.hpp>

namespace penstock::detail {

StageJobs::StageJobs() = default;
StageJobs::StageJobs(StageJobs&&) noexcept = default;

StageJobs::~StageJobs() {
  // The newest first, or a job that stops would make way for one that is about to be withdrawn.
  for (; !jobs_.empty(); jobs_.pop_back()) {
    if (const auto job = jobs_.back().lock()) job->cancel();
  }
}

void StageJobs::submit(std::shared_ptr<BlockingJob> job, Context& context) {
  if (jobs_.size() == jobs_.capacity()) {
    std::erase_if(jobs_, [](const auto& old) { return old.expired(); });
    if (jobs_.size() > jobs_.capacity() / 2) jobs_.reserve(2 * jobs_.capacity());  // so that sweeps stay rare
  }
  jobs_.emplace_back(job);
  job->hold(context.lease());
  context.engine().blocking_pool().submit(std::move(job));
}

}  // namespace penstock::detail
