#pragma once

// The stages at the two ends of a stream.

#include <penstock/core/operator.hpp>
#include <penstock/remote/detail/hop.hpp>
#include <penstock/remote/detail/routes.hpp>

#include <exception>
#include <memory>
#include <utility>

namespace penstock::remote::detail {

/// The first stage of a flow or a sink on a server.
template <class T>
class Receiver : public Stage<void, T> {
 public:
  explicit Receiver(const Served& served) : route_(served) {}

  void start(Context& context) { route_.start(context); }
  void end(const std::exception_ptr& cause) { route_.stop(cause); }
  Ack ready(auto& next) {
    while (Inflow* const in = route_.current(next.context())) {
      in->emit<T>(next);
      if (!in->ended()) break;
      if (route_.is_last(*in)) return next.fail(in->failure());
    }
    return Ack::pause;
  }

 private:
  InputRoute route_;
};

/// The last stage on a server. How its future ends is what the client is told.
template <class T>
class Sender : public Stage<T, void> {
 public:
  explicit Sender(Served served) : route_(std::move(served)) {}

  void start(Context& context) { route_.start(context); }
  void end(const std::exception_ptr& /*cause*/) { route_.stop(); }

  [[nodiscard]] bool holding() const { return route_.awaits_receipt(); }
  Ack ready(auto& next) { return answer(route_.room(), next); }
  Ack push(T&& element, auto& next) { return answer(route_.outflow().put(std::move(element)), next); }
  void complete(auto& /*next*/) { route_.close(); }
  void fail(const std::exception_ptr& /*passed on after the receipt*/, auto& /*next*/) { route_.close(); }

 private:
  Ack answer(Ack room, auto& next) { return room == Ack::stop ? next.fail(route_.cause()) : room; }

  OutputRoute route_;
};

/// A client's stage for a source that runs elsewhere.
template <class T>
class Subscription : public Stage<void, T> {
 public:
  explicit Subscription(std::shared_ptr<Hop> hop) : hop_(std::move(hop)) {}

  void start(Context& context) { in_.start(hop_->open(), context); }
  void end(const std::exception_ptr& cause) { in_.stop(cause); }
  Ack ready(auto& next) {
    hop_->pass_ticket_on();
    in_.emit<T>(next);
    return in_.ended() ? next.fail(in_.failure()) : Ack::pause;
  }

 private:
  std::shared_ptr<Hop> hop_;
  Inflow in_;
};

/// A client's stage for a flow that runs elsewhere. It ends when and as that flow does.
template <class In, class Out>
class Call : public Stage<In, Out> {
 public:
  explicit Call(std::shared_ptr<Hop> hop) : hop_(std::move(hop)) {}

  void start(Context& context) {
    const std::shared_ptr<Stream> stream = hop_->open();
    in_.start(stream, context);
    out_.start(stream, context);
  }
  void end(const std::exception_ptr& cause) {
    out_.stop();
    in_.stop(cause);
  }

  [[nodiscard]] bool holding() const { return true; }
  Ack ready(auto& next) {
    hop_->pass_ticket_on();
    in_.emit<Out>(next);
    if (in_.ended()) return next.fail(in_.failure());
    return sending_ ? answer(out_.stream().room(), next) : Ack::pause;
  }
  Ack push(In&& element, auto& next) {
    hop_->note_element();
    return answer(out_.put(std::move(element)), next);
  }
  void complete(auto& next) { fail(nullptr, next); }
  void fail(const std::exception_ptr& failure, auto& next) {
    sending_ = false;
    out_.finish(failure, next.context());
  }

 private:
  Ack answer(Ack room, auto& next) {
    if (room != Ack::stop) return room;
    sending_ = false;
    if (!out_.stream().cut())
      next.cancel_upstream();  // or else it is stopped by the failure, with that cause
    return Ack::pause;
  }

  std::shared_ptr<Hop> hop_;
  Inflow in_;
  Outflow out_;
  bool sending_ = true;
};

/// `Flow<In, Out>` of a stage that is made from `args`.
template <class S, class... Args>
auto flow_of(const Label& label, Args... args) {
  return Blueprint{
      penstock::detail::stage_part<true, true, penstock::detail::Fixed<S>>(label, std::move(args)...)};
}

}  // namespace penstock::remote::detail
