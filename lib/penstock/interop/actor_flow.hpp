#pragma once

#include <penstock/core/stages/in_flight.hpp>
#include <penstock/flow/timeout.hpp>
#include <penstock/interop/detail/envoy.hpp>

#include <type_traits>
#include <utility>

namespace penstock {

struct AskOptions {
  Count in_flight = 2;  ///< requests that are sent and whose replies are not yet emitted
};

namespace detail {

/// How an element becomes a request, and a reply a result. A `void` reply may be anything.
template <class Reply>
struct AskWhole {
  template <Copyable In>
  static auto split(In element) {
    return std::pair{pack(std::move(element)), [](caf::message reply) {
                       if constexpr (std::is_void_v<Reply>) {
                         return Done{};
                       } else {
                         return unpack<Reply>("the actor's reply", std::move(reply));
                       }
                     }};
  }
};

template <class Reply>
struct AskData {
  template <Copyable Data, class Ctx>
  static auto split(std::pair<Data, Ctx> element) {
    auto whole = AskWhole<Reply>::split(std::move(element.first));
    return std::pair{std::move(whole.first),
                     [read = whole.second, context = std::move(element.second)](caf::message reply) mutable {
                       return std::pair{read(std::move(reply)), std::move(context)};
                     }};
  }
};

/// The `Work` of `InFlight`: requests to one actor, each with a deadline on the stream's clock.
template <class In, class Manner>
class Requests {
 public:
  using Value = ResultOf<decltype(Manner::split(std::declval<In>()).second), caf::message>;

  static constexpr bool is_ordered = true;

  Requests(caf::actor target, Duration timeout)
      : target_(std::move(target)), envoy_(system_of(target_)), timeout_(timeout) {}

  void start(In&& element, Context& context) {
    auto [content, read] = Manner::split(std::move(element));
    const Envoy::Request request = envoy_.request(target_, std::move(content));
    sent_.push(
        {request, Awaited<Value>{request.reply.then(std::move(read))}, later(context.now(), timeout_)});
  }
  [[nodiscard]] std::size_t size() const { return sent_.size(); }
  const Future<Value>* poll(Context& context) {
    if (sent_.empty()) return nullptr;
    Sent& oldest = sent_.front();
    if (!oldest.request.reply.ready() && oldest.deadline != TimePoint::max() &&
        context.reached(oldest.deadline)) {
      envoy_.give_up(oldest.request,
                     std::make_exception_ptr(StreamTimeout{"the actor did not reply in time"}));
    }
    return oldest.result.poll(context);
  }
  Future<Value> take() { return sent_.pop().result.take(); }

 private:
  struct Sent {
    Envoy::Request request;
    Awaited<Value> result;
    TimePoint deadline;
  };

  caf::actor target_;
  Envoy envoy_;
  Duration timeout_;
  Fifo<Sent> sent_;
};

template <class In, class Manner>
struct AskActor : InFlight<In, Requests<In, Manner>> {
  using InFlight<In, Requests<In, Manner>>::InFlight;
};

template <class In, bool Aloud, class Reply>
auto needs(Generic<AskActor, AskWhole<Reply>>* /*stage*/) {
  PENSTOCK_NEED_COPYABLE("flow::ask", In)
  return Met{};
}

template <class In, bool Aloud, class Reply>
auto needs(Generic<AskActor, AskData<Reply>>* /*stage*/) {
  PENSTOCK_NEED(
      "flow::ask_data: an element must be a std::pair of copyable data and its context",
      requires(In element) { AskData<Reply>::split(std::move(element)); })
  return Met{};
}

template <class Manner>
auto ask_actor(const Label& label, caf::actor target, Duration timeout, Count in_flight) {
  require(timeout > Duration::zero(), "a request to an actor needs a timeout above zero");
  require(in_flight.value > 0, "requests to an actor need an in_flight of at least 1");
  return flow::make<AskActor, Manner>(label, in_flight.value, std::move(target), timeout);
}

template <class T>
struct WatchActor : Stage<T, T> {
  static constexpr bool stateless = true;

  Envoy envoy;
  Awaited<std::exception_ptr> ended;

