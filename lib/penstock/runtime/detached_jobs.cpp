#include <penstock/runtime/detached_jobs.hpp>

#include <atomic>
#include <utility>

namespace penstock::detail {

class DetachedJobs::Once final : public Job {
 public:
  Once(DetachedJobs& owner, std::function<void()> body) : owner_(owner), body_(std::move(body)) {
    const std::lock_guard lock{owner_.mutex_};
    ++owner_.running_;
  }
  Once(const Once&) = delete;
  Once& operator=(const Once&) = delete;
  ~Once() {
    if (!has_run_) body_ = nullptr;
    const std::lock_guard lock{owner_.mutex_};
    if (--owner_.running_ == 0) owner_.none_left_.notify_all();
  }

  Turn run_slice() noexcept override {
    std::exchange(body_, nullptr)();
    has_run_ = true;
    return Turn::done;
  }

 private:
  DetachedJobs& owner_;
  std::function<void()> body_;
  std::atomic<bool> has_run_{false};  // which shows ThreadSanitizer the order that CAF keeps
};

std::shared_ptr<Job> DetachedJobs::job_of(std::function<void()> body) {
  return std::make_shared<Once>(*this, std::move(body));
}

void DetachedJobs::wait_for_all() {
  std::unique_lock lock{mutex_};
  none_left_.wait(lock, [this] { return running_ == 0; });
}

}  // namespace penstock::detail
