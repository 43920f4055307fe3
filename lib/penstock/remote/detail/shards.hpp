#pragma once

// A flow whose copies run on other nodes, each on the clock of its client. hot/detail/shards.hpp explains
// shards. A plain remote stage on event time is the case of one.

#include <penstock/core/future.hpp>
#include <penstock/remote/detail/encoded.hpp>
#include <penstock/remote/detail/stages.hpp>
#include <penstock/remote/workers.hpp>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace penstock::remote::detail {

using penstock::detail::Seam;

// For a client.

/// Runs what `target` asks for on each of `addresses`, and gives each element to its `shard`.
Flow<Encoded, Encoded> shards_at(const penstock::detail::Label& label, const Target& target,
                                 const std::vector<std::string>& addresses);

template <class In, class Out>
Seam<In> build_shards(Materializer& materializer, const penstock::detail::Label& label, const Target& target,
                      const std::vector<std::string>& addresses, ShardOf<In> shard_of, Seam<Out> next) {
  const auto whole = flow_of<Encode<In>>(label, std::move(shard_of), addresses.size()) |
                     shards_at(label, target, addresses) | flow_of<Decode<Out>>(label);
  std::optional<NotUsed> none;
  return Seam<In>{whole.part().template build<In>(materializer, std::move(next), none)};
}

/// The part of a flow with a shard on each of the workers that there are when it is run.
template <class In, class Out>
struct OnWorkers : penstock::detail::Like<penstock::detail::Erased<In, Out, NotUsed>> {
  template <class /*In*/, class Next>
  Seam<In> build(Materializer& materializer, Next next, std::optional<NotUsed>& value) const {
    if (off_event_time && !materializer.timing.clock.is_event_time) {
      return off_event_time->part().template build<In>(materializer, std::move(next), value);
    }
    value.emplace();
    return build_shards<In, Out>(materializer, label, *target, workers.addresses(), shard_of,
                                 Seam<Out>{std::move(next)});
  }

  penstock::detail::Label label;
  std::shared_ptr<const Target> target;  ///< with no address
  Workers workers;
  ShardOf<In> shard_of;
  std::optional<Flow<In, Out>> off_event_time{};  ///< what runs in its place on other clocks
};

// For a server. The client is told how the future ends.

Future<void> serve_shard(const Flow<Encoded, Encoded>& flow, Engine& engine, const Served& served);
Future<void> serve_shard(const Sink<Encoded, Future<Encoded>>& sink, Engine& engine, const Served& served);

}  // namespace penstock::remote::detail
