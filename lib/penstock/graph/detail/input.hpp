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
    full_ = is_marked_ = false;
  }
  /// Takes it to be `kept`, in place of the one before.
  void keep() { kept_.emplace(take()); }
  [[nodiscard]] const T& kept() const { return *kept_; }

  // For saves.
  [[nodiscard]] const std::optional<T>& last_kept() const { return kept_; }
  void restore(T&& element, bool is_kept) {
    is_kept ? void(kept_.emplace(std::move(element))) : fill(std::move(element));
  }

 protected:
  InputOf() = default;
  InputOf(InputOf&&) noexcept = default;
  ~InputOf() = default;

  PENSTOCK_INLINE void fill(auto&& element) {
    slot_.emplace(std::forward<decltype(element)>(element));
    full_ = true;
  }

 private:
  std::optional<T> slot_;
  std::optional<T> kept_;
};

/// `Lazy` lets one that needs no links tell the others of its end only when it is next asked.
template <class Src, class T, bool Lazy>
class SourceInput final : public InputOf<T>, private Inner<Src> {
  using Own = ElementOf<Src>;
  using Wish = typename InputOf<T>::Wish;

 public:
  static constexpr bool is_bare = Inner<Src>::is_bare;

  /// Whether it holds an element. If not it is asked for one, which may also come later.
  PENSTOCK_INLINE bool ask() {
    if (!likely(!this->full_)) return true;
    if constexpr (is_bare) {
      const bool came =
          this->ask_for_one([this](Own&& element) PENSTOCK_INLINE_LAMBDA { this->fill(std::move(element)); });
      if (!came || !Lazy) look_for_end();
      return came;
    } else {
      this->wish_ = Wish::one;
      poll(Ack::more);
      return this->full_;
    }
  }

  /// Lets it emit its `quota` straight downstream, now and later, for as long as there is demand.
  PENSTOCK_INLINE void forward(auto& next) {
    if (!next.wants()) return;
    this->wish_ = Wish::forward;
    if constexpr (is_bare) {
      this->needs_poll_ = false;
      std::size_t left = this->quota;
      this->ask_stages(Ack::more, [&](Own&& element) PENSTOCK_INLINE_LAMBDA {
        const Ack answer = push_wanted(next, std::move(element));
        if (--left == 0) [[unlikely]] {
          left = next.link().stage().renew(*this);
          if (left == 0) return std::max(answer, Ack::pause);
        }
        return answer;
      });
      this->quota = left;
      this->wish_ = Wish::none;
      look_for_end();
    } else {
      next.share_demand([this] { poll(Ack::more); });
    }
  }

  /// Lets it run without a pause for as long as the fan-in uses each element at once, as if they arrived.
  void lead([[maybe_unused]] auto& next) {
    if constexpr (!is_bare) {
      if (this->full_ || !next.wants()) return;
      const Scoped in_front{leads_, true};
      next.share_demand([this] { ask(); });
    }
  }

  [[nodiscard]] bool pending() const { return !is_bare && AnyInput::pending(); }
  [[nodiscard]] PENSTOCK_INLINE bool spent() const { return !likely(!has_ended()) && !this->full_; }
  [[nodiscard]] PENSTOCK_INLINE bool has_ended() const {
    if constexpr (is_bare) return !likely(this->is_usual) && (this->done() || this->ended_);
    return this->ended_;
  }

  // For the stage.

  auto prepare(Materializer& materializer, const Src& source) {
    const std::uint32_t origins = materializer.run().origins();
    auto value = Inner<Src>::prepare(materializer, source);
    this->brings_elements = materializer.run().origins() != origins;
    return value;
  }
  using Inner<Src>::start;
  [[nodiscard]] const void* own_chain() const {
    if constexpr (is_bare)
      return this;
    else
      return static_cast<const Chain*>(this);
  }
  template <class HostLink>
  void attach_to([[maybe_unused]] HostLink& link) {
    if constexpr (!is_bare) {
      this->gate = &link;
      this->template deliver_by<Deliver<HostLink>>();
    }
  }
  void catch_up(bool demand) override {
    if (this->cancelled_) return stop();
    if (demand && this->wish_ == Wish::one && !is_bare) return void(ask());
    this->wish_ = Wish::none;
    this->needs_poll_ = false;
    if constexpr (is_bare) {
      Inner<Src>::poll(Ack::pause, [](Own&& /*never*/) { return Ack::pause; });
      look_for_end();
    } else {
      poll(Ack::pause);
    }
  }
  void stop() override {
    this->needs_poll_ = arriving_;
    arriving_ ? this->stir() : this->reset();
  }

