#pragma once

#include <penstock/core/inner.hpp>
#include <penstock/core/scheduler/island.hpp>
#include <penstock/graph/detail/any_inputs.hpp>

#include <optional>
#include <type_traits>
#include <utility>

// One input of a fan-in: a source that it polls, or all that is upstream of it.

namespace penstock::detail {

/// An input's slot.
template <class T>
class InputOf : public AnyInput {
 public:
  using Element = T;

  /// These need it to have an element.
  [[nodiscard]] T& peek() { return *slot_; }
  [[nodiscard]] const T& peek() const { return *slot_; }
  PENSTOCK_INLINE T take() {
    T element = std::move(*slot_);
    drop();
    return element;
  }
  PENSTOCK_INLINE void drop() {
    if constexpr (!std::is_trivially_destructible_v<T>) slot_.reset();
    full_ = false;
  }
  /// Takes it to be `kept`, in place of the one before.
  void keep() { kept_.emplace(take()); }
  [[nodiscard]] const T& kept() const { return *kept_; }

 protected:
  InputOf() = default;
  InputOf(InputOf&&) noexcept = default;
  ~InputOf() = default;

  PENSTOCK_INLINE void fill(auto&& element) {
    slot_.emplace(std::forward<decltype(element)>(element));
    full_ = true;
    wish_ = Wish::none;
  }

 private:
  std::optional<T> slot_;
  std::optional<T> kept_;
};

/// What an input that is being forwarded is told, when downstream has given `answer` to its element.
PENSTOCK_INLINE inline Ack after_forwarding(AnyInput& input, Ack answer, auto& link) {
  return link.stage().goes_on(input) || answer == Ack::stop ? answer : Ack::pause;
}

template <class Src, class T>
class SourceInput final : public InputOf<T> {
  using Own = ElementOf<Src>;
  using Wish = typename InputOf<T>::Wish;

 public:
  static constexpr bool is_bare = Inner<Src>::is_bare;

  /// Whether it holds an element. If not it is asked for one, which may also come later.
  PENSTOCK_INLINE bool ask() {
    if (this->full_) return true;
    this->wish_ = Wish::one;
    if constexpr (is_bare) {
      source_.template ask_stages<true>(Ack::more, [this](Own&& element) PENSTOCK_INLINE_LAMBDA {
        this->fill(std::move(element));
        return Ack::pause;
      });
      look_for_end();
    } else {
      poll(Ack::more);
    }
    return this->full_;
  }

  /// Lets it emit straight downstream, now and later, until the fan-in's `goes_on` says no or demand ends.
  /// It must hold no element.
  PENSTOCK_INLINE void forward(auto& next) {
    if (!next.wants()) return;
    this->wish_ = Wish::forward;
    if constexpr (is_bare) {
      this->woken_ = false;
      source_.template ask_stages<false>(Ack::more, [&](Own&& element) PENSTOCK_INLINE_LAMBDA {
        const Ack answer = after_forwarding(*this, push_wanted(next, std::move(element)), next.link());
        if (answer != Ack::more) this->wish_ = Wish::none;
        return answer;
      });
      look_for_end();
    } else {
      next.share_demand([this] { poll(Ack::more); });
    }
  }

  [[nodiscard]] bool pending() const { return !is_bare && AnyInput::pending(); }

  // For the stage.

  auto prepare(Materializer& materializer, const Src& source) {
    const std::size_t before = materializer.accepting_sources;
    auto value = source_.prepare(materializer, source);
    accepts = materializer.accepting_sources != before;
    return value;
  }
  void start(const Context& context, Drain drain) {
    source_.input = this;
    source_.start(context, drain);
  }
  template <class HostLink>
  void attach_to([[maybe_unused]] HostLink& link) {
    if constexpr (!is_bare) {
      source_.gate = &link;
      source_.template deliver_by<Deliver<HostLink>>();
    }
  }
  void catch_up(bool demand) override {
    if (this->cancelled_) return stop();
    if (demand && this->wish_ == Wish::one && !is_bare) return void(ask());
    this->wish_ = Wish::none;
    this->woken_ = false;
    if constexpr (is_bare) {
      source_.poll(Ack::pause, [](Own&& /*never*/) { return Ack::pause; });
      look_for_end();
    } else {
      poll(Ack::pause);
    }
  }
  void stop() override {
    this->woken_ = arriving_;
    arriving_ ? this->stir() : source_.reset();
  }

