#pragma once

#include <caf/actor_control_block.hpp>
#include <caf/error.hpp>
#include <caf/mailbox_element.hpp>
#include <caf/message.hpp>
#include <caf/message_id.hpp>

#include <exception>

namespace penstock::detail {

/// The way back to the sender of one message. As from any CAF actor, the answer to a request is its response,
/// and the answer to a plain message is another plain message.
class Reply {
 public:
  Reply(caf::strong_actor_ptr self, const caf::mailbox_element& letter, const caf::message& content);

  /// An empty result goes only to a request.
  void send(caf::message result) const;
  /// Sends `error_of(failure)`. With nobody to send it to, it logs the failure.
  void fail(const std::exception_ptr& failure) const;
  /// Sends `error` only to a request, as CAF does for an actor that has ended.
  void bounce(const caf::error& error) const;

 private:
  caf::strong_actor_ptr self_;
  caf::strong_actor_ptr to_;
  caf::message_id id_;
};

/// The `reason` of an `ActorError`, and for any other failure a `runtime_error` with its text.
caf::error error_of(const std::exception_ptr& failure);

/// Whether an actor that ends for this reason has ended well.
bool is_normal(const caf::error& reason);

}  // namespace penstock::detail
