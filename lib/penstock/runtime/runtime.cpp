#include <penstock/runtime/runtime.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/support/fence.hpp>
#include <penstock/runtime/caf_backend.hpp>
#include <penstock/runtime/detached_jobs.hpp>
#include <penstock/runtime/process.hpp>
#include <penstock/runtime/run_queue.hpp>
#include <penstock/runtime/system_clock.hpp>

#include <algorithm>

namespace penstock {
namespace {

class CafExecutor final : public detail::Executor {
 public:
  explicit CafExecutor(std::size_t threads) : never_dawdle_(threads == 1), system_(*this, queue_, threads) {}
  explicit CafExecutor(caf::actor_system& system) : never_dawdle_(true), system_(system) {}
  ~CafExecutor() override { detached_.wait_for_all(); }

  detail::Actor& spawn(detail::Job& job) override { return system_.spawn(job); }
  void spawn_detached(std::function<void()> body) override {
    system_.spawn_detached(detached_.job_of([this, run = std::move(body)] {
      current = this;
      run();
    }));
  }
  [[nodiscard]] bool has_backlog() const override { return never_dawdle_ || !queue_.empty(); }
  [[nodiscard]] caf::actor_system& actor_system() const { return system_.get(); }

 private:
  bool never_dawdle_;  // there is one thread, or a queue that we cannot see
  detail::DetachedJobs detached_;
  detail::RunQueue queue_;
  detail::CafSystem system_;
};

std::unique_ptr<detail::Executor> make_executor(const RuntimeOptions& options) {
  require(options.threads <= 1024, "a Runtime has at most 1,024 threads");
  detail::can_fence_all_threads();  // registering takes milliseconds once there are threads

  return std::make_unique<CafExecutor>(options.threads != 0 ? options.threads : detail::usable_cores());
}

std::unique_ptr<detail::Executor> borrow_executor(caf::actor_system& system, const RuntimeOptions& options) {
  require(options.threads == 0,
          "a Runtime on your actor system has its threads: set scheduler.max-threads there");
  detail::can_fence_all_threads();
  return std::make_unique<CafExecutor>(system);
}

detail::BlockingLimits blocking_limits(const RuntimeOptions& options) {
  require(options.blocking_threads >= 1 && options.blocking_threads <= 4096,
          "a Runtime has 1 to 4,096 blocking threads");
  require(options.blocking_queue >= 1, "blocking_queue must be at least 1");
  require(options.blocking_idle >= Duration::zero(), "blocking_idle cannot be negative");
  return {options.blocking_threads, options.blocking_queue, options.blocking_idle};
}

}  // namespace

Runtime::Runtime(const RuntimeOptions& options)
    : Engine(make_executor(options), std::make_unique<detail::SystemClock>(), blocking_limits(options)) {
  start_watchdog();
}

Runtime::Runtime(caf::actor_system& system, const RuntimeOptions& options)
    : Engine(borrow_executor(system, options), std::make_unique<detail::SystemClock>(),
             blocking_limits(options)) {
  start_watchdog();
}

Runtime::~Runtime() { abort_and_wait(Aborting::aloud); }

caf::actor_system& Runtime::actor_system() const {
  return static_cast<CafExecutor&>(executor()).actor_system();
}

}  // namespace penstock