  bool accepts = false;  ///< it may have taken elements from the outside

 private:
  struct Polled final : Inner<Src> {
    void wake() noexcept override {
      Inner<Src>::wake();
      if (input == nullptr) return;
      input->woken_ = true;
      input->stir();
    }

    friend SourceInput;
    SourceInput* input = nullptr;
  };

  /// An element of a source that has links comes during a poll, or arrives from another chain.
  template <class HostLink>
  struct Deliver {
    PENSTOCK_INLINE Ack operator()(HostedChainOf<Own>& chain, Own&& element) const {
      SourceInput& input = *static_cast<Polled&>(chain).input;
      auto& link = static_cast<HostLink&>(*chain.gate);
      if (!chain.attended) input.came();
      return input.pass(std::move(element), link) ? Ack::more : input.after_last(link);
    }
  };

  /// Returns whether it may go on without a word from the fan-in.
  template <class HostLink>
  PENSTOCK_INLINE bool pass(Own&& element, HostLink& link) {
    if constexpr (std::remove_reference_t<decltype(link.stage())>::forwards) {
      if (this->wish_ == Wish::forward)
        return after_forwarding(*this, link.emit(std::move(element)), link) == Ack::more;
    }
    this->fill(std::move(element));
    return false;
  }

  PENSTOCK_INLINE Ack after_last(auto& link) {
    this->wish_ = Wish::none;
    if (source_.attended) return Ack::pause;
    this->all_->join_line(*this);
    arriving_ = true;
    link.stage().react(link);
    arriving_ = false;
    if (this->wish_ != Wish::none && link.demand() == Ack::more) return Ack::more;
    this->wish_ = Wish::none;
    return Ack::pause;
  }

  PENSTOCK_INLINE void poll(Ack demand) {
    if (arriving_) return;
    this->woken_ = false;
    if (!source_.poll(demand) && !source_.done()) return;
    look_for_end();
    const bool unanswered = demand == Ack::more && this->wish_ != Wish::none && !this->ended_;
    if (unanswered && source_.island->has_woken_besides(source_)) this->expect();
  }

  PENSTOCK_INLINE void look_for_end() {
    if (source_.done()) [[unlikely]] {
      this->end(source_.failure());
    }
  }

  bool arriving_ = false;  // its chain is on the stack
  Polled source_;
};

/// All that comes before a flow. Its elements are pushed, once the stage has answered that it wants one.
template <class T>
class UpstreamInput final : public InputOf<T> {
  using Wish = typename InputOf<T>::Wish;

 public:
  static constexpr bool is_bare = false;
  static constexpr bool accepts = true;  // for all that it knows

  PENSTOCK_INLINE bool ask() {
    if (!this->full_) wish_for(Wish::one);
    return this->full_;
  }
  PENSTOCK_INLINE void forward(auto& next) {
    if (next.wants()) wish_for(Wish::forward);
  }

  // For the stage.

  using AnyInput::came;
  using AnyInput::end;
  using InputOf<T>::fill;

  [[nodiscard]] bool is_forwarded() const { return this->wish_ == Wish::forward; }
  [[nodiscard]] bool is_cancelled() const { return this->cancelled_; }
  void withdraw() {
    this->wish_ = Wish::none;
    this->all_->join_line(*this);
  }
  /// What upstream is told.
  PENSTOCK_INLINE Ack answer(bool demand) {
    if (demand && this->wish_ != Wish::none) return Ack::more;
    withdraw();
    return Ack::pause;
  }

  static void start(const Context& /*context*/, Drain /*drain*/) {}
  static void attach_to(auto& /*link*/) {}
  void catch_up(bool /*demand*/) override { this->woken_ = false; }
  void stop() override {
    if (this->cancelled_) this->stir();
  }

 private:
  PENSTOCK_INLINE void wish_for(Wish wish) {
    if (std::exchange(this->wish_, wish) == Wish::none && !this->came_ && !this->ended_) [[unlikely]] {
      this->woken_ = false;
      this->expect();
    }
  }
};

}  // namespace penstock::detail
