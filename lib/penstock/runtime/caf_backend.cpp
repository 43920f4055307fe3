#include <penstock/runtime/caf_backend.hpp>

#include <penstock/runtime/detail/caf_own_system.hpp>
#include <penstock/runtime/detail/caf_scheduler.hpp>
#include <penstock/runtime/process.hpp>

#include <caf/blocking_actor.hpp>

namespace penstock::detail {
namespace {

/// The actor of an island. All that an island is ever told is "look again", so it has no mailbox:
/// that keeps a parked stream small and a wake free of allocation.
class IslandActor final : public caf_compat::Mute, public Actor {
 public:
  /// `worker` is null in a system of the user's.
  IslandActor(caf::actor_config& config, Job& job, Worker* worker) : Mute(config), job_(job) {
    home = worker;
  }

  Wakeup schedule() noexcept override {
    intrusive_ptr_add_ref(ctrl());  // the worker releases it
    if (home != nullptr) return home->scheduler->push(*this);
    join_queue();
    return nullptr;
  }
  [[nodiscard]] std::uint64_t number() const override { return id(); }

  resume_result resume(caf_compat::ExecutionUnit* /*unit*/, std::size_t /*max_throughput*/) override {
    const Turn turn = job_.run_slice();
    if (turn != Turn::done) return turn == Turn::again ? resume_later : awaiting_message;
    intrusive_ptr_release(ctrl());  // the one that `spawn` kept
    return done;
  }

 private:
  Job& job_;
};

/// CAF 0.17 counts an actor as gone before its cleanup has written to the clock's bounded queue, and stops
/// the clock once all are gone. Many that end together would wait on that queue for ever. So this one keeps
/// its job, which the runtime waits for, until it is destroyed.
class DetachedActor final : public caf::blocking_actor {
 public:
  DetachedActor(caf::actor_config& config, std::shared_ptr<Job> job)
      : blocking_actor(config), job_(std::move(job)) {}

  void act() override { job_->run_slice(); }

  void launch(caf_compat::ExecutionUnit* unit, bool lazy, bool hide) override {
    try {
      blocking_actor::launch(unit, lazy, hide);
    } catch (...) {
      caf_compat::forget_failed_spawn(home_system());
      throw;
    }
  }

 private:
  std::shared_ptr<Job> job_;
};

}  // namespace

struct CafSystem::Parts {
  explicit Parts(Scheduler& scheduler)
      : config(scheduler), system(config, [this] { return caf_compat::make_system(config); }) {}

  caf_compat::SchedulerConfig config;
  caf_compat::OwnSystem system;
};

CafSystem::CafSystem(const Executor& owner, Scheduler& scheduler)
    : parts_(caf_compat::start_system([&] {
        constexpr std::size_t threads_of_caf = 3;  // it ends the process if it cannot start one of these
        try_threads(threads_of_caf);
        return new Parts{scheduler};
      })),
      system_(parts_->system.get()) {
  try {
    std::vector<std::thread>& workers = parts_->config.workers;
    const std::size_t threads = scheduler.workers().size();
    workers.reserve(threads);
    while (workers.size() < threads) {
      workers.push_back(caf_compat::start_worker(system_, scheduler, workers.size(),
                                                 [&owner] { Executor::current = &owner; }));
    }
  } catch (...) {
    delete parts_;
    throw;
  }
}

CafSystem::~CafSystem() { delete parts_; }

Actor& CafSystem::spawn(Job& job) {
  Worker* const home = parts_ != nullptr ? &parts_->config.scheduler.likely_free_worker() : nullptr;
  return *static_cast<IslandActor*>(caf_compat::make_actor<IslandActor>(system_, job, home).release()->get());
}

void CafSystem::spawn_detached(std::shared_ptr<Job> job) {
  const caf_compat::LoggerGuard guard;
  system_.spawn<DetachedActor>(std::move(job));
}

}  // namespace penstock::detail
