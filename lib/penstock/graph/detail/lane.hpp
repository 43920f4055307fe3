#pragma once

// The edge between two chains of one island. Unlike a `Feed`, it is known to stay in one island, so
// its writer calls straight into the reader's chain whenever that is waiting for an element.

#include <penstock/core/operator.hpp>
#include <penstock/graph/detail/exit.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace penstock::detail {

class AnyLane;

/// An input of a junction, to which the lane at the head of its chain makes itself known.
class LaneFed {
 public:
  /// Takes the element that the lane offers, if the junction can do so although it is busy with
  /// another input.
  virtual void cut_in() noexcept {}

  std::shared_ptr<AnyLane> lane;  // null if its chain begins otherwise

 protected:
  ~LaneFed() = default;
};

/// A lane, as far as it does not depend on types. It has a slot for one element.
class AnyLane {
 public:
  enum class Slot : unsigned char {
    empty,
    offered,  // by a writer that is still in its `push`, and will look at the demand afterwards
    full,
  };
  /// What the reader's chain is doing. From `asked` on, its last answer was `more`.
  enum class Reader : unsigned char {
    away,      // it has no demand, or will say so itself
    taking,    // the writer is pushing to it
    asked,     // it must be polled for an element
    standing,  // it is at rest, and has been asked since the writer's poll began
    pulling,   // it is having the writer polled
  };

  virtual ~AnyLane() = default;

  /// Both ends call it as they are built, which makes their places one island.
  void place_end(Materializer& materializer);

  [[nodiscard]] bool full() const { return slot != Slot::empty; }
  [[nodiscard]] bool wanted() const { return slot == Slot::empty && state >= Reader::asked; }
  [[nodiscard]] bool may_yet_want() const { return !stopped && !wanted(); }
  [[nodiscard]] bool is_pulled() const { return state == Reader::pulling; }
  [[nodiscard]] bool is_pulled_by_junction() const { return is_pulled() && input != nullptr; }

  // For the writer.

  /// At each `ready`. A reader at rest may have been woken since it answered, so it is asked anew.
  void begin_poll() {
    if (state == Reader::standing) state = Reader::asked;
  }
  /// Has the reader take the element that is offered, if one is, as soon as it can. Returns whether
  /// another is wanted.
  bool hand_over() noexcept;
  /// The same, but only by asking the reader's chain.
  void leave() noexcept;
  /// Pushes the element that is offered down the reader's chain, which has asked for it.
  PENSTOCK_INLINE void emit() noexcept {
    push_with([this] { return push_offered(); });
    slot = Slot::empty;
  }
  /// No more will be put. The reader is told after the element in the slot.
  void close(const std::exception_ptr& error) noexcept;

  // For the reader.

  static void start_reading(const std::shared_ptr<AnyLane>& lane, Chain& chain);
  /// Tells the writer of demand, and returns whether any is left. Only new demand is passed on, or
  /// the lanes of a cycle would wake one another for ever.
  bool pull() noexcept;
  /// The reader's `ready` is over.
  void rest(bool wants) noexcept;
  /// No more will be taken.
  void stop(const std::exception_ptr& why) noexcept;

  Chain* writer = nullptr;
  Chain* reader = nullptr;
  LaneFed* input = nullptr;    // if the reader's chain is one
  std::exception_ptr failure;  // once closed
  std::exception_ptr cause;    // once stopped
  Slot slot = Slot::empty;
  Reader state = Reader::away;
  bool closed = false;
  bool stopped = false;

 protected:
  /// Counts the chains that writers have entered inside one another, so that the stack stays bounded.
  struct Entered {
    static constexpr unsigned most = 32;
    static inline constinit thread_local unsigned now = 0;

    Entered() { ++now; }
    Entered(const Entered&) = delete;
    ~Entered() { --now; }
  };

  /// Whether the reader's chain can be entered without being asked.
  [[nodiscard]] bool is_waiting() const { return state >= Reader::standing && Entered::now < Entered::most; }
  /// Calls `push`, which enters the reader's chain, and heeds the answer.
  PENSTOCK_INLINE void push_with(auto push) noexcept {
    const Reader before = std::exchange(state, Reader::taking);
    const Ack answer = push();
    state = before;
    if (answer != Ack::more) [[unlikely]] {
      refused(answer);
    }
  }

