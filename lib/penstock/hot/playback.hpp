#pragma once

#include <penstock/core/scheduler/engine.hpp>
#include <penstock/hot/detail/playback_input.hpp>
#include <penstock/hot/reorder.hpp>

#include <cstdint>
#include <memory>
#include <optional>

namespace penstock {

/// Merges inputs by the times of their events, and reads each once, for any number of queries. It is
/// the engine that those run on, and its clock is event time: see docs/playback.md. Add the inputs and
/// call `run` from one thread. It must not outlive `host`, and destroying it aborts what still runs.
class Playback final : public Engine {
 public:
  explicit Playback(Engine& host, const PlaybackOptions& options = {});
  /// The inputs, the clock and all queries are saved together. Run the queries in the same order each time.
  Playback(Engine& host, const SavePlan& checkpoints, const PlaybackOptions& options = {});
  ~Playback();

  /// Adds an input, which runs on the host and by the host's clock. Of events with the same time, those
  /// of the input that was added first go first.
  template <PlainSource Src, std::copy_constructible F>
  auto add(Src events, F time_of, InputOptions options = {}) {
    using T = ElementOf<Src>;
    PENSTOCK_CHECK_NOW(F)
    PENSTOCK_NEED_COPYABLE("Playback::add", T)
    PENSTOCK_NEED_TIME("Playback::add", "the time function", F, const T&)
    {
      check_input(options);
      Source<T> ordered = std::move(events);
      if (options.disorder > Duration::zero()) {
        // Those that are late all the same are judged as they are played.
        ordered = std::move(ordered) |
                  flow::reorder(time_of, options.disorder, {.late = Late::pass({}), .idle = options.idle});
      }
      add_input(std::make_unique<detail::PlaybackInputOf<T, F>>(*conductor_, std::move(ordered),
                                                                std::move(time_of), std::move(options)));
    }
  }

  /// The events of type `T`, from every input of `T` or of a `std::variant` with `T` in it. Run what you
  /// build on it on this playback. A subscription made while event n is played begins at n + 1.
  template <Element T>
    requires Copyable<T>
  [[nodiscard]] auto get(Where where = Where::current()) {
    return source::make<detail::FromTopic<T>>({"Playback::get", where}, &lasting(), &topics());
  }

  /// Starts the inputs and the queries, once. The future is ready when every query has ended, and gives
  /// the number of events played. An input's failure fails it and them; cancelling it aborts them.
  Future<std::uint64_t> run(Where where = Where::current());

 private:
  void check_input(const InputOptions& options) const;
  void add_input(std::unique_ptr<detail::PlaybackInput> input);
  detail::Topics& topics();

  Engine& host_;
  std::unique_ptr<detail::Conductor> conductor_;
  std::optional<Future<std::uint64_t>> played_;
};

}  // namespace penstock
