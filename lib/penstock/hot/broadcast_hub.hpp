#pragma once

#include <penstock/hot/hot_source.hpp>

#include <memory>

namespace penstock {

namespace detail {

template <class In>
class IntoBroadcastHub : public IntoHub<In> {
 public:
  IntoBroadcastHub(const HubOptions& options, Where where)
      : IntoHub<In>(std::make_shared<Hub<In>>(Audience::backlog, HotOptions{.buffer = options.buffer},
                                              usual_hub_buffer),
                    HubFeeder::ends_the_hub),
        where_(where) {
    this->hub_->wait_for_subscribers(options.wait_for.value);
  }

  Source<In> materialize(Materializer& materializer) {
    IntoHub<In>::materialize(materializer);
    return hub_source({"sink::broadcast_hub", where_}, this->hub_);
  }

 private:
  Where where_;
};

template <class In, bool Aloud>
auto needs(Generic<IntoBroadcastHub>* /*stage*/) {
  PENSTOCK_NEED_COPYABLE("sink::broadcast_hub", In)
  return Met{};
}

}  // namespace detail

namespace sink {

/// Gives a `Source` that any number of consumers can run, and leave. A newcomer begins where the
/// slowest is. Elements wait while there is no consumer; unlike in Pekko, even after upstream has ended.
///
///     source::from_materializer([](Materializer& materializer) {
///       return (source::iota(1, 4) | sink::broadcast_hub()).run(materializer.engine());
///     })   // 1 2 3
///
/// Backpressures  when `buffer` elements are unread, and until there have been `wait_for` consumers
/// Cancels        never
/// Holds          `buffer` + 1 elements
/// Pekko          BroadcastHub.sink
inline auto broadcast_hub(const HubOptions& options = {}, Where where = Where::current()) {
  detail::check_hub({.buffer = options.buffer});
  return flow::make<detail::IntoBroadcastHub>({"sink::broadcast_hub", where}, options, where)
      .to(Blueprint{detail::ResultPart{}});
}

}  // namespace sink
}  // namespace penstock