  explicit WatchActor(const caf::actor& watched) : envoy(system_of(watched)), ended(envoy.watch(watched)) {}
  Ack ready(auto& next) { return ended.poll(next.context()) ? next.fail(ended.take().get()) : next.ready(); }
  Ack push(T&& element, auto& next) { return next.push(std::move(element)); }
};

}  // namespace detail

namespace flow {

/// Sends each element to a CAF actor as a request, and emits the replies in order. An element that
/// is a `caf::message` is sent as it is; `Reply` may be one too, or `void`, which gives `Done`.
///
///     [] {
///       Runtime host;
///       const auto times = [](int n) { return caf::behavior{[n](int x) { return n * x; }}; };
///       const auto twice = host.actor_system().spawn(times, 2);
///       return (source::iota(1, 4) | flow::ask<int>(twice, 5s) | sink::to_vector()).run(host).get();
///     }()   // [2 4 6]
///
/// Emits          the reply to the oldest request
/// Backpressures  until the first demand, and while `in_flight` replies are awaited or unwanted
/// Completes      when upstream has, and all replies are out; fails with `StreamTimeout` for a late one, and
///                with `ActorError` for an error, a wrong type or an actor that has ended
/// Cancels        when downstream does
/// Holds          `in_flight` replies
/// Pekko          ask
template <class Reply>
auto ask(const ActorHandle auto& actor, Duration timeout, AskOptions options = {},
         Where where = Where::current()) {
  return detail::ask_actor<detail::AskWhole<Reply>>({"flow::ask", where}, detail::untyped(actor), timeout,
                                                    options.in_flight);
}

/// Asks an actor that answers with a value or an error, as a handler does that returns `caf::result<Reply>`.
/// It emits each value. An error becomes an `ActorError` with that `reason`, which supervision can skip. In
/// CAF any reply may be an error, so `ask` does the same.
///
///     [] {
///       Runtime host;
///       const auto divider = [](int n) {
///         return caf::behavior{[n](int x) -> caf::result<int> {
///           if (x % n == 0) return x / n;
///           return caf::make_error(caf::sec::invalid_argument);
///         }};
///       };
///       const auto halver = host.actor_system().spawn(divider, 2);
///       const auto halves = source::iota(1, 5) | flow::ask_with_status<int>(halver, 5s);
///       return (halves.supervised(Directive::resume) | sink::to_vector()).run(host).get();
///     }()   // [1 2]
///
/// Emits          the value in the reply to the oldest request
/// Backpressures  as `ask`
/// Completes      as `ask`
/// Cancels        when downstream does
/// Holds          `in_flight` replies
/// Pekko          ActorFlow.askWithStatus
template <class Reply>
auto ask_with_status(const ActorHandle auto& actor, Duration timeout, AskOptions options = {},
                     Where where = Where::current()) {
  return detail::ask_actor<detail::AskWhole<Reply>>({"flow::ask_with_status", where}, detail::untyped(actor),
                                                    timeout, options.in_flight);
}

/// As `ask`, on the data of each pair of data and context.
///
///     [] {
///       Runtime host;
///       const auto times = [](int n) { return caf::behavior{[n](int x) { return n * x; }}; };
///       const auto twice = host.actor_system().spawn(times, 2);
///       const auto tagged = source::single(std::pair{1, 'a'});
///       return (tagged | flow::ask_data<int>(twice, 5s) | sink::first()).run(host).get();
///     }()   // (2,a)
///
/// Emits          the reply to the oldest request, with its context
/// Backpressures  as `ask`
/// Completes      as `ask`
/// Cancels        when downstream does
/// Holds          `in_flight` replies and contexts
/// Pekko          ActorFlow.askWithContext
template <class Reply>
auto ask_data(const ActorHandle auto& actor, Duration timeout, AskOptions options = {},
              Where where = Where::current()) {
  return detail::ask_actor<detail::AskData<Reply>>({"flow::ask_data", where}, detail::untyped(actor), timeout,
                                                   options.in_flight);
}

/// Passes elements on, and fails with `ActorError` as soon as a CAF actor has ended, for any reason.
///
///     [] {
///       Runtime host;
///       const auto brief = host.actor_system().spawn([](int) {}, 0);
///       return describe((source::never<int>() | flow::watch(brief) | sink::ignore()).run(host).error());
///     }()   // the watched actor has ended
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does, or the actor ends
/// Holds          nothing
/// Pekko          watch
auto watch(const ActorHandle auto& actor, Where where = Where::current()) {
  return make<detail::WatchActor>({"flow::watch", where}, detail::untyped(actor));
}

}  // namespace flow
}  // namespace penstock
