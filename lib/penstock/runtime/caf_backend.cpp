#include <penstock/runtime/caf_backend.hpp>

#include <penstock/runtime/run_queue.hpp>

#include <caf/abstract_actor.hpp>
#include <caf/actor.hpp>
#include <caf/actor_config.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/blocking_actor.hpp>
#include <caf/logger.hpp>
#include <caf/mailbox_element.hpp>
#include <caf/make_actor.hpp>
#include <caf/policy/unprofiled.hpp>
#include <caf/resumable.hpp>
#include <caf/scheduler/coordinator.hpp>

namespace penstock::detail {
namespace {

struct Config : caf::actor_system_config {
  RunQueue* queue = nullptr;
};

/// Has CAF's workers share a `RunQueue`. CAF's own policies poll while idle, or sleep at once.
struct SharedQueue : caf::policy::unprofiled {
  struct coordinator_data {
    explicit coordinator_data(caf::scheduler::abstract_coordinator* self)
        : queue(*static_cast<const Config&>(self->system().config()).queue) {}
    RunQueue& queue;
  };
  struct worker_data {
    explicit worker_data(caf::scheduler::abstract_coordinator* /*self*/) {}
  };

  void central_enqueue(auto* self, caf::resumable* job) { self->data().queue.push(job); }
  void external_enqueue(auto* worker, caf::resumable* job) { central_enqueue(worker->parent(), job); }
  void internal_enqueue(auto* worker, caf::resumable* job) { central_enqueue(worker->parent(), job); }
  void resume_job_later(auto* worker, caf::resumable* job) {
    worker->parent()->data().queue.push_back_own(job);
  }
  caf::resumable* dequeue(auto* worker) {
    return static_cast<caf::resumable*>(worker->parent()->data().queue.pop());
  }
  void foreach_resumable(auto* /*worker*/, auto /*f*/) {}
  void foreach_central_resumable(auto* self, auto f) {
    while (void* job = self->data().queue.try_pop()) f(static_cast<caf::resumable*>(job));
  }
};

/// The actor of an island. All that an island is ever told is "look again", so it has no mailbox:
/// that keeps a parked stream small and a wake free of allocation.
class IslandActor final : public caf::abstract_actor, public caf::resumable, public Actor {
 public:
  IslandActor(caf::actor_config& config, Job& job) : abstract_actor(config), job_(job) {}

  void schedule() noexcept override {
    intrusive_ptr_add_ref_impl();  // the worker releases it
    home_system().scheduler().enqueue(this);
  }
  [[nodiscard]] std::uint64_t number() const override { return id(); }

  resume_result resume(caf::execution_unit* /*unit*/, std::size_t /*max_throughput*/) override {
    const Turn turn = job_.run_slice();
    if (turn != Turn::done) return turn == Turn::again ? resume_later : awaiting_message;
    intrusive_ptr_release_impl();  // the one that `spawn` took
    return done;
  }

  // Nobody has its handle, so nobody can send to it, watch it or link to it.
  using abstract_actor::enqueue;
  void enqueue(caf::mailbox_element_ptr /*message*/, caf::execution_unit* /*unit*/) override {}
  void attach(caf::attachable_ptr /*monitor*/) override {}
  std::size_t detach(const caf::attachable::token& /*monitor*/) override { return 0; }
  void add_link(abstract_actor* /*other*/) override {}
  void remove_link(abstract_actor* /*other*/) override {}
  bool add_backlink(abstract_actor* /*other*/) override { return false; }
  bool remove_backlink(abstract_actor* /*other*/) override { return false; }

  void intrusive_ptr_add_ref_impl() override { intrusive_ptr_add_ref(ctrl()); }
  void intrusive_ptr_release_impl() override { intrusive_ptr_release(ctrl()); }

 private:
  Job& job_;
};

/// CAF leaves a reference to its logger in each thread that makes a system or spawns on it. The
/// system's destructor waits for all of them to go, and at exit would release the main thread's twice.
void leave_nothing_in_this_thread() { caf::logger::set_current_actor_system(nullptr); }

Config& configure(Config& config, RunQueue& queue, std::size_t threads) {
  config.queue = &queue;
  config.set("scheduler.max-threads", threads);
  config.load<caf::scheduler::coordinator<SharedQueue>>();
  return config;
}

}  // namespace

struct CafSystem::Parts {
  Parts(RunQueue& queue, std::size_t threads) : system(configure(config, queue, threads)) {}

  Config config;
  caf::actor_system system;
};

CafSystem::CafSystem(RunQueue& queue, std::size_t threads)
    : parts_(new Parts{queue, threads}), system_(parts_->system) {
  leave_nothing_in_this_thread();
}

CafSystem::~CafSystem() { delete parts_; }

Actor& CafSystem::spawn(Job& job) {
  caf::actor_config config;
  const auto handle = caf::make_actor<IslandActor, caf::actor>(system_.next_actor_id(), system_.node(),
                                                               &system_, config, job);
  auto* actor = static_cast<IslandActor*>(caf::actor_cast<caf::abstract_actor*>(handle));
  actor->intrusive_ptr_add_ref_impl();
  return *actor;
}

void CafSystem::spawn_detached(Job& job) {
  // With no argument, CAF 0.17 would dereference a null pointer to the empty list of them.
  system_.spawn([](caf::blocking_actor* /*self*/, Job* work) { work->run_slice(); }, &job);
  leave_nothing_in_this_thread();
}

}  // namespace penstock::detail
