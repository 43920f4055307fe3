#pragma once

#include <penstock/hot/detail/hub.hpp>

#include <cstddef>
#include <exception>
#include <list>
#include <memory>

namespace penstock::detail {

class HubReader;

/// The readers of one hub in one island. They share one hold, and none gets an element before all
/// have had the one before it. Each is offered it in turn, in the order in which they joined; one
/// that has no demand then takes it later. Only that island touches this.
struct Lockstep {
  using Members = std::list<HubReader*>;

  /// Where a reader begins that the island makes now.
  [[nodiscard]] HubPosition present() const;

  const void* key = nullptr;
  Members members;
  Members::iterator turn = members.end();  ///< at the end once all have had theirs
  HubPosition floor = 0;                   ///< the next element of the hindmost
  std::size_t at_floor = 0;
  HubPosition held = 0;
  HubPosition known_tail = 0;
  std::size_t last_find = 0;  ///< how far that moved when it was last looked up
  const HubReader* emitting = nullptr;
  bool suspected = false;
};

/// One subscriber's position in a hub. It counts from when it is made, so that nothing is missed
/// between `run` and the start of the stream.
class HubReader {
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

  HubPosition next = 0;  ///< the element that is being emitted, or else the next one
  HubPosition limit = 0;

 private:
  void keep_distance() const;
  void give_turn(Lockstep::Members::iterator from);
  void begin_round();
  void move_hold();
  void stop_emitting();

  std::shared_ptr<AnyHub> hub_;
  Context* context_ = nullptr;
  Lockstep* group_ = nullptr;
  Lockstep::Members::iterator place_;
  const HubReader* outer_emitting_ = nullptr;
  Sleepers::Place sleep_;
  bool left_ = false;
};

}  // namespace penstock::detail
