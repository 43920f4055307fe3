#include <penstock/runtime/caf_backend.hpp>

#include <penstock/runtime/detail/caf_scheduler.hpp>

#include <caf/blocking_actor.hpp>

namespace penstock::detail {
namespace {

/// The actor of an island. All that an island is ever told is "look again", so it has no mailbox:
/// that keeps a parked stream small and a wake free of allocation.
class IslandActor final : public caf_compat::Mute, public Actor {
 public:
  IslandActor(caf::actor_config& config, Job& job) : Mute(config), job_(job) {}

  void schedule() noexcept override {
    intrusive_ptr_add_ref(ctrl());  // the worker releases it
    join_queue();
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

 private:
  std::shared_ptr<Job> job_;
};

}  // namespace

struct CafSystem::Parts {
  Parts(RunQueue& queue, std::size_t threads)
      : config(queue, threads), system(caf_compat::make_system(config)) {}

  caf_compat::QueueConfig config;
  caf::actor_system system;
};

CafSystem::CafSystem(RunQueue& queue, std::size_t threads)
    : parts_(caf_compat::start_system([&] {
        return new Parts{queue, threads};
      })),
      system_(parts_->system) {}

CafSystem::~CafSystem() { delete parts_; }

Actor& CafSystem::spawn(Job& job) {
  return *static_cast<IslandActor*>(caf_compat::make_actor<IslandActor>(system_, job).release()->get());
}

void CafSystem::spawn_detached(std::shared_ptr<Job> job) {
  const caf_compat::LoggerGuard guard;
  system_.spawn<DetachedActor>(std::move(job));
}

}  // namespace penstock::detail
