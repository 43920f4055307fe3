#include <penstock/runtime/runtime.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/support/fence.hpp>
#include <penstock/runtime/actor_host.hpp>
#include <penstock/runtime/caf_backend.hpp>
#include <penstock/runtime/detached_jobs.hpp>
#include <penstock/runtime/process.hpp>
#include <penstock/runtime/scheduler.hpp>
#include <penstock/runtime/system_clock.hpp>

#include <algorithm>

namespace penstock {
namespace {

class CafExecutor final : public detail::Executor {
 public:
  explicit CafExecutor(std::shared_ptr<detail::Scheduler> scheduler)
      : scheduler_(std::move(scheduler)), system_(*this, *scheduler_) {}
  CafExecutor(std::shared_ptr<detail::Scheduler> scheduler, caf::actor_system& system)
      : scheduler_(std::move(scheduler)), system_(system) {}
  ~CafExecutor() override { detached_.wait_for_all(); }

  detail::Actor& spawn(detail::Job& job) override { return system_.spawn(job); }
  void spawn_detached(std::function<void()> body) override {
    system_.spawn_detached(detached_.job_of([this, run = std::move(body)] {
      current = this;
      run();
    }));
  }
  [[nodiscard]] bool has_backlog() const override {
    // With one thread, or a queue that we cannot see, what a stage waits for may need this thread.
    const detail::Worker* const worker = scheduler_->own_worker();
    return worker == nullptr || threads() == 1 || worker->queue.size() > 0;
  }
  [[nodiscard]] std::size_t threads() const override {
    return std::max<std::size_t>(scheduler_->workers().size(), 1);
  }
  [[nodiscard]] bool knows_its_threads() const override { return !scheduler_->workers().empty(); }
  [[nodiscard]] caf::actor_system& actor_system() const { return system_.get(); }
  [[nodiscard]] std::weak_ptr<detail::ActorHost> host() const { return host_; }

 private:
  std::shared_ptr<detail::Scheduler> scheduler_;
  detail::DetachedJobs detached_;
  detail::CafSystem system_;
  std::shared_ptr<detail::ActorHost> host_ = std::make_shared<detail::ActorHost>(system_.get());
};

std::shared_ptr<detail::Scheduler> make_scheduler(const RuntimeOptions& options, bool borrows) {
  require(!borrows || options.threads == 0,
          "a Runtime on your actor system has its threads: set scheduler.max-threads there");
  require(options.threads <= 1024, "a Runtime has at most 1,024 threads");
  detail::can_fence_all_threads();  // registering takes milliseconds once there are threads

  const std::size_t workers = borrows || options.threads != 0 ? options.threads : detail::usable_cores();
  return std::make_shared<detail::Scheduler>(workers);
}

detail::BlockingLimits blocking_limits(const RuntimeOptions& options) {
  require(options.blocking_threads >= 1 && options.blocking_threads <= 4096,
          "a Runtime has 1 to 4,096 blocking threads");
  require(options.blocking_queue >= 1, "blocking_queue must be at least 1");
  require(options.blocking_idle >= Duration::zero(), "blocking_idle cannot be negative");
  return {options.blocking_threads, options.blocking_queue, options.blocking_idle};
}

}  // namespace

Runtime::Runtime(const RuntimeOptions& options) : Runtime(options, make_scheduler(options, false), nullptr) {}

Runtime::Runtime(caf::actor_system& system, const RuntimeOptions& options)
    : Runtime(options, make_scheduler(options, true), &system) {}

Runtime::Runtime(const RuntimeOptions& options, const std::shared_ptr<detail::Scheduler>& scheduler,
                 caf::actor_system* borrowed)
    : Engine(borrowed != nullptr ? std::make_unique<CafExecutor>(scheduler, *borrowed)
                                 : std::make_unique<CafExecutor>(scheduler),
             std::make_unique<detail::SystemClock>(scheduler), blocking_limits(options)) {
  start_watchdog();
}

Runtime::~Runtime() { abort_and_wait(Aborting::aloud); }

caf::actor_system& Runtime::actor_system() const {
  return static_cast<CafExecutor&>(executor()).actor_system();
}

std::weak_ptr<detail::ActorHost> detail::actor_host_of(const Engine& engine) {
  const auto* const executor = dynamic_cast<const CafExecutor*>(&engine.executor());
  return executor != nullptr ? executor->host() : std::weak_ptr<ActorHost>{};
}

}  // namespace penstock
