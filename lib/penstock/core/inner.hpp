#pragma once

#include <penstock/core/blueprint.hpp>
#include <penstock/core/context.hpp>

#include <algorithm>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

namespace penstock {

namespace detail {

/// `next.push` for a consumer that is only called after `next` has answered `more`.
template <class T>
PENSTOCK_INLINE inline Ack push_wanted(auto& next, T&& element) {
  if (!next.wants()) __builtin_unreachable();
  return next.push(std::forward<T>(element));
}

/// The chain of an inner source, as far as it does not depend on types.
class InnerChain : public Chain {
 public:
  void wake() noexcept override {
    woken_ = true;
    if (outer_ != nullptr) outer_->wake();
  }

 protected:
  InnerChain() = default;
  ~InnerChain() = default;

  void attach(const Context& context, AtShutdown policy) {
    outer_ = &context.chain();
    island = outer_->island;
    run = outer_->run;
    budget = outer_->budget;
    depth = outer_->depth + 1;
    at_shutdown = std::max(policy, outer_->at_shutdown);
    woken_ = true;
  }

  void detach() {
    forget_wakers();
    outer_ = nullptr;
    if (cause || failure_) forget_failures();
    ended = false;
  }

  void throw_if_consumer_did() {
    if (thrown_) rethrow();
  }

  // What is rare is kept out of line, so that the call for each element needs no frame.
  [[gnu::cold]] Ack consumer_threw() noexcept;
  [[gnu::cold]] Ack consumer_stopped() noexcept;
  [[noreturn, gnu::cold]] void rethrow();
  [[gnu::cold]] void forget_failures() noexcept;

  Chain* outer_ = nullptr;
  std::exception_ptr failure_;
  std::exception_ptr thrown_;  // by the outer stage, on an element
  Ack demand_ = Ack::pause;
  bool woken_ = false;
};

template <class T>
class InnerChainOf : public InnerChain {
 public:
  /// The last link: it hands elements to whoever is polling.
  class Tail {
   public:
    void start(Chain& chain) noexcept { self_ = static_cast<InnerChainOf*>(&chain); }
    Ack ready() noexcept { return self_->ended ? Ack::stop : self_->demand_; }
    Ack push(T&& element) noexcept { return self_->deliver_(*self_, std::move(element)); }
    void close(const std::exception_ptr& error) noexcept {
      if (error) self_->failure_ = error;
      self_->ended = true;
    }

   private:
    InnerChainOf* self_ = nullptr;
  };

 protected:
  ~InnerChainOf() = default;

  template <class F>
  void deliver_to(F& consumer) {
    consumer_ = std::addressof(consumer);
    deliver_ = [](InnerChainOf& self, Passed<T> element) noexcept {
      Ack answer = Ack::pause;
      try {
        answer = (*static_cast<F*>(self.consumer_))(std::move(element));
      } catch (...) {
        answer = self.consumer_threw();
      }
      self.demand_ = answer;
      return answer == Ack::stop ? self.consumer_stopped() : answer;
    };
  }
  void deliver_as(const InnerChainOf& other) {
    consumer_ = other.consumer_;
    deliver_ = other.deliver_;
  }

 private:
  void* consumer_ = nullptr;
  Ack (*deliver_)(InnerChainOf&, Passed<T>) noexcept = nullptr;
};

}  // namespace detail

/// A source that runs inside a stage, in the stage's island, and emits only while it is polled.
/// Poll it in every `ready`, with or without demand: its wakes and timers arrive that way.
/// It may be moved until it has started. A copy is empty.
template <AnySource Src>
class Inner : public detail::InnerChainOf<ElementOf<Src>> {
  using Tail = typename detail::InnerChainOf<ElementOf<Src>>::Tail;
  using Value = MaterializedOf<Src>;
  using Links = decltype(std::declval<const typename Src::Part&>().template build<void>(
      std::declval<Materializer&>(), Tail{}, std::declval<std::optional<Value>&>()));

