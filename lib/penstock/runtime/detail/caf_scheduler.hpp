#pragma once

// CAF 0.17 and CAF 1.x have unrelated hooks for a scheduler. For each, this gives
//
//   make_system   a system whose workers share a `RunQueue`; CAF's own policies poll, or sleep at once
//   start_worker  one of those workers; the system starts none, as it could not survive a failure to
//   Mute          an actor that can be scheduled, but not sent to, watched or linked to

#include <penstock/runtime/detail/caf_compat.hpp>
#include <penstock/runtime/run_queue.hpp>

#include <caf/resumable.hpp>

#ifdef PENSTOCK_CAF_1
#include <caf/detail/actor_system_access.hpp>
#include <caf/detail/cleanup_and_release.hpp>
#include <caf/thread_owner.hpp>
#else
#include <caf/detail/set_thread_name.hpp>
#include <caf/detail/thread_safe_actor_clock.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <caf/scoped_execution_unit.hpp>
#endif

#include <limits>
#include <thread>
#include <vector>

namespace penstock::detail::caf_compat {

struct QueueConfig : caf::actor_system_config {
  explicit QueueConfig(RunQueue& shared) : queue(shared) {}

  void stop_workers() {
    for (std::size_t i = 0; i < workers.size(); ++i) queue.push(nullptr);  // each ends one
    for (std::thread& worker : workers) worker.join();
  }

  RunQueue& queue;
  std::vector<std::thread> workers;
};

/// Runs the actors in `queue`, until it is told to stop.
inline void work(RunQueue& queue, ExecutionUnit& unit) {
  while (auto* job = static_cast<caf::resumable*>(queue.pop())) {
    const bool again =
        job->resume(&unit, std::numeric_limits<std::size_t>::max()) == caf::resumable::resume_later;
    again ? queue.push_back_own(job) : intrusive_ptr_release(job);
  }
}

#ifdef PENSTOCK_CAF_1

class SharedQueue final : public caf::scheduler {
 public:
  explicit SharedQueue(QueueConfig& config) : config_(config) {}

  void schedule(caf::resumable* job) override { config_.queue.push(job); }
  void delay(caf::resumable* job) override { config_.queue.push(job); }

  void start() override {}
  void stop() override {
    config_.stop_workers();
    while (void* job = config_.queue.try_pop())
      caf::detail::cleanup_and_release(static_cast<caf::resumable*>(job));
  }

 private:
  QueueConfig& config_;
};

inline std::thread start_worker(caf::actor_system& system, RunQueue& queue, auto begin) {
  return system.launch_thread("caf.worker", caf::thread_owner::scheduler, [&system, &queue, begin] {
    begin();
    work(queue, system.scheduler());
  });
}

inline void forget_failed_spawn(caf::actor_system& /*system*/) {}

inline caf::actor_system make_system(QueueConfig& config) {
  const auto set_up = [](caf::actor_system& system, caf::actor_system_config& own, void* /*data*/) {
    caf::detail::actor_system_access{system}.scheduler(
        std::make_unique<SharedQueue>(static_cast<QueueConfig&>(own)));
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

class SharedQueue final : public caf::scheduler::abstract_coordinator {
 public:
  explicit SharedQueue(caf::actor_system& system)
      : abstract_coordinator(system),
        config_(const_cast<QueueConfig&>(static_cast<const QueueConfig&>(system.config()))) {}
  static module* make(caf::actor_system& system, caf::detail::type_list<> /*types*/) {
    return new SharedQueue{system};
  }

  void enqueue(caf::resumable* job) override { config_.queue.push(job); }
  caf::actor_clock& clock() noexcept override { return clock_; }

  void start() override {
    timer_ =
        std::thread{[this] { as_thread_of(system(), "caf.clock", [this] { clock_.run_dispatch_loop(); }); }};
    abstract_coordinator::start();
  }
  void stop() override {
    config_.stop_workers();
    stop_actors();
    while (void* job = config_.queue.try_pop()) cleanup_and_release(static_cast<caf::resumable*>(job));
    clock_.cancel_dispatch_loop();
    timer_.join();
  }

  template <class F>
  static void as_thread_of(caf::actor_system& system, const char* name, F body) {
    CAF_SET_LOGGER_SYS(&system);
    caf::detail::set_thread_name(name);
    system.thread_started();
    body();
    system.thread_terminates();
  }

 private:
  QueueConfig& config_;
  caf::detail::thread_safe_actor_clock clock_;
  std::thread timer_;
};

inline std::thread start_worker(caf::actor_system& system, RunQueue& queue, auto begin) {
  return std::thread{[&system, &queue, begin] {
    caf::scoped_execution_unit unit{&system};  // it hands each actor that is woken to the scheduler
    begin();
    SharedQueue::as_thread_of(system, "caf.worker", [&] { work(queue, unit); });
  }};
}

/// CAF counts a detached actor's thread before it has one, and its destructor waits for that count.
inline void forget_failed_spawn(caf::actor_system& system) { system.dec_detached_threads(); }

inline caf::actor_system make_system(QueueConfig& config) {
  config.load<SharedQueue>();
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
