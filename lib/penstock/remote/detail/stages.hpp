#pragma once

// The stages at the two ends of a stream.

#include <penstock/core/operator.hpp>
#include <penstock/remote/detail/flows.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <utility>

namespace penstock::remote::detail {

/// Gives a run its stream: a new one on a client, and the one that was opened on a server.
using Opener = std::function<std::shared_ptr<Stream>()>;

template <class T>
class Receiver : public Stage<void, T> {
 public:
  explicit Receiver(Opener open) : open_(std::move(open)) {}

  void start(Context& context) { in_.start(open_(), context); }
  void end(const std::exception_ptr& cause) { in_.stop(cause); }
  Ack ready(auto& next) {
    in_.emit<T>(next);
    return in_.ended() ? next.fail(in_.failure()) : Ack::pause;
  }

 private:
  Opener open_;
  Inflow in_;
};

/// The last stage on a server. How its future ends is what the client is told.
template <class T>
class Sender : public Stage<T, void> {
 public:
  explicit Sender(std::shared_ptr<Stream> stream) : stream_(std::move(stream)) {}

  void start(Context& context) { out_.start(stream_, context); }
  void end(const std::exception_ptr& /*cause*/) { out_.stop(); }
  Ack ready(auto& next) { return answer(stream_->room(), next); }
  Ack push(const T& element, auto& next) { return answer(out_.put(element), next); }

 private:
  Ack answer(Ack room, auto& next) { return room == Ack::stop ? next.fail(stream_->cause()) : room; }

  std::shared_ptr<Stream> stream_;
  Outflow out_;
};

/// A client's stage for a flow that runs elsewhere. It ends when and as that flow does.
template <class In, class Out>
class Call : public Stage<In, Out> {
 public:
  explicit Call(Opener open) : open_(std::move(open)) {}

  void start(Context& context) {
    const std::shared_ptr<Stream> stream = open_();
    in_.start(stream, context);
    out_.start(stream, context);
  }
  void end(const std::exception_ptr& cause) {
    out_.stop();
    in_.stop(cause);
  }

  [[nodiscard]] bool holding() const { return true; }
  Ack ready(auto& next) {
    in_.emit<Out>(next);
    if (in_.ended()) return next.fail(in_.failure());
    return sending_ ? answer(out_.stream().room(), next) : Ack::pause;
  }
  Ack push(const In& element, auto& next) { return answer(out_.put(element), next); }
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

  Opener open_;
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