  /// Has the links built where they are to stay.
  struct Head {
    Head(const Src& source, Materializer& materializer, std::optional<Value>& value)
        : links(source.part().template build<void>(materializer, Tail{}, value)) {}
    Links links;
  };

 public:
  Inner() = default;
  Inner(const Inner& /*other*/) : Inner() {}
  Inner(Inner&& other) noexcept : head_(std::move(other.head_)), reader_(std::move(other.reader_)) {}
  Inner& operator=(const Inner&) = delete;
  virtual ~Inner() { reset(); }

  /// Builds `source` in a stage's `materialize`, and returns its materialized value.
  Value prepare(Materializer& materializer, const Src& source) {
    const detail::Scoped same_place{materializer.place, materializer.place};
    const detail::Scoped catch_reader{materializer.reader_wanted, &reader_};
    if (materializer.last_boundary) materializer.last_boundary.reset();
    std::optional<Value> value;
    head_.emplace(source, materializer, value);
    if (reader_) {  // it has a boundary, and only what follows the last one runs here
      materializer.drive(detail::Seam<void>(std::move(head_->links)));
      head_.reset();
    }
    return std::move(*value);
  }

  /// Starts what was prepared. By default shutdown takes its elements to be in flight.
  void start(const Context& context, AtShutdown policy = AtShutdown::carry_on) {
    this->attach(context, policy);
    this->demand_ = Ack::pause;
    head_ ? head_->links.start(*this) : reader_.start(*this);
  }

  /// Stops what ran here before, then builds and starts `source`.
  Value open(const Context& context, const Src& source, AtShutdown policy = AtShutdown::carry_on) {
    if (is_open() || head_ || reader_) reset();
    Materializer materializer{context};
    Value value = prepare(materializer, source);
    materializer.launch();
    start(context, policy);
    return value;
  }

  /// Lets it emit to `consumer`, which answers each element with an `Ack`, if `demand` is `more`.
  /// What `consumer` throws comes out of here. Costs little if nothing has changed.
  template <class F>
  void poll(Ack demand, F consumer) {
    if (!running() || demand == Ack::stop) return;
    const bool newly_wanted = demand == Ack::more && this->demand_ != Ack::more;
    if (!std::exchange(this->woken_, false) && !newly_wanted && !this->run->draining()) return;
    this->demand_ = demand;
    this->deliver_to(consumer);
    const Label* const host = detail::own_thread.own_stage();
    head_ ? head_->links.ready() : reader_.ready();
    detail::own_thread.enter(host);
    this->throw_if_consumer_did();
  }

  /// Lets it emit straight to the stage's downstream.
  void forward(auto& next) {
    poll(next.ready(),
         [&next](ElementOf<Src>&& element) { return detail::push_wanted(next, std::move(element)); });
  }

  /// Whether it has started, and has not been reset since.
  [[nodiscard]] bool is_open() const { return this->outer_ != nullptr; }
  [[nodiscard]] bool running() const { return is_open() && !this->ended; }
  /// Whether it has asked to be polled again, as it does when the slice ends before it has.
  [[nodiscard]] bool woken() const { return this->woken_; }
  /// Whether a poll with demand would find nothing new.
  [[nodiscard]] bool quiet() const { return this->ended || (!this->woken_ && this->demand_ == Ack::more); }
  /// Whether it has completed or failed.
  [[nodiscard]] bool done() const { return this->ended; }
  [[nodiscard]] const std::exception_ptr& failure() const { return this->failure_; }

  /// Stops it, with the cause for which the outer stage is being stopped, if any.
  void reset() {
    if (running()) this->cause = this->outer_->cause;
    this->outer_ = nullptr;
    head_.reset();
    if (reader_) reader_ = {};
    this->detach();
  }

 private:
  std::optional<Head> head_;
  detail::Seam<void> reader_;
};

}  // namespace penstock
