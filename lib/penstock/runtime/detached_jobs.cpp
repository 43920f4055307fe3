#include <penstock/runtime/detached_jobs.hpp>

#include <utility>

namespace penstock::detail {

class DetachedJobs::Once final : public Job {
 public:
  Once(DetachedJobs& owner, std::function<void()> body) : owner_(owner), body_(std::move(body)) {}

  Turn run_slice() noexcept override {
    body_();
    DetachedJobs& owner = owner_;
    delete this;
    const std::lock_guard lock{owner.mutex_};
    if (--owner.running_ == 0) owner.none_left_.notify_all();
    return Turn::done;
  }

 private:
  DetachedJobs& owner_;
  std::function<void()> body_;
};

Job& DetachedJobs::job_of(std::function<void()> body) {
  auto* job = new Once{*this, std::move(body)};
  const std::lock_guard lock{mutex_};
  ++running_;
  return *job;
}

void DetachedJobs::wait_for_all() {
  std::unique_lock lock{mutex_};
  none_left_.wait(lock, [this] { return running_ == 0; });
}

}  // namespace penstock::detail
