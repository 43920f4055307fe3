#pragma once

#include <penstock/interop/actor_flow.hpp>

#include <exception>
#include <functional>
#include <utility>

namespace penstock {

struct ActorSinkOptions {
  Count in_flight = 16;                ///< elements that are sent and not yet acknowledged
  Duration timeout = Duration::max();  ///< for each acknowledgement
  /// If given, makes a last message of how the stream ended: null if it completed.
  std::function<caf::message(const std::exception_ptr&)> last_message{};
};

namespace detail {

struct TellEnding : Stage<Done, void> {
  static constexpr bool stateless = true;

  caf::actor target;
  std::function<caf::message(const std::exception_ptr&)> last_message;
  const Run* run = nullptr;

  void start(Context& context) { run = context.chain().run; }
  static Ack push(Done /*acknowledgement*/, auto& /*next*/) { return Ack::more; }
  void end(const std::exception_ptr& cause) const {
    if (last_message)
      send_anonymously(target, last_message(!cause && run->cut_short() ? no_result(*run) : cause));
  }
};

}  // namespace detail

namespace sink {

/// Sends each element to a CAF actor as a request, and takes any reply as its acknowledgement. CAF
/// sends one when the handler returns, so an ordinary actor needs no change, and its mailbox cannot
/// flood as under Pekko's `Sink.actorRef`. Gives a `Future<void>`, ready after the last acknowledgement.
///
///     [] {
///       Runtime host;
///       int sum = 0;
///       const auto adding = [&](int n) { return caf::behavior{[&sum, n](int x) { sum += n * x; }}; };
///       (source::iota(1, 4) | sink::actor(host.actor_system().spawn(adding, 10))).run(host).get();
///       return sum;
///     }()   // 60
///
/// Backpressures  while `in_flight` elements are not acknowledged
/// Cancels        with the failures of `flow::ask`
/// Holds          nothing; the actor's mailbox holds `in_flight` elements
/// Pekko          Sink.actorRef, Sink.actorRefWithBackpressure
auto actor(const ActorHandle auto& target, ActorSinkOptions options = {}, Where where = Where::current()) {
  const caf::actor untyped = detail::untyped(target);
  return detail::ask_actor<detail::AskWhole<void>>({"sink::actor", where}, untyped, options.timeout,
                                                   options.in_flight) |
         stage(detail::TellEnding{{}, untyped, std::move(options.last_message)}, where);
}

}  // namespace sink
}  // namespace penstock
