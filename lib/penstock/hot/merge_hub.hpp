#pragma once

#include <penstock/hot/detail/hub_stages.hpp>

#include <memory>
#include <utility>

namespace penstock {

/// The way into a `source::merge_hub`. Copies are the same hub. When the last copy and the last of its sinks
/// have gone before `drain`, it fails as `Aborted`.
template <Element T>
class MergeHub {
 public:
  explicit MergeHub(std::shared_ptr<detail::Hub<T>> hub)
      : hub_(detail::producer_of(std::move(hub),
                                 "the last handle of a merge hub is gone (call drain() first)")) {}

  /// For any number of producers. Gives a `Future<void>`, which has the producer's own failure, and
  /// fails too if the hub ends first.
  [[nodiscard]] auto sink(Where where = Where::current()) const {
    return detail::hub_sink({"MergeHub::sink", where}, hub_, detail::HubFeeder::one_of_many);
  }

  /// Refuses new producers, and completes the hub after those that it has.
  void drain() const { hub_->wind_down(); }

 private:
  std::shared_ptr<detail::Hub<T>> hub_;
};

namespace detail {

template <class T>
struct FromMergeHub : FromHub<T, true> {
  explicit FromMergeHub(const HotOptions& options)
      : FromHub<T, true>(std::make_shared<Hub<T>>(Audience::sole, options)) {}

  MergeHub<T> materialize(Materializer& materializer) {
    FromHub<T, true>::materialize(materializer);
    return MergeHub<T>{this->hub_};
  }
};

}  // namespace detail

namespace source {

/// Emits what any number of streams send to the `sink()` of its materialized value, a `MergeHub<T>`.
/// They join and leave while it runs, and the failure of one is its own.
///
///     source::from_materializer([](Materializer& materializer) {
///       return source::merge_hub<int>().map_materialized([&engine = materializer.engine()](auto hub) {
///         (source::iota(1, 4) | hub.sink()).run(engine);
///         hub.drain();
///         return NotUsed{};
///       });
///     })   // 1 2 3
///
/// Emits          the oldest element, so each producer's order is kept
/// Completes      after its producers, on `drain()` or when the runtime shuts down
/// Cancels        its producers, when downstream does
/// Holds          `buffer` elements, by default 4,096 or 4 MiB, and one for each producer
/// Pekko          MergeHub.source, MergeHub.sourceWithDraining
template <Element T>
auto merge_hub(std::optional<Count> buffer = {}, Where where = Where::current()) {
  const HotOptions options{.buffer = buffer};
  detail::check_hub(options);
  return make<detail::FromMergeHub<T>>({"source::merge_hub", where}, options);
}

}  // namespace source
}  // namespace penstock
