#pragma once

#include <penstock/core/operator.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <utility>

namespace penstock::detail {

/// A slot for one element between two chains of one island, as far as it does not depend on types.
/// Each end has the other's chain asked at once where it can, which spares the island's queue.
class AnyLane {
 public:
  /// Both ends call it as they are built, which makes their places one island.
  void place_end(Materializer& materializer);
  /// No more will be put. The reader is told after the element in the slot.
  void close(const std::exception_ptr& error) noexcept;
  /// No more will be taken.
  void stop(const std::exception_ptr& why) noexcept;

  /// Has the element in the slot emitted now if the reader is waiting in `pull`, so that the writer
  /// can go on without being asked again.
  void hand_over() {
    if (puller_ != nullptr && full) emit_(*this, puller_);
  }

  Chain* writer = nullptr;
  Chain* reader = nullptr;
  std::exception_ptr failure;  // once closed
  std::exception_ptr cause;    // once stopped
  bool full = false;
  bool wanted = false;  // the slot is empty, and the reader had demand when it was last asked
  bool closed = false;
  bool stopped = false;
  bool shared = false;  // it competes with other lanes for elements, so it waits for its turn

 protected:
  void* puller_ = nullptr;  // the reader's `next`, while it waits in `pull`
  void (*emit_)(AnyLane&, void*) = nullptr;

 private:
  std::optional<Materializer::Place> place_;
};

template <class T>
class Lane : public AnyLane {
 public:
  template <class U>
  void put(U&& element) {
    slot_.emplace(std::forward<U>(element));
    full = true;
    if (std::exchange(wanted, false) && puller_ == nullptr) reader->hurry();
  }

  /// Tells the writer of the reader's demand. Only new demand is passed on, or the lanes of a cycle
  /// would wake one another for ever.
  template <class Next>
  void pull(Next& next) {
    if (std::exchange(wanted, true) || writer == nullptr) return;
    if (shared) return writer->wake();
    puller_ = &next;
    emit_ = [](AnyLane& self, void* to) {
      Next& out = *static_cast<Next*>(to);
      if (out.wants()) self.wanted = out.push(static_cast<Lane&>(self).take()) == Ack::more;
    };
    writer->hurry();
    puller_ = nullptr;
  }

  T take() {
    T element = std::move(*slot_);
    slot_.reset();
    full = false;
    return element;
  }

 private:
  std::optional<T> slot_;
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

  void materialize(Materializer& materializer) { lane_->place_end(materializer); }
  void start(Context& context) { lane_->reader = &context.chain(); }
  void end(const std::exception_ptr& cause) { lane_->stop(cause); }

  Ack ready(auto& next) {
    Lane<T>& lane = *lane_;
    while (next.wants()) {
      if (!lane.full) lane.pull(next);
      if (!lane.full || !next.wants()) break;
      next.push(lane.take());
      if (next.wants() && next.context().keep_going()) continue;
      if (lane.writer != nullptr) lane.writer->wake();
      break;
    }
    if (!next.wants()) lane.wanted = false;
    return lane.closed && !lane.full ? next.fail(lane.failure) : Ack::pause;
  }

 private:
  std::shared_ptr<Lane<T>> lane_;
};

template <class T>
auto lane_source(const Label& label, std::shared_ptr<Lane<T>> lane) {
  return source::make<LaneReader<T>>(label, std::move(lane));
}

}  // namespace penstock::detail