  PENSTOCK_INLINE void look_for_end() {
    if (this->done()) [[unlikely]] {
      AnyInput::end(this->failure());
    }
  }

 private:
  void wake() noexcept override {
    Inner<Src>::wake();
    this->needs_poll_ = true;
    this->stir();
  }

  /// An element of a source that has links comes during a poll, or arrives from another chain.
  template <class HostLink>
  struct Deliver {
    PENSTOCK_INLINE Ack operator()(HostedChainOf<Own>& chain, Own&& element) const {
      SourceInput& input = static_cast<SourceInput&>(chain);
      auto& link = static_cast<HostLink&>(*chain.gate);
      if constexpr (std::remove_reference_t<decltype(link.stage())>::forwards) {
        const Ack answer = link.emit(std::move(element));
        if (--input.quota == 0) input.quota = link.stage().renew(input);
        if (answer == Ack::more && input.quota != 0) return answer;
      } else {
        input.fill(std::move(element));
      }
      input.wish_ = Wish::none;
      return chain.attended && !input.leads_ ? Ack::pause : input.arrived(link);
    }
  };

  PENSTOCK_INLINE Ack arrived(auto& link) {
    this->came();
    return link.stage().heeds(*this) ? have_heard(link) : Ack::pause;
  }

  [[gnu::noinline]] Ack have_heard(auto& link) {
    arriving_ = true;
    link.stage().react(link);
    arriving_ = false;
    if (this->wish_ != Wish::none && link.demand() == Ack::more) return Ack::more;
    this->wish_ = Wish::none;
    return Ack::pause;
  }

  PENSTOCK_INLINE void poll(Ack demand) {
    if (!arriving_ && (demand != Ack::more || !this->needs_no_poll())) poll_links(demand);
  }

  [[gnu::noinline]] void poll_links(Ack demand) {
    this->needs_poll_ = false;
    Inner<Src>::poll(demand);
    look_for_end();
    const bool unanswered = demand == Ack::more && this->wish_ != Wish::none && !this->ended_;
    if (unanswered && this->island->has_woken_besides(*this)) this->expect();
  }

  bool leads_ = false;
  bool arriving_ = false;  // its chain is on the stack
};

/// All that comes before a flow. Its elements are pushed, once the stage has answered that it wants one.
template <class T>
class UpstreamInput final : public InputOf<T> {
  using Wish = typename InputOf<T>::Wish;

 public:
  static constexpr bool is_bare = false;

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
  using AnyInput::expect;
  using InputOf<T>::fill;

  [[nodiscard]] bool has_ended() const { return this->ended_; }
  /// `came`, for one that is pending.
  void came_again() { this->came_ = true; }
  static const void* own_chain() { return nullptr; }
  PENSTOCK_INLINE void withdraw() { this->wish_ = Wish::none; }
  /// What upstream is told.
  PENSTOCK_INLINE Ack answer(bool demand) {
    if (demand && this->wish_ != Wish::none) return Ack::more;
    withdraw();
    this->all_->join_line(*this);
    return Ack::pause;
  }

  static void start(const Context& /*context*/, Drain /*drain*/) {}
  static void attach_to(auto& /*link*/) {}
  static void look_for_end() {}
  void catch_up(bool /*demand*/) override { this->needs_poll_ = false; }
  void stop() override {
    if (this->cancelled_) this->stir();
  }

 private:
  PENSTOCK_INLINE void wish_for(Wish wish) {
    if (std::exchange(this->wish_, wish) == Wish::none && !this->came_ && !this->ended_) [[unlikely]] {
      this->needs_poll_ = false;
      this->expect();
    }
  }
};

}  // namespace penstock::detail
