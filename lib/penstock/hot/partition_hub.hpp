#pragma once

#include <penstock/core/fifo.hpp>
#include <penstock/core/log.hpp>
#include <penstock/hot/detail/hub_stages.hpp>
#include <penstock/hot/detail/partition_waits.hpp>

#include <algorithm>
#include <atomic>
#include <concepts>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace penstock {

namespace detail {

/// Where the consumers of a partition hub, each with a hub of its own, wait to be taken on, and leave
/// what they have not read.
template <class T>
struct PartitionDoor {
  struct Consumer {
    std::shared_ptr<Hub<T>> hub;
    std::unique_ptr<HubFeeder> feeder;
  };

  std::mutex mutex;
  std::vector<Consumer> arrivals;
  std::atomic<bool> knocked{false};  // by one that has come or gone
  std::atomic<bool> closing{false};  // upstream has completed, and the producer waits until all is read
  Fifo<T> unread;                    // for the producer; after its ending, for any consumer
  std::optional<std::exception_ptr> ending;
  Waker waker;
  PartitionWaits waits;
};

template <class T>
class FromPartition : public FromHub<T, true> {
 public:
  FromPartition(std::shared_ptr<PartitionDoor<T>> door, const HotOptions& options)
      : FromHub<T, true>(std::make_shared<Hub<T>>(Audience::sole, options, usual_hub_buffer)),
        door_(std::move(door)) {}
  FromPartition(FromPartition&&) noexcept = default;
  // A stage that never started is not told of its end.
  ~FromPartition() {
    if (door_ && this->reader_) hand_back();
  }

  void materialize(Materializer& materializer) {
    FromHub<T, true>::materialize(materializer);
    const std::lock_guard lock{door_->mutex};
    if (door_->ending) return this->hub_->close(*door_->ending);
    door_->arrivals.push_back({this->hub_, std::make_unique<HubFeeder>(this->hub_, HubFeeder::ends_the_hub)});
    door_->knocked = true;
    door_->waker.wake();
  }
  void start(Context& context) {
    context_ = &context;
    FromHub<T, true>::start(context);
    door_->waits.join(context, *this->hub_);
  }
  void end(const std::exception_ptr& cause) {
    if (context_ != nullptr) door_->waits.leave(*context_);
    hand_back();
    FromHub<T, true>::end(cause);
  }

  Ack ready(auto& next) {
    if (this->emit(next)) return emit_left_over(next) ? next.fail(this->reader_->failure()) : Ack::pause;
    if (door_->closing && !this->hub_->has_unread()) {
      const std::lock_guard lock{door_->mutex};
      door_->waker.wake();
    }
    return Ack::pause;
  }
  // After a knock, the producer may have more to deal.
  [[nodiscard]] Supply supply() const {
    if (context_ == nullptr || !door_ || door_->knocked) return {};
    return this->reader_->wants() ? door_->waits.supply(*context_) : this->reader_->supply();
  }

 private:
  /// Emits what the producer had no consumer for when it ended. Returns whether that is all out.
  bool emit_left_over(auto& next) {
    for (;;) {
      std::unique_lock lock{door_->mutex};
      if (door_->unread.empty()) return true;
      if (!next.wants()) return false;
      T element = door_->unread.pop();
      lock.unlock();
      next.push(std::move(element));
    }
  }

  // Under one lock, so that the producer gets the elements when it finds the consumer gone.
  void hand_back() noexcept try {
    const auto door = std::move(door_);
    const std::lock_guard lock{door->mutex};
    if (door->ending) return;
    door->knocked = true;
    door->waker.wake();
    this->hub_->close(nullptr);
    this->hub_->take_rest(this->reader_->next, door->unread);
  } catch (...) {
    log_exception("a consumer of sink::partition_hub could not hand back what it had not read: ");
  }

  std::shared_ptr<PartitionDoor<T>> door_;
  const Context* context_ = nullptr;
};

template <class In, class F>
class IntoPartitions : public Stage<In, void> {
  using Consumer = typename PartitionDoor<In>::Consumer;

  static constexpr const char* stops_marks = hands_to_other_runs;

 public:
  IntoPartitions(F choose, const HubOptions& options, Where where)
      : choose_(std::move(choose)), options_(options), where_(where) {}
  IntoPartitions(IntoPartitions&&) = default;  // NOLINT(performance-noexcept-move-constructor): as `F` is
  ~IntoPartitions() {
    if (door_) shut(std::make_exception_ptr(Aborted{"the stream into sink::partition_hub never started"}));
  }

  Source<In> materialize(Materializer& /*materializer*/) {
    return source::make<FromPartition<In>>({"sink::partition_hub", where_}, door_,
                                           HotOptions{.buffer = options_.buffer});
  }
  void start(Context& context) {
    context_ = &context;
    const std::lock_guard lock{door_->mutex};
    door_->waker = context.waker();
  }
  void end(const std::exception_ptr& cause) { shut(true_ending(*context_, cause)); }

  Ack push(In&& element, auto& next) {
    if (door_->knocked.load(std::memory_order_relaxed)) call_the_roll();
    if (!consumers_.empty() && returned_.empty()) {
      target_ = chosen_for(element);
      if (target_->hub->write(element, nullptr) == HubWrite::done) return Ack::more;
      held_.emplace(std::move(element));
    } else {
      returned_.push(std::move(element));
    }
    return ready(next);
  }
  void complete(auto& /*next*/) { door_->closing = upstream_ended_ = true; }
  void fail(const std::exception_ptr& /*error*/, auto& /*next*/) { upstream_ended_ = true; }

