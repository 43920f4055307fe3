#pragma once

#include <penstock/core/blueprint.hpp>
#include <penstock/core/future.hpp>
#include <penstock/core/materializer.hpp>
#include <penstock/core/scheduler/engine.hpp>

#include <memory>
#include <utility>

namespace penstock {

/// Streams and jobs that end with a block of code. Its destructor cancels those that are left, and
/// waits until none of their code runs, so they may use any variable that was declared before it.
/// Each reports its result or failure by its own future. Any thread may use it.
class Scope {
 public:
  explicit Scope(Engine& engine);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  /// Inside a stage it waits for a second at most, and logs it if work is left: `co_await done()` first.
  ~Scope();

  /// As `stream.run(engine)`.
  template <class Part>
    requires(!Part::inlet && !Part::outlet)
  auto run(const Blueprint<Part>& stream) {
    Materializer materializer{engine_};
    add(materializer.run().ending());
    auto value = stream.run_in(materializer);
    materializer.launch();
    return value;
  }

  /// As `engine.spawn_blocking(f)`.
  template <BlockingFunction F>
  auto spawn_blocking(F f, Where where = Where::current()) {
    auto job = std::make_shared<detail::BlockingCall<F>>(std::move(f), where);
    auto future = adopt(job->future());  // first, so that a cancelled scope starts nothing
    engine_.blocking_pool().submit(std::move(job));
    return future;
  }

  /// Takes in work that has already started, such as a coroutine or a guard's task.
  template <class T>
  Future<T> adopt(Future<T> future) {
    add(future.outcome());
    return future;
  }

  /// Cancels all that is in it, and all that is started in it later. Does not wait.
  void cancel();
  /// Is ready when nothing is left in it. Cancelling this future cancels the scope.
  [[nodiscard]] Future<void> done() const;
  /// Waits for `done()`.
  void join() const { done().wait(); }

 private:
  class Members;

  void add(const std::shared_ptr<detail::Outcome>& member);

  Engine& engine_;
  std::shared_ptr<Members> members_;
};

}  // namespace penstock
