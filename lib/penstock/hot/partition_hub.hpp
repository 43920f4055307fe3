#pragma once

#include <penstock/hot/detail/hub_stages.hpp>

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

/// Where the consumers of a partition hub, each with a hub of its own, wait to be taken on.
template <class T>
struct PartitionDoor {
  struct Consumer {
    std::shared_ptr<Hub<T>> hub;
    std::unique_ptr<HubFeeder> feeder;
  };

  std::mutex mutex;
  std::vector<Consumer> arrivals;
  std::atomic<bool> knocked{false};  // by one that has come or gone
  std::optional<std::exception_ptr> ending;
  Waker waker;
};

template <class T>
class FromPartition : public FromHub<T, true> {
 public:
  FromPartition(std::shared_ptr<PartitionDoor<T>> door, const HotOptions& options)
      : FromHub<T, true>(std::make_shared<Hub<T>>(Audience::sole, options, usual_hub_buffer)),
        door_(std::move(door)) {}

  void materialize(Materializer& materializer) {
    FromHub<T, true>::materialize(materializer);
    const std::lock_guard lock{door_->mutex};
    if (door_->ending) return this->hub_->close(*door_->ending);
    door_->arrivals.push_back({this->hub_, std::make_unique<HubFeeder>(this->hub_, HubFeeder::ends_the_hub)});
    door_->knocked = true;
    door_->waker.wake();
  }
  void end(const std::exception_ptr& cause) {
    FromHub<T, true>::end(cause);
    door_->knocked = true;
  }

 private:
  std::shared_ptr<PartitionDoor<T>> door_;
};

template <class In, class F>
  requires std::integral<ResultOf<F, std::size_t, const In&>>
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
    if (!consumers_.empty()) {
      target_ = chosen_for(element);
      if (target_->hub->write(element, nullptr) == HubWrite::done) return Ack::more;
    }
    held_.emplace(std::move(element));
    return ready(next);
  }

  [[nodiscard]] bool holding() const { return held_.has_value(); }

  Ack ready(auto& next) {
    for (;;) {
      call_the_roll();
      if (consumers_.size() < options_.wait_for.value || consumers_.empty()) return Ack::pause;
      options_.wait_for = 0;
      if (!held_) return Ack::more;
      try {
        if (target_ == nullptr) target_ = chosen_for(*held_);
      } catch (...) {
        if (next.context().supervise(std::current_exception()) == Directive::stop) throw;
        held_.reset();
        continue;
      }
      if (target_->feeder->ready(*context_) == Ack::pause) return Ack::pause;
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

  /// Takes on the consumers that have come, and forgets those that have gone.
  void call_the_roll() {
    if (door_->knocked.load(std::memory_order_relaxed)) {
      const std::lock_guard lock{door_->mutex};
      door_->knocked = false;
      for (Consumer& arrival : door_->arrivals) {
        consumers_.push_back(std::make_unique<Consumer>(std::move(arrival)));
      }
      door_->arrivals.clear();
    } else if (target_ == nullptr || !target_->hub->closed()) {
      return;
    }
    std::erase_if(consumers_, [this](const auto& consumer) {
      const bool gone = consumer->hub->closed();
      if (gone && consumer.get() == target_) target_ = nullptr;
      return gone;
    });
  }

  void shut(const std::exception_ptr& ending) {
    const auto door = std::move(door_);
    const std::lock_guard lock{door->mutex};
    door->ending = ending;
    door->waker = {};
    for (const auto& consumer : consumers_) consumer->feeder->end(ending);
    for (const Consumer& arrival : std::exchange(door->arrivals, {})) arrival.feeder->end(ending);
  }

  F choose_;
  HubOptions options_;
  Where where_;
  std::shared_ptr<PartitionDoor<In>> door_ = std::make_shared<PartitionDoor<In>>();
  Context* context_ = nullptr;
  std::vector<std::unique_ptr<Consumer>> consumers_;
  std::optional<In> held_;
  Consumer* target_ = nullptr;  // of the held element; null if that has yet to be chosen
};

}  // namespace detail

namespace sink {

/// Gives a `Source` that any number of consumers can run, and leave. Each element goes to the one whose
/// index `choose(consumers, element)` gives, counting from 0 in the order in which they joined. It may
/// keep state, and is asked again if that consumer has left. What one leaves unread goes with it.
///
///     source::from_materializer([](Materializer& materializer) {
///       const auto by_turns = [](std::size_t consumers, int x) { return x % consumers; };
///       const auto hub = (source::iota(0, 4) | sink::partition_hub(by_turns, {.wait_for = 2}))
///                            .run(materializer.engine());
///       return hub | flow::zip_with(hub, std::plus{});
///     })   // 1 5
///
/// Backpressures  while the chosen consumer is full or there is none, and until there have been `wait_for`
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