  // An element is not safe until it is read: its consumer may yet leave. One that has left has nothing
  // unread, but has knocked by then.
  [[nodiscard]] bool holding() const {
    if (!upstream_ended_) return held_ || !returned_.empty();
    const auto is_behind = [](const auto& consumer) { return consumer->hub->has_unread(); };
    return (door_->closing && std::ranges::any_of(consumers_, is_behind)) || door_->knocked ||
           (!consumers_.empty() && (held_ || !returned_.empty()));
  }

  Ack ready(auto& next) {
    door_->waits.end_wait();
    for (;;) {
      if (door_->knocked.load(std::memory_order_relaxed)) call_the_roll();
      if (consumers_.size() < options_.wait_for.value || consumers_.empty()) return Ack::pause;
      options_.wait_for = 0;
      if (!held_ && returned_.empty()) {
        if (door_->closing) door_->waits.wait_until_all_is_read();
        return Ack::more;
      }
      try {
        if (!held_) target_ = chosen_for(held_.emplace(returned_.pop()));
      } catch (...) {
        held_.reset();
        if (next.context().supervise(std::current_exception()) == Directive::stop) throw;
        continue;
      }
      if (target_->feeder->ready(*context_) == Ack::pause) {
        door_->waits.wait_for_room(*target_->hub);
        return Ack::pause;
      }
      if (target_->hub->write(*held_, nullptr) == HubWrite::done) held_.reset();
    }
  }

 private:
  Consumer* chosen_for(const In& element) {
    const auto index = std::invoke(choose_, consumers_.size(), element);
    if (static_cast<std::uintmax_t>(index) >= consumers_.size()) {
      throw Error{"sink::partition_hub was told to use consumer " + std::to_string(index) + " of " +
                  std::to_string(consumers_.size()) + " (they count from 0)"};
    }
    return consumers_[static_cast<std::size_t>(index)].get();
  }

  /// Takes on the consumers that have come, and forgets those that have gone. What they had not read is
  /// older than what waits here, and so goes first.
  void call_the_roll() {
    const std::lock_guard lock{door_->mutex};
    door_->knocked = false;
    for (Consumer& arrival : door_->arrivals) {
      consumers_.push_back(std::make_unique<Consumer>(std::move(arrival)));
    }
    door_->arrivals.clear();
    if (held_ && target_->hub->closed()) {
      door_->unread.push(std::move(*held_));
      held_.reset();
    }
    std::erase_if(consumers_, [](const auto& consumer) { return consumer->hub->closed(); });
    if (door_->unread.empty()) return;
    while (!returned_.empty()) door_->unread.push(returned_.pop());
    returned_ = std::move(door_->unread);
  }

  void shut(const std::exception_ptr& ending) {
    const auto door = std::move(door_);
    door->waits.end_wait();
    const std::lock_guard lock{door->mutex};
    door->ending = ending;
    door->waker = {};
    // Only a failure ends it with both consumers and elements to deal, and then those go to nobody.
    if (!consumers_.empty()) returned_.clear();
    std::swap(door->unread, returned_);
    for (const auto& consumer : consumers_) consumer->feeder->end(ending);
    for (const Consumer& arrival : std::exchange(door->arrivals, {})) arrival.feeder->end(ending);
  }

  F choose_;
  HubOptions options_;
  Where where_;
  std::shared_ptr<PartitionDoor<In>> door_ = std::make_shared<PartitionDoor<In>>();
  Context* context_ = nullptr;
  std::vector<std::unique_ptr<Consumer>> consumers_;
  std::optional<In> held_;      // until its consumer has room
  Consumer* target_ = nullptr;  // of the held element
  Fifo<In> returned_;           // those whose consumer has yet to be chosen
  bool upstream_ended_ = false;
};

template <class In, bool Aloud, class F>
auto needs(Generic<IntoPartitions, F>* /*stage*/) {
  PENSTOCK_NEED_FUNCTION("sink::partition_hub", "the function", "(number of consumers, element)", F,
                         std::size_t, const In&)
  PENSTOCK_NEED("sink::partition_hub: the function must return the index of a consumer",
                std::integral<ResultOf<F, std::size_t, const In&>>)
  return Met{};
}

}  // namespace detail

namespace sink {

/// Gives a `Source` that any number of consumers can run, and leave. Each element goes to the one whose
/// index `choose(consumers, element)` gives, counting from 0 in the order in which they joined. It may
/// keep state, and is asked again for each element that a consumer leaves unread.
///
///     source::from_materializer([](Materializer& materializer) {
///       const auto by_turns = [](std::size_t consumers, int x) { return x % consumers; };
///       const auto hub = (source::iota(0, 4) | sink::partition_hub(by_turns, {.wait_for = 2}))
///                            .run(materializer.engine());
///       return hub | flow::zip_with(hub, std::plus{});
///     })   // 1 5
///
/// Backpressures  while the chosen consumer is full or there is none, and until there have been `wait_for`
/// Completes      when upstream has and all is read, or no consumer is left: later ones then get the rest
/// Cancels        if `choose` throws, or gives an index that no consumer has
/// Holds          `buffer` elements for each consumer, and one more
/// Pekko          PartitionHub.sink, PartitionHub.statefulSink
template <std::move_constructible F>
auto partition_hub(F choose, const HubOptions& options = {}, Where where = Where::current()) {
  detail::check_hub({.buffer = options.buffer});
  return flow::make<detail::IntoPartitions, F>({"sink::partition_hub", where}, std::move(choose), options,
                                               where)
      .to(Blueprint{detail::ResultPart{}});
}

}  // namespace sink
}  // namespace penstock