 private:
  /// Pushes the element in the slot, and destroys it.
  virtual Ack push_offered() noexcept = 0;
  void refused(Ack answer) noexcept;

  std::optional<Materializer::Place> place_;
};

template <class T>
class Lane final : public AnyLane {
 public:
  Lane() {}
  ~Lane() override {
    if (full()) clear();
  }

  /// Offers an element, in place of any in the slot. `hand_over` or `leave` must follow.
  template <class U>
  void put(U&& element) {
    if (!std::is_trivially_destructible_v<T> && full()) clear();
    std::construct_at(std::addressof(element_), std::forward<U>(element));
    slot = Slot::offered;
  }

  /// `put` and `hand_over`, but past the slot if the reader is waiting.
  PENSTOCK_INLINE void give(T&& element) {
    if (is_waiting()) {
      const Entered entered;
      push(std::move(element));
    } else {
      put(std::move(element));
      hand_over();
    }
  }

  /// For a reader that is waiting.
  PENSTOCK_INLINE void push(T&& element) noexcept {
    push_with([&] { return exit->push(std::move(element)); });
  }

  T take() {
    T element = std::move(element_);
    clear();
    state = Reader::away;
    return element;
  }

  Seam<T>* exit = nullptr;  // what follows the reader

 private:
  Ack push_offered() noexcept override {
    const Ack answer = exit->push(std::move(element_));
    std::destroy_at(std::addressof(element_));
    return answer;
  }

  void clear() {
    std::destroy_at(std::addressof(element_));
    slot = Slot::empty;
  }

  union {
    T element_;  // alive while the lane is full
  };
};

/// The link after the reader of a lane, through which the writer pushes too.
template <class T>
class LaneExit {
 public:
  LaneExit(std::shared_ptr<Lane<T>> lane, Seam<T> next) : lane_(std::move(lane)), next_(std::move(next)) {}

  void start(Chain& chain) noexcept {
    lane_->exit = &next_;
    next_.start(chain);
  }
  Ack ready() noexcept {
    if (lane_->state == AnyLane::Reader::taking) [[unlikely]] {  // a lane further down has hurried the chain
      lane_->reader->wake();
      return Ack::pause;
    }
    lane_->begin_poll();
    return next_.ready();
  }
  Ack push(T&& element) noexcept { return next_.push(std::move(element)); }
  void close(const std::exception_ptr& error) noexcept { next_.close(error); }
  void list_in(IslandState& island) const { next_.list_in(island); }

 private:
  std::shared_ptr<Lane<T>> lane_;
  Seam<T> next_;
};

/// The source that emits what is put in a lane.
template <class T>
class LaneReader : public Stage<void, T> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;

  explicit LaneReader(std::shared_ptr<Lane<T>> lane) : lane_(std::move(lane)) {}
  LaneReader(LaneReader&&) noexcept = default;
  ~LaneReader() {
    if (lane_) lane_->stop(nullptr);  // matters if it never started
  }

  LaneExit<T> exit_to(auto next) const { return {lane_, Seam<T>(std::move(next))}; }
  void materialize(Materializer& materializer) { lane_->place_end(materializer); }
  void start(Context& context) { AnyLane::start_reading(lane_, context.chain()); }
  void end(const std::exception_ptr& cause) { lane_->stop(cause); }

  Ack ready(auto& next) {
    Lane<T>& lane = *lane_;
    if (lane.state == AnyLane::Reader::taking) return Ack::pause;
    bool wants = next.wants() && !lane.stopped;  // `next` does not hear the answers to the writer's pushes
    while (wants) {
      if (!lane.full()) wants = lane.pull();
      if (!lane.full() || !wants) break;
      wants = next.push(lane.take()) == Ack::more;
      if (wants && next.context().keep_going()) continue;
      if (lane.writer != nullptr) lane.writer->wake();
      break;
    }
    if (lane.stopped) {
      next.ask_again();
      return Ack::pause;
    }
    lane.rest(wants);
    return lane.closed && !lane.full() ? next.fail(lane.failure) : Ack::pause;
  }

 private:
  std::shared_ptr<Lane<T>> lane_;
};

template <class T>
auto lane_source(const Label& label, std::shared_ptr<Lane<T>> lane) {
  return with_exit(stage_part<false, true, Fixed<LaneReader<T>>>(label, std::move(lane)));
}

}  // namespace penstock::detail
