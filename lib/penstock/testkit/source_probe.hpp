#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/testkit/expectation.hpp>

#include <memory>
#include <mutex>
#include <utility>

namespace penstock::testkit {

/// The test's start of a stream: it sends elements, and checks demand and cancellation. Each
/// `expect` throws `Unexpected`. Make one and put its `source()` in a stream, which runs once.
template <Element T>
class SourceProbe {
 public:
  /// The source that this probe drives. A second run of it fails, and leaves the first alone.
  [[nodiscard]] Source<T> source(Where where = Where::current()) const {
    return source::make<Start>({"SourceProbe", where}, shared_);
  }

  /// Queues an element, which goes when there is demand.
  SourceProbe& send(T element) {
    return tell([&] {
      shared_->elements.push(std::move(element));
      shared_->wanted = false;  // this element answers the demand that was seen
    });
  }
  /// Completes the stream, after what is queued.
  SourceProbe& complete() {
    return tell([&] { shared_->closed = true; });
  }
  /// Fails the stream, after what is queued.
  template <Throwable E>
  SourceProbe& fail(E error) {
    return tell([&] {
      shared_->error = detail::to_exception_ptr(std::move(error));
      shared_->closed = true;
    });
  }

  /// Downstream wants an element, beyond those that have been sent.
  SourceProbe& expect_demand(Where where = Where::current()) {
    if (!eventually([this] { return read(&Shared::wanted); })) throw Unexpected{"demand", "none", where};
    return *this;
  }
  /// The opposite, once the stream has settled.
  SourceProbe& expect_no_demand(Where where = Where::current()) {
    let_settle();
    if (read(&Shared::wanted)) throw Unexpected{"no demand", "some", where};
    return *this;
  }
  /// The stream was stopped before this source had completed or failed.
  SourceProbe& expect_cancelled(Where where = Where::current()) {
    if (!eventually([this] { return cancelled(); })) throw Unexpected{"cancellation", "none", where};
    return *this;
  }

  /// Whether its stage has started, and has not ended.
  [[nodiscard]] bool running() const { return read(&Shared::running); }
  [[nodiscard]] bool cancelled() const { return read(&Shared::cancelled); }
  /// Why it was cancelled; null if nothing went wrong.
  [[nodiscard]] std::exception_ptr cause() const { return read(&Shared::cause); }
  /// How many elements the stream has taken.
  [[nodiscard]] std::size_t taken() const { return read(&Shared::taken); }

 private:
  struct Shared {
    std::mutex mutex;
    Fifo<T> elements;
    std::size_t taken = 0;
    bool started = false;
    bool running = false;
    bool wanted = false;
    bool closed = false;
    bool cancelled = false;
    std::exception_ptr error;
    std::exception_ptr cause;
    Waker waker;
  };

  struct Start : Stage<void, T> {
    static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;  // to emit what it has been sent
    static constexpr bool accepts = true;
    static constexpr bool stateless = true;
    std::shared_ptr<Shared> shared;
    bool refused = false;
    bool ended_itself = false;

    void start(Context& context) {
      const std::lock_guard lock{shared->mutex};
      refused = std::exchange(shared->started, true);
      if (refused) throw Error{"the source of a SourceProbe runs only once"};
      shared->running = true;
      shared->waker = context.waker();
    }

    Ack ready(auto& next) {
      std::unique_lock lock{shared->mutex};
      shared->closed = shared->closed || next.context().stops_accepting();
      shared->wanted = next.wants() && shared->elements.empty();
      ended_itself = shared->closed && shared->elements.empty();
      if (ended_itself) return next.fail(shared->error);
      if (shared->elements.empty() || !next.wants()) return Ack::pause;
      T element = shared->elements.pop();
      ++shared->taken;
      lock.unlock();
      if (next.push(std::move(element)) == Ack::pause) next.context().wake();  // to end without demand
      return next.ready();
    }

    void end(const std::exception_ptr& cause) {
      if (refused) return;
      const std::lock_guard lock{shared->mutex};
      shared->running = shared->wanted = false;
      shared->cancelled = !ended_itself;
      shared->cause = cause;
      shared->waker = {};
    }
  };

  SourceProbe& tell(const std::function<void()>& change) {
    detail::tell_stage(shared_->mutex, shared_->waker, change);
    return *this;
  }

  template <class Field>
  [[nodiscard]] Field read(Field Shared::*field) const {
    const std::lock_guard lock{shared_->mutex};
    return (*shared_).*field;
  }

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace penstock::testkit
