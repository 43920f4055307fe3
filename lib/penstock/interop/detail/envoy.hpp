#pragma once

#include <penstock/core/future.hpp>
#include <penstock/interop/actor_error.hpp>

#include <caf/actor.hpp>
#include <caf/actor_cast.hpp>
#include <caf/mailbox_element.hpp>  // brings `make_message` in every version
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
  /// Acknowledges a request, or answers it with an error. Does nothing for a plain message.
  using Reply = std::function<void(const caf::error&)>;

  struct Handlers {
    std::function<void(caf::message, Reply)> on_message;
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
/// Such as `the reply (42) has the wrong type`.
ActorError wrong_type(const char* what, const caf::message& content);

template <ActorHandle H>
caf::actor untyped(const H& handle) {
  require(static_cast<bool>(handle), "this operator needs an actor, and was given an empty handle");
  return caf::actor_cast<caf::actor>(handle);
}

/// A message of `element`, or `element` itself: CAF 1.x would wrap a message in another.
template <class T>
caf::message pack(T element) {
  if constexpr (std::same_as<T, caf::message>) {
    return element;
  } else {
    return caf::make_message(std::move(element));
  }
}

/// The one `T` in `content`, or `content` itself. Throws if it holds anything else.
template <class T>
T unpack(const char* what, caf::message content) {
  if constexpr (std::same_as<T, caf::message>) {
    return content;
  } else {
    if (!content.match_elements<T>()) throw wrong_type(what, content);
    return std::move(content.get_mutable_as<T>(0));
  }
}

}  // namespace detail
}  // namespace penstock
