#pragma once

#include <penstock/runtime/detail/caf_compat.hpp>
#include <support/stream_test.hpp>

#include <gmock/gmock.h>
#include <caf/all.hpp>

namespace penstock::caf_support {

struct TwoWorkers : caf::actor_system_config {
  TwoWorkers() {
    detail::caf_compat::announce_types();
    detail::caf_compat::set(*this, "scheduler.max-threads", 2);
  }
};

// Every spawn here has an argument: with none, CAF 0.17 binds a reference to null.
inline caf::behavior behave_as(caf::behavior behavior) { return behavior; }

/// Makes a request, and gives the future of its response as it comes.
inline Future<caf::message> request_with(caf::message_priority priority, const caf::actor& to,
                                         caf::message content) {
  struct Asker final : detail::caf_compat::Recipient {
    using Recipient::Recipient;
    [[nodiscard]] const char* name() const override { return "asker"; }
    void receive(const caf::mailbox_element& /*letter*/, caf::message answer) override {
      response.set(answer);
    }
    Promise<caf::message> response;
  };
  const auto asker = detail::caf_compat::make_actor<Asker>(to.home_system());
  const caf::message_id id = caf::make_message_id(1);
  detail::caf_compat::deliver(detail::caf_compat::pointer_to(to), std::move(content), asker,
                              priority == caf::message_priority::high ? id.with_high_priority() : id);
  return static_cast<Asker*>(asker->get())->response.future();
}

inline Future<caf::message> request(const caf::actor& to, auto... content) {
  return request_with(caf::message_priority::normal, to, caf::make_message(content...));
}

/// Throws unless `answer` is one `T`.
template <class T>
T value_in(const Future<caf::message>& answer) {
  const caf::message content = answer.get();
  if (!content.match_elements<T>()) throw Error{"the answer is " + to_string(content)};
  return content.get_as<T>(0);
}

inline caf::error error_in(const Future<caf::message>& answer) { return value_in<caf::error>(answer); }

/// The next plain message that is a `T`.
template <class T>
T next(const caf::scoped_actor& self) {
  T got{};
  self->receive([&](T& message) { got = message; });
  return got;
}

}  // namespace penstock::caf_support
