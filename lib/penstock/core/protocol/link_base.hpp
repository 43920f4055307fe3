#pragma once

#include <penstock/core/context.hpp>
#include <penstock/core/marks/stage_table.hpp>
#include <penstock/core/protocol/seam.hpp>
#include <penstock/core/protocol/spill.hpp>

#include <cstddef>
#include <exception>
#include <optional>
#include <span>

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
  void stop_taking() noexcept;
  /// Downstream's last answer, for a link that takes arrivals.
  [[nodiscard]] Ack& demand() { return demand_; }
  /// Whether an element that it has been given, or asked for, is with another thread. Event time waits for
  /// that, except in a sink that has room for more, where it holds nothing up.
  [[nodiscard]] bool works_outside() const;
  [[nodiscard]] bool is_waiting_sink() const { return role_ == Role::sink && chain_->watch_outside_work(); }

  [[nodiscard]] bool holds_output() const { return holding(); }

  /// `from` is the chain inside the stage that the mark has come out of, or null if it is from upstream.
  void take_mark(Mark mark, const Chain* from) noexcept;
  /// Has `feed`, which the stage writes to, get its marks.
  void add_feed(FeedLine& feed);
  void remove_feed(FeedLine& feed) noexcept;
  /// Makes it a source of marks. A stage that says `acknowledges_on_demand`, or is no source, calls this
  /// itself.
  void begin_acknowledging() noexcept;
  /// Those of the marks that have come by.
  [[nodiscard]] std::span<const std::shared_ptr<Acknowledgements>> acknowledging_sources() const;
  /// Restores the stage, and has it saved. Legal if the materializer has a `saver`.
  void enlist(const Materializer& materializer);
  /// The stage runs a saved source that has no link, and so has to stand still in its place.
  void note_bare_source();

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

  struct Parts {
    AnyStagePointer stage;
    LinkBase* next;  ///< null at the end of the chain
  };

  [[nodiscard]] virtual Parts parts() = 0;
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
    set_spilled(true);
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

  /// After a hook, while it `has_marks_`. Returns what upstream is told in place of `answer`.
  Ack review_marks(Ack answer, bool after_push) noexcept;
  /// Whether the stage is to hear of upstream's ending only once it has committed.
  bool defers_ending(const std::exception_ptr& error) noexcept;
  std::optional<std::exception_ptr> take_deferred_ending() noexcept;

  /// For `start`, if it `is_saved`. Returns false if the stage had ended before the save, and so does not
  /// start.
  bool join_saves() noexcept;
  /// For a link that `is_saved`: whether it must not be polled now. `answer` is what it tells its island
  /// then.
  bool stands_still(Ack demand, Ack& answer) noexcept;

  // For a catch block.
  Ack threw() noexcept;
  Ack threw_on_element(Ack demand, bool finished) noexcept;
  void threw_at_end() const noexcept;

  Phase phase_ = Phase::open;
  Ack demand_ = Ack::pause;  // downstream's last answer, kept for a stage that can hold output
  bool spilled_ = false;
  bool has_marks_ = false;  // its `LinkMarks` have work to do
  bool ends_soon_ : 1 = false;
  bool out_of_memory_ : 1 = false;  // when it was to keep a failure
  bool takes_more_ : 1 = false;     // it is a sink that can hold elements, and has asked for another

 private:
  friend LinkMarks;

  [[nodiscard]] bool has_stage() const { return phase_ < Phase::flushing; }
  [[nodiscard]] LinkMarks* marks() const { return extras_ ? extras_->marks.get() : nullptr; }
  LinkMarks& make_marks();
  void set_spilled(bool spilled) noexcept;
  void end_marks() noexcept;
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
