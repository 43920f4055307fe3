#pragma once

// CAF 0.17 and CAF 1.x have unrelated hooks for a scheduler. For each, this gives
//
//   make_system   a system whose actors a `Scheduler` deals out; CAF's own policies poll, or share one queue
//   start_worker  one of those workers; the system starts none, as it could not survive a failure to
//   Mute          an actor that can be scheduled, but not sent to, watched or linked to

#include <penstock/runtime/detail/caf_compat.hpp>
#include <penstock/runtime/scheduler.hpp>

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
#include <memory>
#include <thread>
#include <vector>

namespace penstock::detail::caf_compat {

/// The place in a queue of an actor of CAF's own, or of the user's, for one turn.
struct Guest : Runnable {
  caf::resumable* job;
};

struct SchedulerConfig : caf::actor_system_config {
  explicit SchedulerConfig(Scheduler& own) : scheduler(own) {}

  void push(caf::resumable* job) { scheduler.push(*new Guest{{}, job}); }
  void stop_workers() {
    scheduler.stop();
    for (std::thread& worker : workers) worker.join();
  }

  Scheduler& scheduler;
  std::vector<std::thread> workers;
};

/// The actor that has `place`.
inline caf::resumable* actor_at(Runnable& place);
inline std::unique_ptr<Guest> own_if_guest(Runnable& place) {
  return std::unique_ptr<Guest>{place.home == nullptr ? static_cast<Guest*>(&place) : nullptr};
}

/// Runs actors as that worker, until it is told to stop.
inline void work(Scheduler& scheduler, std::size_t number, ExecutionUnit& unit) {
  scheduler.enlist(number);
  for (Runnable* place = nullptr; (place = scheduler.next(place)) != nullptr;) {
    caf::resumable* const job = actor_at(*place);
    std::unique_ptr<Guest> guest = own_if_guest(*place);
    if (job->resume(&unit, std::numeric_limits<std::size_t>::max()) == caf::resumable::resume_later) {
      static_cast<void>(guest.release());  // it is queued again
    } else {
      place = nullptr;
      intrusive_ptr_release(job);
    }
  }
}

/// Gives each actor that is still queued to `clean_up`.
inline void for_each_leftover(Scheduler& scheduler, auto clean_up) {
  while (Runnable* const place = scheduler.take_leftover()) {
    const std::unique_ptr<Guest> guest = own_if_guest(*place);
    clean_up(actor_at(*place));
  }
}

#ifdef PENSTOCK_CAF_1

class OwnScheduler final : public caf::scheduler {
 public:
  explicit OwnScheduler(SchedulerConfig& config) : config_(config) {}

  void schedule(caf::resumable* job) override { config_.push(job); }
  void delay(caf::resumable* job) override { config_.push(job); }

  void start() override {}
  void stop() override {
    config_.stop_workers();
    for_each_leftover(config_.scheduler, caf::detail::cleanup_and_release);
  }

 private:
  SchedulerConfig& config_;
};

inline std::thread start_worker(caf::actor_system& system, Scheduler& scheduler, std::size_t number,
                                auto begin) {
  return system.launch_thread("caf.worker", caf::thread_owner::scheduler,
                              [&system, &scheduler, number, begin] {
                                begin();
                                work(scheduler, number, system.scheduler());
                              });
}

inline void forget_failed_spawn(caf::actor_system& /*system*/) {}

inline caf::actor_system make_system(SchedulerConfig& config) {
  const auto set_up = [](caf::actor_system& system, caf::actor_system_config& own, void* /*data*/) {
    caf::detail::actor_system_access{system}.scheduler(
        std::make_unique<OwnScheduler>(static_cast<SchedulerConfig&>(own)));
  };
  return {config, set_up, nullptr};
}

class Mute : public caf::abstract_actor, public caf::resumable, public Runnable {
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

class OwnScheduler final : public caf::scheduler::abstract_coordinator {
 public:
  explicit OwnScheduler(caf::actor_system& system)
      : abstract_coordinator(system),
        config_(const_cast<SchedulerConfig&>(static_cast<const SchedulerConfig&>(system.config()))) {}
  static module* make(caf::actor_system& system, caf::detail::type_list<> /*types*/) {
    return new OwnScheduler{system};
  }

  void enqueue(caf::resumable* job) override { config_.push(job); }
  caf::actor_clock& clock() noexcept override { return clock_; }

  void start() override {
    timer_ =
        std::thread{[this] { as_thread_of(system(), "caf.clock", [this] { clock_.run_dispatch_loop(); }); }};
    abstract_coordinator::start();
  }
  void stop() override {
    config_.stop_workers();
    stop_actors();
    for_each_leftover(config_.scheduler, cleanup_and_release);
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
  SchedulerConfig& config_;
  caf::detail::thread_safe_actor_clock clock_;
  std::thread timer_;
};

inline std::thread start_worker(caf::actor_system& system, Scheduler& scheduler, std::size_t number,
                                auto begin) {
  return std::thread{[&system, &scheduler, number, begin] {
    caf::scoped_execution_unit unit{&system};  // it hands each actor that is woken to the scheduler
    begin();
    OwnScheduler::as_thread_of(system, "caf.worker", [&] { work(scheduler, number, unit); });
  }};
}

/// CAF counts a detached actor's thread before it has one, and its destructor waits for that count.
inline void forget_failed_spawn(caf::actor_system& system) { system.dec_detached_threads(); }

inline caf::actor_system make_system(SchedulerConfig& config) {
  config.load<OwnScheduler>();
  return caf::actor_system{config};
}

class Mute : public caf::abstract_actor, public caf::resumable, public Runnable {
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

inline caf::resumable* actor_at(Runnable& place) {
  return place.home != nullptr ? &static_cast<Mute&>(place) : static_cast<Guest&>(place).job;
}

}  // namespace penstock::detail::caf_compat
