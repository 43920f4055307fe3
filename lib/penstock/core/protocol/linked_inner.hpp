#pragma once

#include <penstock/core/blueprint.hpp>
#include <penstock/core/protocol/edge.hpp>
#include <penstock/core/protocol/hosted_chain.hpp>

#include <optional>
#include <utility>

namespace penstock::detail {

template <class T>
class HostedChainOf : public HostedChain {
 public:
  /// The last link: it hands elements to the host.
  class Tail {
   public:
    void start(Chain& chain) noexcept { self_ = static_cast<HostedChainOf*>(&chain); }
    Ack ready() noexcept { return self_->ended ? Ack::stop : self_->demand_; }
    Ack push(T&& element) noexcept { return self_->deliver_(*self_, std::move(element)); }
    void close(const std::exception_ptr& error) noexcept {
      if (error) self_->failure_ = error;
      self_->ended = true;
    }

   private:
    HostedChainOf* self_ = nullptr;
  };

 protected:
  HostedChainOf() = default;
  HostedChainOf(HostedChainOf&&) noexcept = default;
  ~HostedChainOf() = default;

  /// Has `Consume{}(chain, element)` answer each element from now on.
  template <class Consume>
  void deliver_by() {
    deliver_ = [](HostedChainOf& self, Passed<T> element) noexcept {
      Ack answer = Ack::pause;
      try {
        answer = Consume{}(self, std::move(element));
      } catch (...) {
        answer = self.consumer_threw();
      }
      self.demand_ = answer;
      return answer == Ack::stop ? self.consumer_stopped() : answer;
    };
  }

  template <class F>
  struct ToConsumer {
    Ack operator()(HostedChainOf& self, T&& element) const {
      return (*static_cast<F*>(self.consumer_))(std::move(element));
    }
  };

  /// The host hears that downstream has paused or stopped, even if the element came outside its polls.
  template <class HostLink>
  struct ToDownstream {
    PENSTOCK_INLINE Ack operator()(HostedChainOf& self, T&& element) const {
      auto& link = static_cast<HostLink&>(*self.gate);
      const Ack answer = link.emit(std::move(element));
      if (answer != Ack::more && !self.attended) self.wake();
      return answer;
    }
  };

  void* consumer_ = nullptr;

 private:
  Ack (*deliver_)(HostedChainOf&, Passed<T>) noexcept = nullptr;
};

/// An `Inner` for any source: its stages have links, as those of an island's own chains do.
template <AnySource Src>
class LinkedInner : public HostedChainOf<ElementOf<Src>> {
  using Base = HostedChainOf<ElementOf<Src>>;
  using Tail = typename Base::Tail;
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
  static constexpr bool is_bare = false;

  LinkedInner() = default;
  LinkedInner(const LinkedInner& /*other*/) : LinkedInner() {}
  LinkedInner(LinkedInner&& other) noexcept
      : Base(std::move(other)), head_(std::move(other.head_)), reader_(std::move(other.reader_)) {}
  LinkedInner& operator=(const LinkedInner&) = delete;
  virtual ~LinkedInner() { reset(); }

  Value prepare(Materializer& materializer, const Src& source) {
    const Scoped same_place{materializer.place, materializer.place};
    const Scoped inside{this->outer_, this->outer_ != nullptr ? this->outer_ : materializer.downstream.inner};
    const Scoped own{materializer.downstream, {&reader_, this, {}, {}, materializer.downstream.keeps_views}};
    if (materializer.last_boundary) materializer.last_boundary.reset();
    std::optional<Value> value;
    head_.emplace(source, materializer, value);
    if (reader_) {  // it has a boundary, and only what follows the last one runs here
      materializer.drive(Seam<void>(std::move(head_->links)));
      head_.reset();
    }
    return std::move(*value);
  }

  void start(const Context& context, Drain own_drain) {
    this->attach(context, own_drain);
    head_ ? head_->links.start(*this) : reader_.start(*this);
  }

  Value open(const Context& context, const Src& source, Drain own_drain) {
    if (is_open() || head_ || reader_) reset();
    Materializer materializer{context};
    materializer.drain = own_drain.within(context.drain()).within(context.chain().drain);
    materializer.downstream.inner = &context.chain();
    const std::uint32_t feeds = own_thread.feeds_read;
    Value value = prepare(materializer, source);
    reads_feed_ = own_thread.feeds_read != feeds;
    materializer.launch();
    start(context, own_drain);
    return value;
  }

  template <class F>
  void poll(Ack demand, F consumer) {
    this->gate = nullptr;
    this->consumer_ = std::addressof(consumer);
    this->template deliver_by<typename Base::template ToConsumer<F>>();
    poll(demand);
  }

  template <class Next>
  void forward(Next& next) {
    if constexpr (Next::takes_arrivals) {
      this->gate = &next.link();
      this->template deliver_by<
          typename Base::template ToDownstream<std::remove_reference_t<decltype(next.link())>>>();
      next.share_demand([&] { poll(next.ready()); });
    } else {
      poll(next.ready(), [&next](ElementOf<Src>&& element) { return push_wanted(next, std::move(element)); });
    }
  }

  [[nodiscard]] bool is_open() const { return this->host_stage_ != nullptr; }
  [[nodiscard]] bool running() const { return is_open() && !this->ended; }
  /// Whether what it has opened is fed by a substream, through which marks come by themselves.
  [[nodiscard]] bool reads_feed() const { return reads_feed_; }
  [[nodiscard]] bool woken() const { return this->woken_; }

  [[nodiscard]] bool done() const { return this->ended; }
  [[nodiscard]] const std::exception_ptr& failure() const { return this->failure_; }

  void reset() {
    this->begin_detaching();
    head_.reset();
    if (reader_) reader_ = {};
    this->detach();
  }

  [[nodiscard]] bool released(const Context& context) {
    return this->left_behind_.expired() || has_gone(this->left_behind_, context);
  }

 protected:
  /// For the consumer that has been set.
  PENSTOCK_INLINE void poll(Ack demand) {
    if (!running() || demand == Ack::stop) return;
    if (demand == Ack::more ? !needs_no_poll() : this->woken_) ask_links(demand);
  }

  /// Whether its links have demand and no news, or have been given that demand without being asked.
  PENSTOCK_INLINE bool needs_no_poll() {
    if (this->woken_) return false;
    if (this->demand_ == Ack::more) return !this->ended;
    if (this->edge == nullptr || !this->plain || !this->edge->want_again()) return false;
    this->demand_ = Ack::more;
    return true;
  }

 private:
  void ask_links(Ack demand) {
    this->woken_ = false;
    this->demand_ = demand;
    const Label* const caller = own_thread.own_stage();
    this->attended = true;
    head_ ? head_->links.ready() : reader_.ready();
    this->attended = false;
    own_thread.enter(caller);
    this->throw_if_consumer_did();
  }

  void list_in(IslandState& state) const final {
    head_ ? list_links(head_->links, state) : reader_.list_in(state);
  }

  std::optional<Head> head_;
  Seam<void> reader_;
  bool reads_feed_ = false;
};

}  // namespace penstock::detail
