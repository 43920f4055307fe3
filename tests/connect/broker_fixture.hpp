#pragma once

#include <penstock/connect/monitor.hpp>
#include <penstock/sink/queue.hpp>

#include <gmock/gmock.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "support/stream_test.hpp"

namespace penstock {

/// `eventually`, with the patience for a consumer group to form.
inline bool in_the_end(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 8; ++tries) {
    if (eventually(condition)) return true;
  }
  return false;
}

/// A sink that keeps what it is given, and makes it safe only when the test allows. Copies share all.
template <class T>
class Store {
 public:
  Store() = default;
  /// One that stalls once it has `limit` elements, until `resume`.
  explicit Store(std::size_t limit) { state_->limit = limit; }

  [[nodiscard]] Sink<T, Future<void>> sink() const { return sink::stage(Keep{{}, state_}); }

  [[nodiscard]] std::vector<T> elements(std::size_t first = 0) const {
    const std::lock_guard lock{state_->mutex};
    return {state_->elements.begin() + static_cast<std::ptrdiff_t>(first), state_->elements.end()};
  }
  [[nodiscard]] std::size_t size() const {
    const std::lock_guard lock{state_->mutex};
    return state_->elements.size();
  }
  /// Whether it comes to have at least `count` elements.
  [[nodiscard]] bool gets(std::size_t count) const {
    return in_the_end([&] { return size() >= count; });
  }

  /// Ends the commit that is under way, and each later one at once.
  void allow_commits() const { state_->allowed.set(); }
  void resume() const {
    const std::lock_guard lock{state_->mutex};
    state_->limit = SIZE_MAX;
    state_->waker.wake();
  }

 private:
  struct State {
    std::mutex mutex;
    std::vector<T> elements;
    std::size_t limit = SIZE_MAX;
    Waker waker;
    Promise<void> allowed;
  };
  struct Keep : Stage<T, void> {
    static constexpr bool stateless = true;
    std::shared_ptr<State> state;

    Ack push(T element, auto& next) {
      std::unique_lock lock{state->mutex};
      state->elements.push_back(std::move(element));
      lock.unlock();
      return ready(next);
    }
    Ack ready(auto& next) {
      const std::lock_guard lock{state->mutex};
      if (state->elements.size() < state->limit) return Ack::more;
      state->waker = next.context().waker();
      return Ack::pause;
    }
    Future<void> commit() { return state->allowed.future(); }
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// A monitor, and all that it has told.
class Watched {
 public:
  explicit Watched(Runtime& rt) : states_(monitor.state().to(sink::queue(), keep::right).run(rt)) {}

  /// The next state, after the `connecting` that all begin with.
  ConnectionState next() {
    ConnectionState state;
    while (state.phase == ConnectionState::connecting) state = states_.pull().get().value();
    return state;
  }

  const ConnectionMonitor monitor;

 private:
  SinkQueue<ConnectionState> states_;
};

/// The message of the `E` that `future` fails with.
template <class E>
std::string failure_of(const auto& future) {
  return holds<E>(future.error()) ? describe(future.error()) : "no failure of that type";
}

}  // namespace penstock
