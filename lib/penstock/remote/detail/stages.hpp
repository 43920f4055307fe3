#pragma once

// The stages at the two ends of a stream.

#include <penstock/core/operator.hpp>
#include <penstock/remote/detail/hop.hpp>
#include <penstock/remote/detail/routes.hpp>
#include <penstock/remote/detail/saves.hpp>

#include <exception>
#include <memory>
#include <utility>

namespace penstock::remote::detail {

/// The first stage of a flow or a sink on a server.
template <class T>
class Receiver : public Stage<void, T> {
 public:
  static constexpr bool relays = true;  // so a save waits until what has arrived is through
  static constexpr bool acknowledges_on_demand = true;

  explicit Receiver(const Served& served) : route_(served) {}

  void start(Context& context) { route_.start(context); }
  void end(const std::exception_ptr& cause) { route_.stop(cause); }
  Ack ready(auto& next) {
    if (!emit_restored(restored_, next)) return Ack::pause;
    while (Inflow* const in = route_.current(next.context())) {
      in->emit<T>(next);
      if (!in->ended()) break;
      if (route_.is_last(*in)) return next.fail(in->failure());
    }
    return Ack::pause;
  }

  std::function<void()> acknowledgement() { return route_.acknowledgement(); }
  bool settled() { return route_.settle(); }
  void persist(Archive& archive) { route_.from_client().persist(archive, restored_, UINT64_MAX); }

 private:
  InputRoute route_;
  Fifo<T> restored_;
};

/// The last stage on a server. How its future ends is what the client is told.
template <class T>
class Sender : public Stage<T, void> {
 public:
  static constexpr bool stateless = true;

  explicit Sender(Served served) : route_(std::move(served)) {}

  void start(Context& context) { route_.start(context); }
  void end(const std::exception_ptr& cause) { route_.stop(cause); }

  [[nodiscard]] bool holding() const { return route_.awaits_receipt(); }
  Ack ready(auto& next) { return answer(route_.room(), next); }
  Ack push(T&& element, auto& next) { return answer(route_.outflow().put(std::move(element)), next); }
  void complete(auto& /*next*/) { route_.close(); }
  void fail(const std::exception_ptr& /*passed on after the receipt*/, auto& /*next*/) { route_.close(); }

  [[nodiscard]] static std::size_t backlog() { return 0; }
  void copy_mark(const Mark& mark) { route_.copy_mark(mark); }
  bool settled() { return route_.settle(is_full_); }

 private:
  Ack answer(Ack room, auto& next) {
    is_full_ = room == Ack::pause;
    return room == Ack::stop ? next.fail(route_.cause()) : room;
  }

  OutputRoute route_;
  bool is_full_ = false;
};

/// What the stages of a client have in common: they emit the results of a stream.
template <class In, class Out>
class Caller : public Stage<In, Out> {
 public:
  static constexpr bool acknowledges_on_demand = true;

  explicit Caller(std::shared_ptr<Hop> hop) : hop_(std::move(hop)) {}

  std::function<void()> acknowledgement() {
    return snapshots_.are_taken() ? in_.acknowledgement_of(snapshots_.serial()) : in_.acknowledgement();
  }
  void persist(Archive& archive) {
    snapshots_.persist(archive);
    in_.persist(archive, restored_, snapshots_.results_covered());
  }

 protected:
  std::shared_ptr<Stream> open(const Context& context) {
    snapshots_.start(context);
    std::shared_ptr<Stream> stream = hop_->open(snapshots_);
    in_.start(stream, context);
    return stream;
  }
  /// Returns whether the results have ended.
  bool emit(auto& next) {
    hop_->pass_ticket_on();
    if (!emit_restored(restored_, next)) return false;
    in_.emit<Out>(next);
    return in_.ended();
  }

  std::shared_ptr<Hop> hop_;
  Inflow in_;
  Snapshots snapshots_;

 private:
  Fifo<Out> restored_;
};

/// A client's stage for a source that runs elsewhere.
template <class T>
class Subscription : public Caller<void, T> {
  using Caller<void, T>::in_;
  using Caller<void, T>::snapshots_;

 public:
  using Caller<void, T>::Caller;

  void start(Context& context) { this->open(context); }
  void end(const std::exception_ptr& cause) { in_.stop(cause); }
  Ack ready(auto& next) { return this->emit(next) ? next.fail(in_.failure()) : Ack::pause; }
  bool settled() { return snapshots_.settle_paused(in_); }
};

/// A client's stage for a flow that runs elsewhere. It ends when and as that flow does.
template <class In, class Out>
class Call : public Caller<In, Out> {
  using Caller<In, Out>::hop_;
  using Caller<In, Out>::in_;
  using Caller<In, Out>::snapshots_;

 public:
  using Caller<In, Out>::Caller;

  void start(Context& context) { out_.start(this->open(context), context); }
  void end(const std::exception_ptr& cause) {
    out_.stop();
    if (!cause && !in_.ended()) in_.stream().relent();
    in_.stop(cause);
  }

  [[nodiscard]] bool holding() const { return true; }
  Ack ready(auto& next) {
    if (this->emit(next)) return next.fail(in_.failure());
    takes_more_ = next.wants();
    return sending_ ? answer(out_.stream().room(), next) : Ack::pause;
  }
  Ack push(In&& element, auto& next) {
    hop_->note_element();
    return answer(out_.put(std::move(element)), next);
  }
  void complete(auto& next) {
    // After its last save the flow must not sum up, as the next run goes on from there.
    const bool is_suspended = snapshots_.are_taken() && next.context().chain().run->is_saved_for_good();
    is_suspended ? void(next.complete()) : fail(nullptr, next);
  }
  void fail(const std::exception_ptr& failure, auto& next) {
    sending_ = false;
    out_.finish(failure, next.context());
  }

  /// A mark goes on at once, as the stream keeps a copy.
  [[nodiscard]] static std::size_t backlog() { return 0; }
  void copy_mark(const Mark& mark) const { out_.copy_mark(mark); }
  bool settled() { return snapshots_.settle(in_, takes_more_); }

 private:
  Ack answer(Ack room, auto& next) {
    if (room != Ack::stop) return room;
    sending_ = false;
    // A failure stops upstream itself, with that cause, once the results ahead of it are out. To cancel would
    // let a junction upstream go on without this branch, as if nothing were wrong.
    in_.stream().ends_in_failure() ? next.context().wake() : void(next.cancel_upstream());
    return Ack::pause;
  }

  Outflow out_;
  bool sending_ = true;
  bool takes_more_ = false;
};

/// `Flow<In, Out>` of a stage that is made from `args`.
template <class S, class... Args>
auto flow_of(const penstock::detail::Label& label, Args... args) {
  return Blueprint{
      penstock::detail::stage_part<true, true, penstock::detail::Fixed<S>>(label, std::move(args)...)};
}

}  // namespace penstock::remote::detail
