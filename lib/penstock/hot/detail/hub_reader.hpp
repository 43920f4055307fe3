#pragma once

#include <penstock/core/protocol/link_state.hpp>
#include <penstock/core/support/intrusive_list.hpp>
#include <penstock/hot/detail/hub.hpp>

#include <exception>
#include <memory>

namespace penstock::detail {

struct Lockstep;

/// One subscriber's position in a hub. It counts from when it is made, so that nothing is missed
/// between `run` and the start of the stream.
class HubReader : public Listed<HubReader> {
 public:
  enum class Turn : unsigned char { wait, emit, end };

  HubReader(std::shared_ptr<AnyHub> hub, const Clock& clock);
  HubReader(const HubReader&) = delete;
  HubReader& operator=(const HubReader&) = delete;
  ~HubReader() { leave(nullptr); }

  /// Joins the other readers of the stage's island.
  void start(Context& context);
  void leave(const std::exception_ptr& cause);

  /// After `emit`, emit from `next` for as long as that is below `limit`, and call `finish_turn`.
  /// After `wait`, the stage is woken when it may go on, unless it lacked demand.
  Turn begin_turn(bool wanted);
  void finish_turn(HubPosition reached);
  /// After `end`: null if the hub completed.
  [[nodiscard]] const std::exception_ptr& failure() const { return hub_->failure_; }
  /// Whether it had demand at its last turn.
  [[nodiscard]] bool wants() const { return wants_; }
  /// While its run is at rest: the reader in that run which keeps elements from this one.
  [[nodiscard]] Supply supply() const;

  HubPosition next = 0;  ///< the element that is being emitted, or else the next one
  HubPosition limit = 0;
  HubPosition last_until = 0;  ///< it is the last to need the elements below this, and may move them out

 private:
  [[nodiscard]] const Lockstep* held_up_by() const;
  [[nodiscard]] HubPosition end_of_batch(HubPosition from) const;
  /// Looks up the tail. If there is nothing new, the stage is woken when there is.
  Turn look();
  void keep_distance() const;
  void give_turn(HubReader* from);
  void begin_round();
  void catch_hold_up();
  void move_hold();
  void see_who_follows();
  void stop_emitting();

  std::shared_ptr<AnyHub> hub_;
  Context* context_ = nullptr;
  Lockstep* group_ = nullptr;
  Holds::iterator hold_;  // its own, until it joins a group
  const HubReader* outer_emitting_ = nullptr;
  Sleepers::Place sleep_;
  bool left_ = false;
  bool wants_ = true;
};

}  // namespace penstock::detail
