#pragma once

// What drives a playback. It is one stage of a stream on the host, which merges the inputs, moves the
// clock and runs the queries' actors. An event is played, or an alarm rung, only when they are at rest.

#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/time/event_clock.hpp>
#include <penstock/hot/detail/playback_input.hpp>
#include <penstock/hot/detail/serial_executor.hpp>
#include <penstock/hot/detail/topics.hpp>
#include <penstock/hot/playback_options.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

namespace penstock::detail {

class Conductor {
 public:
  Conductor(Engine& playback, const PlaybackOptions& options, std::function<void()> abort_queries);

  Topics& topics() { return topics_; }
  void add(std::unique_ptr<PlaybackInput> input);

  // The hooks of the stage.
  void prepare(Materializer& materializer);
  void start(Context& context);
  void persist(Archive& archive);
  /// Returns true once every query has ended. If not, the stage is woken when it can go on.
  bool advance(Context& context);
  /// Aborts the queries that are left.
  void close();

  [[nodiscard]] std::uint64_t played() const { return played_; }
  [[nodiscard]] std::exception_ptr failure() const { return topics_.ending().value_or(nullptr); }

  /// Whether an event of the input that is being polled has nothing to wait for.
  bool free_for(TimePoint time) {
    return time < horizon_ && time < clock_.next_alarm() && !actors_.has_work() && !clock_.is_held() &&
           topics_.carefree() && (time <= clock_.present || (flat_out() && !actors_.has_threads()));
  }
  /// Moves the clock to an event's time. Returns false if the event is to be skipped.
  bool admit(TimePoint time, const Late& late) {
    if (time < latest_ && !late.admit(latest_ - time)) return false;
    latest_ = std::max(latest_, time);
    clock_.move_to(time);
    waiting_since_.reset();
    ++played_;
    return true;
  }

 private:
  /// A moment on both clocks.
  struct Moment {
    TimePoint host;
    TimePoint event;
  };

  /// The time of the event that an input keeps, and the input's number.
  using Kept = std::pair<TimePoint, std::size_t>;

  [[nodiscard]] bool flat_out() const { return options_.speed == PlaybackOptions::flat_out; }

  // Each of these returns false if there is nothing to do but wait.
  bool step(Context& context);
  bool read_inputs(Context& context);
  bool move_on(Context& context);
  /// Tells the shards of the queries how far the time has got. Returns whether that is news.
  bool send_mark();

  [[nodiscard]] TimePoint horizon_for(const PlaybackInput& polled) const;
  /// Of the events that are kept; `TimePoint::max()` if there is none.
  [[nodiscard]] TimePoint earliest_time() const;
  void play_earliest();
  bool may_move_to(TimePoint time, bool in_real_time, Context& context);
  void drop_inputs();
  void end_inputs(const std::exception_ptr& error);

  Engine& playback_;
  SerialExecutor& actors_;
  EventClock& clock_;
  PlaybackOptions options_;
  std::function<void()> abort_queries_;
  Topics topics_;
  std::vector<std::unique_ptr<PlaybackInput>> inputs_;
  std::priority_queue<Kept, std::vector<Kept>, std::greater<>> kept_;
  std::vector<std::size_t> to_read_;      // the inputs that keep no event, and may have more
  TimePoint horizon_ = TimePoint::min();  // no other input has, or may yet have, an earlier event
  TimePoint latest_ = TimePoint::min();   // an earlier event is late
  TimePoint marked_ = TimePoint::min();
  std::optional<Moment> began_;
  std::optional<Moment> waiting_since_;  // for the outside world
  std::uint64_t played_ = 0;
  std::optional<TimePoint> saved_latest_;
  bool closed_ = false;
};

}  // namespace penstock::detail
