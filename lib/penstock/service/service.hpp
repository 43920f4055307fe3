#pragma once

#include <penstock/guard/guard.hpp>
#include <penstock/inspect/guard_profile.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/service/metrics.hpp>
#include <penstock/service/options.hpp>
#include <penstock/service/watch.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace penstock {

namespace detail {

template <class F>
concept IsAFuture = std::same_as<F, Future<typename F::Value>>;

template <class F, class... Args>
concept RunsAStream = std::copy_constructible<F> && IsAFuture<std::invoke_result_t<F&, Args...>>;

template <class S>
concept ServiceStream = RunsAStream<S, const Watch&> || RunsAStream<S> ||
                        (inspect::WholeStream<S> && IsAFuture<MaterializedOf<S>>);

}  // namespace detail

/// Named streams that restart by a policy, stop in order on SIGTERM, and can be watched over HTTP.
/// Link `penstock::service`. Any thread may call anything, but it must not be destroyed while `run` runs.
class Service {
 public:
  explicit Service(Runtime& runtime, const ServiceOptions& options = {});
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  /// Adds a stream. Add one that feeds another before it: streams stop in this order, and start in reverse.
  ///
  /// `stream` is a blueprint whose value is a `Future`, or a function that runs one and returns its future.
  /// The function is called for each start, on the thread of `run`. It may take a `const Watch&`.
  template <class S>
  void add(const std::string& name, S stream, const RestartPolicy& restart = {}) {
    static_assert(detail::ServiceStream<S>,
                  "a service's stream is a blueprint whose value is one Future, or a function that runs a "
                  "stream and returns its Future");
    if constexpr (detail::ServiceStream<S>) {
      add_start(name, restart, [&runtime = runtime_, stream = std::move(stream)](const Watch& watch) mutable {
        return start(runtime, stream, watch).outcome();
      });
    }
  }

  /// Reports the queue of `guard`, and the connection of one that has a device.
  template <class R>
  void watch(const std::string& name, const Guard<R>& guard) {
    watch_guard(name, inspect::GuardProfile{guard, name});
    if (guard.handle()->is_device()) watch(name, guard.state());
  }
  /// Reports a connection. The service is healthy only while that is connected.
  void watch(const std::string& name, const Source<ConnectionState>& states);
  /// Reports a queue. `level` is called on the server's thread.
  void watch(const std::string& name, std::function<QueueLevel()> level);
  /// Has `/health` call `check`, on the server's thread. The service is unhealthy if that throws.
  void check(const std::string& name, std::function<void()> check);
  [[nodiscard]] Metrics& metrics();

  /// Has each reload call `action`, on the thread of `run`. What it throws is logged, and the service goes
  /// on.
  void on_reload(std::function<void()> action);
  /// Has `run` call `action` once the streams have stopped, while guards still take tasks.
  void on_stop(std::function<void()> action);

  /// Serves `/health`, `/metrics` and the live page at `/`, on a thread of its own, until `run` returns.
  /// Returns the port. Throws `IoError` if it cannot listen.
  std::uint16_t serve(const HttpOptions& options = {});

  /// Runs the streams until SIGTERM, SIGINT or `stop`, until all have completed, or until one has failed for
  /// good. Then it stops them in order, and shuts the runtime down. Returns a status for `main`: 0, or 1 if a
  /// stream ended with a failure or outlasted its grace. It can be called once.
  [[nodiscard]] int run();

  /// Acts as SIGTERM does, and does not wait.
  void stop();
  /// Acts as SIGHUP does, and does not wait.
  void reload();
  /// Has a stream finish what is in flight, and then starts it anew. It does not wait.
  void restart(const std::string& name);

 private:
  struct Parts;

  template <class S>
  static auto start(Runtime& runtime, S& stream, const Watch& watch) {
    if constexpr (detail::RunsAStream<S, const Watch&>) {
      return stream(watch);
    } else if constexpr (detail::RunsAStream<S>) {
      return stream();
    } else {
      return watch(stream).run(runtime);
    }
  }

  void add_start(const std::string& name, const RestartPolicy& restart,
                 std::function<std::shared_ptr<detail::Outcome>(const Watch&)> start);
  void watch_guard(const std::string& name, inspect::GuardProfile profile);

  Runtime& runtime_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace penstock
