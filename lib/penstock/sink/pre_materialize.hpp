#pragma once

#include <penstock/core/stages/feed_sink.hpp>

#include <memory>
#include <utility>

namespace penstock::sink {

/// Gives a source of its input, which can be run once, in any run.
///
///     source::from_materializer([](Materializer& materializer) {
///       return (source::iota(1, 4) | sink::as_source()).run(materializer.engine());
///     })   // 1 2 3
///
/// Backpressures  until that source runs, and then when it does
/// Cancels        when that source is cancelled, or destroyed without being run
/// Holds          64 elements
/// Pekko          Sink.source
inline auto as_source(Where where = Where::current()) {
  return detail::sink_into_source({"sink::as_source", where});
}

/// Runs `sink` now, and returns a pair: its materialized value, and a `Sink<In>` that feeds it and
/// can be run once. Destroying that unrun fails `sink` as `Aborted`.
///
///     source::iota(1, 4) | sink::from_materializer([](Materializer& materializer) {
///       auto both = sink::pre_materialize<int>(materializer.engine(), sink::count());
///       return both.second.map_materialized([count = both.first](NotUsed) { return count; });
///     })   // 3
///
/// Holds          64 elements
/// Pekko          Sink.preMaterialize
template <Element In, AnySink S>
std::pair<MaterializedOf<S, In>, Sink<In>> pre_materialize(Engine& engine, const S& sink,
                                                           Where where = Where::current()) {
  detail::IntoFeed<In> writer;
  auto value = writer.open().to(sink, keep::right).run(engine);
  auto feed = std::make_unique<detail::Feed<In>>(std::move(writer.feed));
  const Blueprint stage{detail::stage_part<true, true, detail::Fixed<detail::IntoFeed<In>>>(
      {"sink::pre_materialize", where}, std::move(feed))};
  return {std::move(value), detail::without_result(stage)};
}

}  // namespace penstock::sink
