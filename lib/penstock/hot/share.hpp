#pragma once

#include <penstock/flow/limit.hpp>
#include <penstock/hot/hot_source.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace penstock {

namespace detail {

/// A source that its first subscriber starts, and its latest run.
template <class T>
struct Sharing {
  /// One run of the source. Its fields are under the mutex.
  struct Round {
    std::shared_ptr<Hub<T>> hub;
    std::size_t subscribers = 0;
    bool begun = false;
    std::optional<Future<void>> run{};
  };

  Sharing(Source<T> upstream, const HotOptions& sizes, bool keep)
      : cold(std::move(upstream)), options(sizes), for_good(keep) {
    check_hub(options);
  }
  Sharing(const Sharing&) = delete;
  Sharing& operator=(const Sharing&) = delete;
  ~Sharing() {
    if (round && round->run) round->run->cancel();
  }

  const Source<T> cold;
  const HotOptions options;
  const bool for_good;  // the first round is the only one, and outlives its subscribers
  std::mutex mutex;
  std::shared_ptr<Round> round;
};

template <class T>
class FromShared : public FromHub<T> {
  using Round = typename Sharing<T>::Round;

 public:
  explicit FromShared(std::shared_ptr<Sharing<T>> sharing) : sharing_(std::move(sharing)) {}
  FromShared(FromShared&&) noexcept = default;
  // Not `end`, which a stage that never started is not told.
  ~FromShared() {
    if (!round_) return;
    std::unique_lock lock{sharing_->mutex};
    if (--round_->subscribers > 0 || sharing_->for_good) return;
    if (sharing_->round == round_) sharing_->round.reset();
    lock.unlock();
    if (!round_->run) return;
    round_->run->cancel();
    round_->run->on_ready([lease = std::move(lease_)](const Future<void>& /*run*/) {});
  }

  void materialize(Materializer& materializer) {
    const std::lock_guard lock{sharing_->mutex};
    std::shared_ptr<Round>& round = sharing_->round;
    if (!round || (!sharing_->for_good && round->hub->over())) {
      const Audience audience = sharing_->for_good ? Audience::apart : Audience::live;
      round = std::make_shared<Round>(Round{std::make_shared<Hub<T>>(audience, sharing_->options)});
      round->hub->expect_feeder();
    }
    round_ = round;
    ++round_->subscribers;
    this->hub_ = round_->hub;
    FromHub<T>::materialize(materializer);
  }

  // The source begins here, so that all the subscribers of one run get its first element.
  void start(Context& context) {
    FromHub<T>::start(context);
    lease_ = context.lease();
    std::unique_lock lock{sharing_->mutex};
    if (std::exchange(round_->begun, true)) return;
    lock.unlock();
    try {
      const Future<void> run =
          (sharing_->cold | hub_sink(context.label(), this->hub_, HubFeeder::ends_the_hub))
              .run(context.engine());
      run.on_ready([](const Future<void>& ended) { (void)ended.error(); });  // the subscribers report it
      lock.lock();
      round_->run = run;
    } catch (...) {
      this->hub_->close(std::current_exception());
      throw;
    }
  }

 private:
  std::shared_ptr<Sharing<T>> sharing_;
  std::shared_ptr<Round> round_;
  Lease lease_;  // the last subscriber's result waits until the source's code has stopped
};

template <class T>
auto shared_source(const Label& label, Source<T> cold, const HotOptions& options, bool for_good) {
  return source::make<FromShared<T>>(label, std::make_shared<Sharing<T>>(std::move(cold), options, for_good));
}

}  // namespace detail

/// One run of `cold` for all who subscribe at a time. The first starts it, the last to leave cancels it,
/// and one that comes after its end starts it afresh.
///
///     [] {
///       const auto numbers = share(source::iota(1, 4));
///       return source::zip(numbers, numbers | flow::drop(1));
///     }()   // (1,2) (2,3)
///
/// Emits          each element that comes after the subscriber joined
/// Backpressures  when the slowest subscriber is `buffer` elements behind
/// Completes      after the source's elements, as the source does
/// Cancels        the source, when no subscriber is left
/// Holds          `buffer` + `replay` + 1 elements
/// Rx             share
template <PlainSource Src>
  requires SharedElement<ElementOf<Src>>
auto share(Src cold, const HotOptions& options = {}, Where where = Where::current()) {
  return detail::shared_source<ElementOf<Src>>({"share", where}, std::move(cold), options, false);
}

/// Runs `cold` once, from the first subscriber on, and gives every subscriber all of it. It fails as
/// `flow::limit` does if there are more than `most` elements.
///
///     [] {
///       const auto numbers = cache(source::iota(1, 3), 100);
///       return numbers | flow::flat_map_concat([numbers](int) { return numbers; });
///     }()   // 1 2 1 2
///
/// Emits          each element from the first, at the subscriber's own pace
/// Completes      after the source's elements, as the source does
/// Cancels        the source, when the blueprint and its subscribers have gone
/// Holds          `most` elements
/// Rx             cache
template <PlainSource Src>
  requires SharedElement<ElementOf<Src>>
auto cache(Src cold, Count most, Where where = Where::current()) {
  require(most.value < detail::largest_hub, "a cache holds at most 268,435,455 elements");
  return detail::shared_source<ElementOf<Src>>({"cache", where}, std::move(cold) | flow::limit(most, where),
                                               {.buffer = most.value + 1, .replay = most}, true);
}

}  // namespace penstock
