#include <penstock/inspect/profile.hpp>

#include <penstock/core/support/timed_wait.hpp>
#include <penstock/inspect/detail/recorder.hpp>

#include <condition_variable>
#include <thread>

namespace penstock::inspect {

class Profile::Sampler {
 public:
  Sampler(std::shared_ptr<detail::survey::Surveyor> surveyor, Duration every) : ending_(surveyor->ending()) {
    recorder_.follow(std::move(surveyor));
    thread_ = std::thread{[this, every] {
      std::unique_lock lock{mutex_};
      const auto over = [this] { return dropped_ || ending_.ready(); };
      while (!detail::wait_by(changed_, lock, detail::later(std::chrono::steady_clock::now(), every), over))
        recorder_.sample();
    }};
  }
  ~Sampler() {
    {
      const std::lock_guard lock{mutex_};
      dropped_ = true;
    }
    changed_.notify_one();
    thread_.join();
  }

  Readings read() {
    const std::lock_guard lock{mutex_};
    return recorder_.readings();
  }
  void sample() {
    const std::lock_guard lock{mutex_};
    if (!ending_.ready()) recorder_.sample();
  }

 private:
  const detail::Outcome& ending_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool dropped_ = false;
  detail::survey::Recorder recorder_;
  std::thread thread_;
};

Profile::Profile(std::shared_ptr<detail::survey::Surveyor> surveyor, const ProfileOptions& options)
    : sampler_(std::make_shared<Sampler>(std::move(surveyor), options.every)) {}

Readings Profile::read() const { return sampler_->read(); }

void Profile::sample() const { sampler_->sample(); }

}  // namespace penstock::inspect
