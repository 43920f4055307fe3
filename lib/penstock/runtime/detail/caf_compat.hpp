#pragma once

// What CAF 0.17 and CAF 1.x spell differently, under one name each. It is for source files that use CAF.

#include <caf/abstract_actor.hpp>
#include <caf/actor.hpp>
#include <caf/actor_config.hpp>
#include <caf/actor_storage.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/config.hpp>
#include <caf/logger.hpp>
#include <caf/mailbox_element.hpp>

#include <cstddef>
#include <string>
#include <utility>

// CAF_VERSION is no guide: release 1.1.0 defines it as less than 0.17 does.
#if CAF_MAJOR_VERSION >= 1
#define PENSTOCK_CAF_1
#include <caf/event_based_mail.hpp>
#include <caf/init_global_meta_objects.hpp>
#include <caf/scheduler.hpp>
#else
#include <caf/monitorable_actor.hpp>
#endif

namespace penstock::detail::caf_compat {

#ifdef PENSTOCK_CAF_1

using ExecutionUnit = caf::scheduler;
inline constexpr const char* settings_prefix = "caf.";

/// Has CAF know its own types, as it must before the first actor system is made.
inline void announce_types() {
  [[maybe_unused]] static const bool once = (caf::core::init_global_meta_objects(), true);
}
/// A name, as a setting or a broker has it.
inline std::string word(std::string text) { return text; }
inline std::string text_of(const caf::error& error, caf::actor_system& /*system*/) {
  return to_string(error);
}
inline void drop_logger() { caf::logger::current_logger(nullptr); }

inline caf::mailbox_element_ptr letter(caf::strong_actor_ptr from, caf::message_id id, caf::message content) {
  return caf::make_mailbox_element(std::move(from), id, std::move(content));
}

template <class... Ts>
auto request(auto& self, const caf::actor& to, Ts... content) {
  return self.mail(std::move(content)...).request(to, caf::infinite);
}

/// An actor that can be watched and linked to, and has no mailbox.
class Recipient : public caf::abstract_actor {
 public:
  explicit Recipient(caf::actor_config& config) : abstract_actor(config) {}
  bool enqueue(caf::mailbox_element_ptr envelope, ExecutionUnit* /*unit*/) final {
    receive(*envelope, std::move(envelope->payload));
    return true;
  }

 private:
  virtual void receive(const caf::mailbox_element& envelope, caf::message content) = 0;
  void force_close_mailbox() final {}
};

#else

using ExecutionUnit = caf::execution_unit;
inline constexpr const char* settings_prefix = "";

inline void announce_types() {}
inline caf::atom_value word(const std::string& text) { return caf::atom_from_string(text); }
inline std::string text_of(const caf::error& error, caf::actor_system& system) {
  return system.render(error);
}
inline void drop_logger() { caf::logger::set_current_actor_system(nullptr); }

inline caf::mailbox_element_ptr letter(caf::strong_actor_ptr from, caf::message_id id, caf::message content) {
  return caf::make_mailbox_element(std::move(from), id, {}, std::move(content));
}

template <class... Ts>
auto request(auto& self, const caf::actor& to, Ts... content) {
  return self.request(to, caf::infinite, std::move(content)...);
}

class Recipient : public caf::monitorable_actor {
 public:
  explicit Recipient(caf::actor_config& config) : monitorable_actor(config) {}
  using abstract_actor::enqueue;
  void enqueue(caf::mailbox_element_ptr envelope, ExecutionUnit* /*unit*/) final {
    receive(*envelope, envelope->move_content_to_message());
  }
  void on_destroy() final { cleanup(caf::exit_reason::unreachable, nullptr); }  // as CAF 1.x does by itself

 private:
  virtual void receive(const caf::mailbox_element& envelope, caf::message content) = 0;
};

#endif

template <class T>
void set(caf::actor_system_config& config, const char* setting, T value) {
  config.set(std::string{settings_prefix} + setting, std::move(value));
}

/// With no execution unit, the receiver is queued on its own system, behind the others.
inline void deliver(const caf::strong_actor_ptr& to, caf::message content,
                    caf::strong_actor_ptr from = nullptr, caf::message_id id = caf::make_message_id()) {
  to->enqueue(letter(std::move(from), id, std::move(content)), nullptr);
}

inline caf::strong_actor_ptr pointer_to(const caf::actor& actor) {
  return caf::actor_cast<caf::strong_actor_ptr>(actor);
}

/// An actor that is never launched. `caf::make_actor` would not do: if CAF is built to log at the level
/// `debug`, that takes for granted that this thread has a logger.
template <class T, class... Args>
caf::strong_actor_ptr make_actor(caf::actor_system& system, Args&&... args) {
  caf::actor_config config;
  auto* storage = new caf::actor_storage<T>(system.next_actor_id(), system.node(), &system, config,
                                            std::forward<Args>(args)...);
  return {&storage->ctrl, false};
}

/// CAF leaves a reference to its logger in each thread that makes a system or spawns on it. In 0.17 the
/// system's destructor waits for all of them to go, and at exit would release the main thread's twice.
/// This drops a reference that is left during its life.
class LoggerGuard {
 public:
  LoggerGuard() = default;
  LoggerGuard(const LoggerGuard&) = delete;
  LoggerGuard& operator=(const LoggerGuard&) = delete;
  ~LoggerGuard() {
    if (caf::logger::current_logger() != before_) drop_logger();
  }

 private:
  const caf::logger* before_ = caf::logger::current_logger();
};

/// Makes a system by `make`, which returns a pointer to what holds it.
auto start_system(auto make) {
  announce_types();
  const LoggerGuard guard;
  return make();
}

}  // namespace penstock::detail::caf_compat
