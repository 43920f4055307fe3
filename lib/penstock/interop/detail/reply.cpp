#include <penstock/interop/detail/reply.hpp>

#include <penstock/core/log.hpp>
#include <penstock/interop/actor_error.hpp>
#include <penstock/runtime/detail/caf_compat.hpp>

#include <caf/exit_reason.hpp>
#include <caf/sec.hpp>

#include <utility>

namespace penstock::detail {

Reply::Reply(caf::strong_actor_ptr self, const caf::mailbox_element& letter, const caf::message& content)
    : self_(std::move(self)), id_(letter.mid) {
  // Two actors that answered each other's errors would never stop.
  if (id_.is_request() || !content.match_elements<caf::error>()) to_ = letter.sender;
}

void Reply::send(caf::message result) const {
  if (!to_ || (result.empty() && !id_.is_request())) return;
  caf_compat::deliver(to_, std::move(result), self_, id_.response_id());
}

void Reply::fail(const std::exception_ptr& failure) const {
  if (to_) return send(caf::make_message(error_of(failure)));
  log_message("a message to an actor failed, and its sender cannot be told: " + describe(failure));
}

void Reply::bounce(const caf::error& error) const {
  if (id_.is_request()) send(caf::make_message(error));
}

caf::error error_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const ActorError& error) {
    if (error.reason) return error.reason;
  } catch (...) {  // it has only its text
  }
  return caf::make_error(caf::sec::runtime_error, describe(failure));
}

bool is_normal(const caf::error& reason) { return !reason || reason == caf::exit_reason::normal; }

}  // namespace penstock::detail
