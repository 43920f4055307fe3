#pragma once

#include <penstock/hot/hot_source.hpp>

#include <atomic>
#include <memory>
#include <utility>

namespace penstock {

/// What `publish` gives. If the last copy goes unconnected, the subscribers fail as `Aborted`.
template <AnySource Src>
class Published : public HotSource<ElementOf<Src>> {
 public:
  Published(Src cold, const HotOptions& options, Where where)
      : HotSource<ElementOf<Src>>(options),
        plug_(std::make_shared<Plug>(std::move(cold), this->hub_, where)) {}

  /// Runs the source, once; nothing is read until there are `subscribers`. Gives the source's
  /// materialized value, if any, and a `Future<void>` of its ending, which can cancel it.
  auto connect(Engine& engine, Count subscribers = 0) const {
    if (plug_->connected.exchange(true)) throw Error{"this published source has been connected before"};
    this->hub_->wait_for_subscribers(subscribers.value);
    // The subscribers end after the source's run has, so that their results vouch for it too.
    const auto end_hub_after = [last_word = std::make_shared<detail::HubFeeder>(
                                    this->hub_, detail::HubFeeder::ends_the_hub)](Future<void> run) {
      run.on_ready([last_word](const Future<void>& ended) { last_word->end(ended.outcome()->error); });
      return run;
    };
    const auto into_hub =
        detail::hub_sink({"publish", plug_->where}, this->hub_, detail::HubFeeder::one_of_many);
    return (plug_->cold | into_hub.map_materialized(end_hub_after)).run(engine);
  }

 private:
  struct Plug {
    Plug(Src upstream, std::shared_ptr<detail::AnyHub> downstream, Where made)
        : cold(std::move(upstream)), hub(std::move(downstream)), where(made) {
      hub->expect_feeder();
    }
    Plug(const Plug&) = delete;
    Plug& operator=(const Plug&) = delete;
    ~Plug() {
      if (!connected) hub->close(std::make_exception_ptr(Aborted{"a published source was never connected"}));
    }

    Src cold;
    std::shared_ptr<detail::AnyHub> hub;
    Where where;
    std::atomic<bool> connected{false};
  };

  std::shared_ptr<Plug> plug_;
};

/// Makes a source hot: it runs once, from `connect`, for all who have subscribed by `source()`.
/// With `replay`, a subscriber is first given the latest of the elements that it has missed.
///
///     source::from_materializer([](Materializer& materializer) {
///       const auto events = publish(source::iota(1, 4));
///       events.connect(materializer.engine(), 2);
///       return source::zip(events.source(), events.source());
///     })   // (1,1) (2,2) (3,3)
///
/// Emits          each element to each subscriber; with none, the source runs on
/// Backpressures  when the slowest subscriber is `buffer` elements behind
/// Completes      after the source's elements, as the source does
/// Holds          `buffer` + `replay` + 1 elements
/// Rx             publish, replay
template <AnySource Src>
  requires SharedElement<ElementOf<Src>>
Published<Src> publish(Src cold, const HotOptions& options = {}, Where where = Where::current()) {
  return {std::move(cold), options, where};
}

}  // namespace penstock
