#pragma once

#include <penstock/core/awaited.hpp>
#include <penstock/core/stages/restarting.hpp>

#include <cstddef>

namespace penstock::detail {

template <class In, class Snk>
class SinkRunner {
  static_assert(AnyFuture<MaterializedOf<Snk, In>>,
                "a sink that is restarted must give a Future and nothing else, which tells how it ended");

 public:
  using Out = void;

  explicit SinkRunner(Snk sink) : sink_(std::move(sink)) {}

  Feed<In>& feed() { return feed_; }
  void open(const Context& context) {
    Materializer materializer{context};
    result_ = Awaited{feed_.open().to(sink_, keep::right).run_in(materializer)};
    feed_.start(context);
    materializer.launch();
  }
  static bool released(const Context& /*context*/) { return true; }

  bool advance(auto& next) { return result_.poll(next.context()) != nullptr; }
  RestartReport close(std::size_t taken) { return {.failure = result_.take().error(), .taken = taken}; }

 private:
  Snk sink_;
  Feed<In> feed_;
  Awaited<typename MaterializedOf<Snk, In>::Value> result_;
};

template <class In, class Snk>
struct RestartSink : Restarting<In, SinkRunner<In, Snk>> {
  using Restarting<In, SinkRunner<In, Snk>>::Restarting;
};

template <class In, bool Aloud, class Snk>
auto needs(Generic<RestartSink, Snk>* /*stage*/) {
  PENSTOCK_NEED_ACCEPTED(typename Snk::Part, In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::sink {

/// Runs `inner` again whenever it cancels or fails before upstream has ended, after a wait that
/// doubles each time. The elements inside a run that fails are lost, and that is logged or told to
/// `options.on_restart`. Gives a `Future<void>`, which ends as the last run does.
///
///     source::iota(1, 4) | sink::restart(sink::for_each([](int x) { if (x == 2) throw Error{"bad"}; }))
///     // done
///
/// Backpressures  when the run does, and between runs
/// Cancels        when the last run does, after `options.max_restarts`
/// Holds          one run of the sink, and up to 64 elements on their way into it
/// Pekko          RestartSink.withBackoff
template <AnySink Snk>
auto restart(Snk inner, RestartOptions options = {}, Where where = Where::current()) {
  return result_of(flow::make<detail::RestartSink, Snk>(
      {"sink::restart", where}, std::move(inner),
      detail::Restarts{std::move(options), detail::RestartOn::any_ending}));
}

}  // namespace penstock::sink
