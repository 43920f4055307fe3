#pragma once

#include <penstock/core/awaited.hpp>
#include <penstock/core/stages/feed_sink.hpp>

#include <optional>
#include <utility>

namespace penstock::detail {

/// Runs a whole stream as a run of its own, and emits its result.
template <class Stream>
struct EmitResult : Stage<void, ValueOrDone<typename MaterializedOf<Stream>::Value>> {
  using Result = MaterializedOf<Stream>;
  Stream stream;
  std::optional<Result> result{};

  void start(Context& context) {
    result = stream.run(context.engine());
    result->on_ready(
        [lease = context.lease(), waker = context.waker()](const Result& /*result*/) { waker.wake(); });
  }
  void end(const std::exception_ptr& /*cause*/) {
    if (result) result->cancel();
  }

  Ack ready(auto& next) {
    if (!result->ready()) return Ack::pause;
    next.push(element_from(*std::exchange(result, std::nullopt)));
    return Ack::stop;
  }
};

}  // namespace penstock::detail

namespace penstock::source {

/// Runs `source` now, and returns a pair: its materialized value, and a source of its elements that
/// can be run once. Nothing is read until that runs, and destroying it unrun cancels `source`.
///
///     source::from_materializer([](Materializer& materializer) {
///       return source::pre_materialize(materializer.engine(), source::iota(1, 4)).second;
///     })   // 1 2 3
///
/// Holds          64 elements
/// Pekko          preMaterialize
template <AnySource Src>
auto pre_materialize(Engine& engine, const Src& source, Where where = Where::current()) {
  return source.to(detail::sink_into_source({"source::pre_materialize", where}), keep::both).run(engine);
}

/// Runs a whole stream, and emits the value of its `Future`.
///
///     source::materialize_into_source(source::iota(1, 4) | sink::count())   // 3
///
/// Emits          the result, or `Done` if that is `void`
/// Completes      with it, and fails if the stream does
/// Cancels        the stream, when downstream does
/// Holds          one run of the stream
/// Pekko          materializeIntoSource
template <AnyBlueprint Stream>
  requires(!Stream::Part::inlet && !Stream::Part::outlet && detail::AnyFuture<MaterializedOf<Stream>>)
auto materialize_into_source(Stream stream, Where where = Where::current()) {
  return make<detail::EmitResult<Stream>>({"source::materialize_into_source", where}, std::move(stream));
}

}  // namespace penstock::source
