#pragma once

#include <penstock/core/context.hpp>
#include <penstock/core/protocol/seam.hpp>
#include <penstock/core/protocol/spill.hpp>

#include <cstddef>
#include <exception>

namespace penstock::detail {

/// How a link ends, and all else that is rare and the same for every stage, compiled once.
class LinkBase : public Context {
 public:
  /// How many elements a stage may push without demand.
  static constexpr std::size_t spill_limit = 1024;
  [[noreturn]] static void throw_too_many_pushes();

  /// Makes `error` the stage's own failure; null forgets a failure.
  void blame(std::exception_ptr error) noexcept;
  /// The stage wants no more from upstream, but still holds output.
  void stop_taking() noexcept { phase_ = Phase::closing; }
  /// Downstream's last answer, for a link that takes arrivals.
  [[nodiscard]] Ack& demand() { return demand_; }
  /// Whether an element that it has been given, or asked for, is with another thread. Event time waits for
  /// that.
  [[nodiscard]] bool works_outside() const;
  [[nodiscard]] bool is_waiting_sink() const { return role_ == Role::sink && chain_->waits_for_outside(); }

  /// Such a link's bit in `Chain::active`.
  [[nodiscard]] std::uint16_t bit() const { return bit_; }

 protected:
  enum class Phase : unsigned char {
    open,      // takes elements
    closing,   // upstream has gone, and the stage still holds output
    flushing,  // the stage has gone, and elements that it pushed early still wait
    ended,
  };

  enum class Role : unsigned char { other, finite_source, sink };

  LinkBase(const Label& label, const std::shared_ptr<const Attributes>& attributes, bool can_hold, Role role);
  LinkBase(LinkBase&&) noexcept = default;
  ~LinkBase() = default;

  [[nodiscard]] virtual bool holding() const = 0;
  virtual void restart_stage() = 0;
  /// Tells the stage that it has ended, and destroys it.
  virtual void end_stage(const std::exception_ptr& cause) noexcept = 0;
  virtual void close_next(const std::exception_ptr& error) noexcept = 0;

  /// What upstream is told. Only a stage that can hold output may ask for more than downstream does.
  PENSTOCK_INLINE Ack pass_on(Ack answer, Ack demand, bool can_hold) {
    if (can_hold || demand != Ack::more) demand_ = demand;
    return can_hold || answer > demand ? answer : demand;
  }
  /// What upstream is told after `ready`.
  Ack conclude(Ack answer, Ack demand, bool can_hold, bool unusual = false, bool finished = false) noexcept {
    const bool usual = !unusual && phase_ == Phase::open && answer != Ack::stop && demand != Ack::stop;
    return usual ? pass_on(answer, demand, can_hold) : settle(answer, demand, finished);
  }

  /// Keeps an element that was pushed without demand, for `push(next, element)` later.
  template <class T>
  [[gnu::noinline, gnu::cold]] void keep_for_later(T element, void* next, typename SpillOf<T>::Push push) {
    std::unique_ptr<Spill>& spill = extras().spill;
    if (!spill) spill.reset(new SpillOf<T>{next, push});
    if (spill->size() == spill_limit) throw_too_many_pushes();
    static_cast<SpillOf<T>&>(*spill).elements.push(std::move(element));
    spilled_ = true;
    chain_->plain = false;
  }

  /// Whether `ready` can go straight to the stage.
  [[nodiscard]] bool undisturbed(Ack demand) const {
    return phase_ <= Phase::closing && demand != Ack::stop && !spilled_;
  }
  /// Does what `ready` must when it cannot. Returns true, with the demand that is left, if the
  /// stage can be asked after all; else `demand` becomes the answer to upstream.
  bool catch_up(Ack& demand) noexcept;
  /// Upstream has ended. Returns whether the stage is to be told, with the demand that is left.
  bool begin_closing(Ack& demand, const std::exception_ptr& error) noexcept;
  /// Acts on what a hook has answered and done, and returns what upstream is told.
  Ack settle(Ack answer, Ack demand, bool finished) noexcept;
  /// The stage has ended. Downstream is told once it has had every element.
  Ack finish() noexcept;
  void pass_ending_on(const std::exception_ptr& error) noexcept;
  void release(const std::exception_ptr& cause) noexcept;

  void add_to(IslandState& island, bool can_pause, bool is_boundary) const;

  /// The stage has ended while one of its inner sources is on the stack. The next call finishes it.
  void end_soon() noexcept;

  // For a catch block.
  Ack threw() noexcept;
  Ack threw_on_element(Ack demand, bool finished) noexcept;
  void threw_at_end() const noexcept;

  Phase phase_ = Phase::open;
  Ack demand_ = Ack::pause;  // downstream's last answer, kept for a stage that can hold output
  bool spilled_ = false;
  bool ends_soon_ : 1 = false;
  bool out_of_memory_ : 1 = false;  // when it was to keep a failure

 private:
  void keep(std::exception_ptr error) noexcept;
  Ack cancelled() noexcept;
  Ack flush(Ack demand) noexcept;

  bool : 0;  // these have a byte to themselves
  Role role_ : 2;
  bool can_hold_ : 1;
  bool has_attributes_ : 1;  // if so `extras_` never changes, and any thread may read it

 protected:
  std::uint16_t bit_ = 0;
};

}  // namespace penstock::detail
