#pragma once

#include <penstock/core/future.hpp>
#include <penstock/interop/actor_error.hpp>
#include <penstock/interop/detail/message.hpp>
#include <penstock/interop/detail/reply.hpp>

#include <caf/actor.hpp>
#include <caf/actor_addr.hpp>
#include <caf/actor_cast.hpp>
#include <caf/message.hpp>

#include <concepts>
#include <exception>
#include <functional>
#include <memory>

namespace penstock {

/// A `caf::actor` or a `caf::typed_actor`.
template <class H>
concept ActorHandle = requires(const H& handle) {
  { handle.address() } -> std::same_as<caf::actor_addr>;
};

namespace detail {

/// The actor by which a stage speaks to others. It has no mailbox and no turn on a scheduler: a
/// message is dealt with on its sender's thread. It ends, normally, when this is destroyed.
class Envoy {
 public:
  struct Handlers {
    std::function<void(caf::message, const Reply&)> on_message;
    std::function<void(const std::exception_ptr&)> on_exit;  ///< null for a normal reason
  };

  explicit Envoy(caf::actor_system& system, Handlers handlers = {});
  Envoy(Envoy&&) noexcept = default;
  ~Envoy();

  [[nodiscard]] const caf::actor& handle() const { return handle_; }

  struct Request {
    std::uint64_t number;
    Future<caf::message> reply;  ///< an `ActorError` if that is an error, or if its actor has ended
  };

  [[nodiscard]] Request request(const caf::actor& to, caf::message content) const;
  /// Fails the request, and ignores its reply.
  void give_up(const Request& request, const std::exception_ptr& error) const;
  /// Is ready, with an `ActorError`, when `watched` has ended. Legal once.
  [[nodiscard]] Future<std::exception_ptr> watch(const caf::actor& watched) const;

 private:
  class Actor;
  [[nodiscard]] Actor& actor() const;

  caf::actor handle_;
};

caf::actor_system& system_of(const caf::actor& actor);
void send_anonymously(const caf::actor& to, caf::message content);

template <ActorHandle H>
caf::actor untyped(const H& handle) {
  require(static_cast<bool>(handle), "this operator needs an actor, and was given an empty handle");
  return caf::actor_cast<caf::actor>(handle);
}

}  // namespace detail
}  // namespace penstock
