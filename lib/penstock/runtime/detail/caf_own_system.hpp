#pragma once

// `OwnSystem` holds an actor system whose destructor does not wait for threads of the user's.

#include <penstock/runtime/detail/caf_compat.hpp>

#include <caf/thread_hook.hpp>

#include <atomic>
#include <condition_variable>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

namespace penstock::detail::caf_compat {

/// A system's destructor releases the logger that its thread holds. At exit the main thread has released it
/// already, and still points to it. So a thread that has a logger leaves `destroy` to a new one.
void apart_from_own_logger(auto destroy) {
  if (caf::logger::current_logger() == nullptr) return destroy();
  try {
    std::thread{destroy}.join();
  } catch (const std::exception&) {  // no thread could be started
    destroy();
  }
}

#ifdef PENSTOCK_CAF_1

class OwnSystem {
 public:
  /// `make` returns the system, made from `config`.
  OwnSystem(caf::actor_system_config& /*config*/, auto make) : system_(new caf::actor_system(make())) {}
  OwnSystem(const OwnSystem&) = delete;
  OwnSystem& operator=(const OwnSystem&) = delete;
  ~OwnSystem() {
    apart_from_own_logger([this] { system_.reset(); });
  }

  caf::actor_system& get() { return *system_; }

 private:
  std::unique_ptr<caf::actor_system> system_;
};

#else

// In CAF 0.17 each thread that spawns an actor keeps a reference to the system's logger, until it ends or
// uses another system. The system's destructor waits for the logger's, which tells it through three private
// members. CAF has no way to turn that off, so they are reached by the one means that C++ allows: an explicit
// instantiation may name a private member.
template <auto Done, auto Mutex, auto Signal, auto Stop>
struct LoggerHandshake {
  friend void skip_wait_for_logger(caf::actor_system& system) { system.*Done = true; }
  /// Makes again, in the memory of a destroyed system, what the logger's destructor uses.
  friend void restore_handshake(caf::actor_system* destroyed) {
    std::construct_at(&(destroyed->*Done));
    std::construct_at(&(destroyed->*Mutex));
    std::construct_at(&(destroyed->*Signal));
  }
  friend void stop_thread_of(caf::logger& logger) { (logger.*Stop)(); }
};
void skip_wait_for_logger(caf::actor_system& system);
void restore_handshake(caf::actor_system* destroyed);
void stop_thread_of(caf::logger& logger);
template struct LoggerHandshake<&caf::actor_system::logger_dtor_done_, &caf::actor_system::logger_dtor_mtx_,
                                &caf::actor_system::logger_dtor_cv_, &caf::logger::stop>;

/// Waits for the threads that CAF starts, down to their `thread_local` objects. CAF does not join them all.
class ThreadCount final : public caf::thread_hook {
 public:
  void wait_for_all() {
    token_.reset();
    all_ended_.wait();
  }

  void init(caf::actor_system& /*system*/) override {}
  void thread_started() override { [[maybe_unused]] thread_local const auto held = for_threads_.lock(); }
  void thread_terminates() override {}

 private:
  static void announce_end(std::promise<void>* promise) {
    promise->set_value();
    delete promise;
  }

  std::shared_ptr<std::promise<void> > token_{new std::promise<void>, announce_end};
  std::weak_ptr<std::promise<void> > for_threads_ = token_;
  std::future<void> all_ended_ = token_->get_future();
};

class OwnSystem {
 public:
  OwnSystem(caf::actor_system_config& config, auto make) {
    config.add_thread_hook<ThreadCount>();
    threads_ = static_cast<ThreadCount*>(config.thread_hooks_.back().get());
    Shell& shell = shell_.emplace_back();
    system_ = new (shell.memory) caf::actor_system(make());
    shell.logger.reset(&system_->logger());
  }
  OwnSystem(const OwnSystem&) = delete;
  OwnSystem& operator=(const OwnSystem&) = delete;
  ~OwnSystem() {
    apart_from_own_logger([this] {
      skip_wait_for_logger(*system_);
      std::destroy_at(system_);
    });
    restore_handshake(system_);
    stop_thread_of(*shell_.front().logger);
    threads_->wait_for_all();
    keeper_.take(shell_);
  }

  caf::actor_system& get() { return *system_; }

 private:
  /// The memory of a system, which must outlast its logger.
  struct Shell {
    alignas(caf::actor_system) std::byte memory[sizeof(caf::actor_system)];
    caf::intrusive_ptr<caf::logger> logger;
  };

  /// Keeps each shell until its logger is free. A thread holds one logger at most, which bounds their number.
  class Keeper {
   public:
    static Keeper& instance() {
      static auto* const keeper = new Keeper;  // never destroyed: a global runtime may go later
      return *keeper;
    }
    void take(std::list<Shell>& shell) {
      const std::lock_guard lock{mutex_};
      shells_.splice(shells_.end(), shell);
      shells_.remove_if([](const Shell& each) { return each.logger->unique(); });
    }

   private:
    std::mutex mutex_;
    std::list<Shell> shells_;
  };

  Keeper& keeper_ = Keeper::instance();
  std::list<Shell> shell_;  // of one, so that the destructor needs no memory to keep it
  caf::actor_system* system_;
  ThreadCount* threads_;
};

#endif

}  // namespace penstock::detail::caf_compat
