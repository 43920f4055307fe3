#pragma once

// CAF 0.17 and CAF 1.x have unrelated hooks for a scheduler. For each, this gives
//
//   make_system  a system whose workers share a `RunQueue`; CAF's own policies poll, or sleep at once
//   Mute         an actor that can be scheduled, but not sent to, watched or linked to

#include <penstock/runtime/detail/caf_compat.hpp>
#include <penstock/runtime/run_queue.hpp>

#include <caf/resumable.hpp>

#ifdef PENSTOCK_CAF_1
#include <caf/detail/actor_system_access.hpp>
#include <caf/detail/cleanup_and_release.hpp>
#include <caf/thread_owner.hpp>

#include <limits>
#include <thread>
#include <vector>
#else
#include <caf/policy/unprofiled.hpp>
#include <caf/scheduler/coordinator.hpp>
#endif

namespace penstock::detail::caf_compat {

struct QueueConfig : caf::actor_system_config {
  QueueConfig(RunQueue& shared, std::size_t workers) : queue(shared), threads(workers) {}

  RunQueue& queue;
  std::size_t threads;
};

#ifdef PENSTOCK_CAF_1

class SharedQueue final : public caf::scheduler {
 public:
  SharedQueue(caf::actor_system& system, const QueueConfig& config)
      : system_(system), queue_(config.queue), workers_(config.threads) {}

  void schedule(caf::resumable* job) override { queue_.push(job); }
  void delay(caf::resumable* job) override { queue_.push(job); }

  void start() override {
    for (std::thread& worker : workers_) {
      worker = system_.launch_thread("caf.worker", caf::thread_owner::scheduler, [this] { work(); });
    }
  }

  void stop() override {
    for (std::size_t i = 0; i < workers_.size(); ++i) queue_.push(nullptr);  // each ends one worker
    for (std::thread& worker : workers_) worker.join();
    while (void* job = queue_.try_pop()) caf::detail::cleanup_and_release(static_cast<caf::resumable*>(job));
  }

 private:
  void work() {
    while (auto* job = static_cast<caf::resumable*>(queue_.pop())) {
      const bool again =
          job->resume(this, std::numeric_limits<std::size_t>::max()) == caf::resumable::resume_later;
      again ? queue_.push_back_own(job) : job->deref_resumable();
    }
  }

  caf::actor_system& system_;
  RunQueue& queue_;
  std::vector<std::thread> workers_;
};

inline caf::actor_system make_system(QueueConfig& config) {
  const auto set_up = [](caf::actor_system& system, caf::actor_system_config& own, void* /*data*/) {
    caf::detail::actor_system_access{system}.scheduler(
        std::make_unique<SharedQueue>(system, static_cast<QueueConfig&>(own)));
  };
  return {config, set_up, nullptr};
}

class Mute : public caf::abstract_actor, public caf::resumable {
 public:
  explicit Mute(caf::actor_config& config) : abstract_actor(config) {
    setf(is_terminated_flag);  // so that its last release finds nothing to clean up
  }

  [[nodiscard]] const char* name() const final { return "penstock.island"; }
  bool enqueue(caf::mailbox_element_ptr /*message*/, caf::scheduler* /*unit*/) final { return false; }
  void ref_resumable() const noexcept final { intrusive_ptr_add_ref(ctrl()); }
  void deref_resumable() const noexcept final { intrusive_ptr_release(ctrl()); }

 protected:
  void join_queue() { home_system().scheduler().schedule(this); }

 private:
  void force_close_mailbox() final {}
};

#else

struct SharedQueue : caf::policy::unprofiled {
  struct coordinator_data {
    explicit coordinator_data(caf::scheduler::abstract_coordinator* self)
        : queue(static_cast<const QueueConfig&>(self->system().config()).queue) {}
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

inline caf::actor_system make_system(QueueConfig& config) {
  config.set("scheduler.max-threads", config.threads);
  config.load<caf::scheduler::coordinator<SharedQueue> >();
  return caf::actor_system{config};
}

class Mute : public caf::abstract_actor, public caf::resumable {
 public:
  explicit Mute(caf::actor_config& config) : abstract_actor(config) {}

  using abstract_actor::enqueue;
  void enqueue(caf::mailbox_element_ptr /*message*/, caf::execution_unit* /*unit*/) final {}
  void attach(caf::attachable_ptr /*monitor*/) final {}
  std::size_t detach(const caf::attachable::token& /*monitor*/) final { return 0; }
  void add_link(abstract_actor* /*other*/) final {}
  void remove_link(abstract_actor* /*other*/) final {}
  bool add_backlink(abstract_actor* /*other*/) final { return false; }
  bool remove_backlink(abstract_actor* /*other*/) final { return false; }
  void intrusive_ptr_add_ref_impl() final { intrusive_ptr_add_ref(ctrl()); }
  void intrusive_ptr_release_impl() final { intrusive_ptr_release(ctrl()); }

 protected:
  void join_queue() { home_system().scheduler().enqueue(this); }
};

#endif

}  // namespace penstock::detail::caf_compat
